"""A running episode, and the rules for when it ends."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from bmdp_agents.protocols import NONE, Array, Trajectory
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
    """Why the steps so far are ready to be learned from. If none of these holds, a segment is full."""

    terminated: bool
    truncated: bool
    at_horizon: bool

    @property
    def over(self) -> bool:
        """Whether the episode has ended."""
        return any(self)

    @property
    def terminal(self) -> bool:
        """Whether nothing more could have been earned, which a time limit does not imply."""
        return self.terminated or self.at_horizon

    @property
    def cut(self) -> bool:
        """Whether the horizon ended it, and the environment would have gone on."""
        return self.at_horizon and not (self.terminated or self.truncated)


@saved("recording", "observations actions rewards steps total_reward", optional="masks logged last_action")
class Recording:
    """One copy's running episode. `steps` counts all of it, and the lists hold what is not yet taken."""

    _unsaved = ("memory", "logged_memory")
    masks: dict[int, Array] | None = None  # by place in `observations`, where not every action is allowed
    logged: tuple[int, int] | None = None  # the log's number for the episode, and the steps that it holds
    last_action = NONE  # of the steps that were taken
    memory: Any = None  # the tracker's note of what is remembered now,
    logged_memory: Any = None  # and at the end of what is logged

    def __init__(self, first_observation: Array) -> None:
        self.observations = [first_observation]
        self.actions: list[int] = []
        self.rewards: list[float] = []
        self.steps = 0
        self.total_reward = 0.0  # of what was taken

    @property
    def mask(self) -> Array | None:
        """The actions that are allowed now, or None for all."""
        return self.masks.get(len(self.rewards)) if self.masks else None

    def restrict(self, mask: Array | None) -> None:
        """Note the actions that are allowed now."""
        if mask is not None:
            self.masks = self.masks or {}
            self.masks[len(self.rewards)] = mask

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
        if (
            terminated
            or truncated
            or (self.steps == horizon if horizon else len(self.rewards) >= SEGMENT_STEPS)
        ):
            return Ending(bool(terminated), bool(truncated), self.steps == horizon)
        return None

    def take(self, terminated: bool) -> Trajectory:
        """Hand over the steps so far. The last observation stays, as the first of the next segment."""
        n, masks = len(self.rewards), None  # rewards are appended last, so an interrupted step is left out
        if self.masks:
            masks = np.ones((n + 1, len(next(iter(self.masks.values())))), bool)
            masks[list(self.masks)] = list(self.masks.values())
            self.masks = {0: self.masks[n]} if n in self.masks else None
        trajectory = Trajectory(
            np.array(self.observations[: n + 1]),
            np.array(self.actions[:n], np.int64),
            np.array(self.rewards, np.float64),
            terminated,
            masks,
            self.steps - n,
        )
        self.total_reward += sum(self.rewards)
        self.last_action = self.actions[n - 1] if n else self.last_action
        self.observations, self.actions, self.rewards = [self.observations[n]], [], []
        return trajectory
