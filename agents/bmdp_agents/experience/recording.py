"""A running episode, and the rules for when it ends."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from bmdp_agents.protocols import Array, Trajectory
from bmdp_agents.schema import saved

SEGMENT_STEPS = 16  # a stationary episode may never end, so it is learned from in pieces


def checked_reward(reward: Any) -> float:
    """A reward as a float. Raises `ValueError` unless it is one finite number, alone or in an array."""
    try:
        value = float(reward if isinstance(reward, Real) else np.asarray(reward).item())
    except (TypeError, ValueError, OverflowError):
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(
            f"The environment gave the reward {reward!r:.80}; a reward must be one finite number"
        )
    return value


class Ending(NamedTuple):
    """Why the steps so far are ready to be learned from."""

    over: bool  # the episode has ended; otherwise only a segment of it has
    terminal: bool  # nothing more could have been earned, which a time limit does not imply
    cut: bool  # the horizon ended it, and the environment would have gone on


@saved("recording", "observations actions rewards steps total_reward")
class Recording:
    """One copy's running episode. `steps` counts all of it, and the lists hold what is not yet taken."""

    def __init__(self, first_observation: Array) -> None:
        self.observations = [first_observation]
        self.actions: list[int] = []
        self.rewards: list[float] = []
        self.steps = 0
        self.total_reward = 0.0  # of what was taken

    def add(
        self, action: int, reward: Any, row: Array, terminated: Any, truncated: Any, horizon: int | None
    ) -> Ending | None:
        """Note a step and the observation that it led to. Returns None unless it is time to `take`.

        Raises:
            ValueError: If the reward is not one finite number. The step is then left out.
        """
        if type(reward) is not float or reward - reward:  # NaN, which is true, unless the reward is finite
            reward = checked_reward(reward)
        self.observations.append(row)
        self.actions.append(action)
        self.rewards.append(reward)
        self.steps += 1
        if not (terminated or truncated or len(self.rewards) == (horizon or SEGMENT_STEPS)):
            return None
        ended, at_horizon = bool(terminated or truncated), self.steps == horizon
        return Ending(ended or at_horizon, bool(terminated) or at_horizon, at_horizon and not ended)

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
