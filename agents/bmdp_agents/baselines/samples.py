"""The steps that a baseline keeps from one level."""

import numpy as np

from bmdp_agents.experience.log import Column
from bmdp_agents.protocols import Array, Trajectory
from bmdp_agents.schema import saved


@saved("level-steps", "_pairs _actions _rewards _going_on _roll_ins")
class Steps:
    """Steps from observations of `size` numbers to the next, each with the policy that led up to it."""

    def __init__(self, size: int, dtype: np.dtype) -> None:
        self._pairs = Column(dtype, (2, size))
        self._actions, self._roll_ins = Column(np.int64), Column(np.int64)
        self._rewards, self._going_on = Column(np.float64), Column(np.bool_)

    def __len__(self) -> int:
        return len(self.actions)

    def add(self, trajectory: Trajectory, level: int, roll_in: int = 0) -> None:
        """Keep the trajectory's step at this level, if it got that far."""
        if level < len(trajectory.actions):
            self._pairs.grow(1)[0] = trajectory.observations[level : level + 2]
            self._actions.grow(1)[0] = trajectory.actions[level]
            self._rewards.grow(1)[0] = trajectory.rewards[level]
            self._going_on.grow(1)[0] = not trajectory.terminated or level + 1 < len(trajectory.actions)
            self._roll_ins.grow(1)[0] = roll_in

    def keep_latest(self, n: int) -> None:
        kept = np.arange(len(self))[-n:]
        for column in (self._pairs, self._actions, self._rewards, self._going_on, self._roll_ins):
            column.keep(kept)

    @property
    def observations(self) -> Array:
        return self._pairs.values[:, 0]

    @property
    def following(self) -> Array:
        return self._pairs.values[:, 1]

    @property
    def actions(self) -> Array:
        return self._actions.values

    @property
    def rewards(self) -> Array:
        return self._rewards.values

    @property
    def going_on(self) -> Array:
        """False where the step ended its episode, so that nothing more can be earned."""
        return self._going_on.values

    @property
    def roll_ins(self) -> Array:
        return self._roll_ins.values
