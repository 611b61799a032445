"""A tabular learner with no decoder: the skyline on true states, and the baseline on raw observations."""

import zlib
from typing import Any

import numpy as np

from bmdp_agents.arguments import whole_number
from bmdp_agents.base import Agent, Horizon
from bmdp_agents.protocols import Array, Episode, LearnerFactory, TabularLearner, Trajectory
from bmdp_agents.running.learner_slot import LearnerSlot
from bmdp_agents.schema import saved


@saved("tabular-agent", "n_states _slot")
class TabularAgent(Agent):
    """Runs `learner` on `Discrete` observations. Any others are hashed into `table_size` states.

    Args:
        env: As for `Agent`, like `horizon`, `discount`, `max_return`, `seed` and `env_seed`.
        learner: A name, `module:Name`, or a factory `learner(spec, rng)`.
        table_size: The number of states, where observations are hashed.

    Raises:
        ValueError: If a name is unknown, a number is out of range, or the learner's table would not fit.
    """

    _keeps_discrete = True

    def __init__(
        self,
        env: Any,
        learner: str | LearnerFactory = "auto",
        *,
        horizon: Horizon = "auto",
        discount: float = 0.99,
        table_size: int = 1024,
        max_return: float | None = None,
        seed: int | None = None,
        env_seed: int | None = None,
    ) -> None:
        super().__init__(
            env, horizon=horizon, discount=discount, max_return=max_return, seed=seed, env_seed=env_seed
        )
        self.n_states = self._reader.n_discrete or whole_number("table_size", table_size, least=1)
        self._slot = LearnerSlot(learner, self.rng)
        self._slot.rebuild(self._spec(self.n_states))

    @property
    def learner(self) -> TabularLearner:
        """The tabular learner."""
        return self._slot.learner

    def decode(self, observations: Any, level: Any = 0) -> Any:
        """The row of the table for one observation, or for each of a batch. The level plays no part."""
        rows, batched = self._reader.read_many(observations)
        states = self._states(rows)
        return states if batched else states[0]

    def _state(self, row: Array) -> int:
        return row.item() if self._reader.n_discrete else zlib.crc32(row.tobytes()) % self.n_states

    def _states(self, rows: Array) -> Array:
        return (
            rows[:, 0] if self._reader.n_discrete else np.array([self._state(row) for row in rows], np.int64)
        )

    def _act(self, observation: Array, level: int, copy: int) -> int:
        return self._slot.act(level, self._state(observation))

    def _update(self, trajectory: Trajectory, copy: int) -> None:
        states = self._states(trajectory.observations)
        self._slot.update(Episode(states, trajectory.actions, trajectory.rewards, trajectory.terminated))

    def _greedy(self, observations: Array, levels: Array) -> Array:
        return self._slot.greedy_actions(levels, self._states(observations))
