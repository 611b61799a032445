"""The steps of an episode that have not been learned from yet."""

import numpy as np

from bmdp_agents.protocols import Array, Trajectory

SEGMENT_STEPS = 16  # a stationary episode may never end, so it is learned from in pieces


class Recording:
    """One copy's running episode. `steps` counts all of it, and the lists hold what is not yet taken."""

    def __init__(self, first_observation: Array) -> None:
        self.observations = [first_observation]
        self.actions: list[int] = []
        self.rewards: list[float] = []
        self.steps = 0
        self.total_reward = 0.0  # of what was taken

    def add(self, action: int, reward: float, observation: Array) -> None:
        self.observations.append(observation)
        self.actions.append(action)
        self.rewards.append(reward)
        self.steps += 1

    def take(self, terminated: bool) -> Trajectory:
        """Hand over the steps so far. The last observation stays, as the first of the next segment."""
        n = len(self.rewards)  # appended last, so an interrupted step is left out
        trajectory = Trajectory(
            np.array(self.observations[: n + 1]),
            np.array(self.actions[:n], np.int64),
            np.array(self.rewards, np.float64),
            terminated,
        )
        self.total_reward += sum(self.rewards)
        self.observations, self.actions, self.rewards = [self.observations[n]], [], []
        return trajectory
