"""A tabular learner with no decoder: the skyline on true states, and the baseline on raw observations."""

import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from bmdp_agents.arguments import flag, whole_number
from bmdp_agents.base import Agent, Horizon
from bmdp_agents.experience.history import for_learner
from bmdp_agents.experience.step_log import StepLog
from bmdp_agents.protocols import Array, Episode, LearnerFactory, TabularLearner, Trajectory
from bmdp_agents.running.learner_slot import LearnerSlot
from bmdp_agents.schema import saved


@saved("tabular-agent", "n_states _slot", optional="_log")
class TabularAgent(Agent):
    """Runs `learner` on `Discrete` observations. Any others are hashed into `table_size` states.

    Args:
        env: As for `Agent`, like `discount`, `max_return`, `seed` and `env_seed`.
        horizon: As for `DecodingAgent`, like `action_masks`.
        learner: A name, `module:Name`, or a factory `learner(spec, rng)`.
        table_size: The number of states, where observations are hashed.

    Raises:
        ValueError: If a name is unknown, a number is out of range, or the learner's table would not fit.
    """

    _keeps_discrete = _infers_horizon = True
    _log: StepLog | None = None  # kept while the horizon may change

    def __init__(
        self,
        env: Any,
        learner: str | LearnerFactory = "auto",
        *,
        horizon: Horizon = "auto",
        discount: float = 0.99,
        action_masks: bool = True,
        table_size: int = 1024,
        max_return: float | None = None,
        seed: int | None = None,
        env_seed: int | None = None,
    ) -> None:
        super().__init__(
            env, horizon=horizon, discount=discount, max_return=max_return, seed=seed, env_seed=env_seed
        )
        self._shape.masks = flag("action_masks", action_masks)
        self._log = StepLog(None) if self._shape.infers else None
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

    def _act(self, observation: Array, level: int, copy: int, mask: Array | None = None) -> int:
        return self._slot.act(level, self._state(observation), mask)

    def _update(self, trajectory: Trajectory, copy: int) -> None:
        states, played = self._states(trajectory.observations), trajectory
        self._log = self._log if self._shape.infers else None
        if self._log:
            self._log.add(trajectory, states, self._progress.running[copy])
        if self.horizon and trajectory.start:  # the episode began before the horizon was known
            self._horizon_changed()
            return
        episode = Episode(
            states, played.actions, played.rewards, played.terminated, played.masks, played.start
        )
        for segment in for_learner(episode, self.horizon):
            self._slot.update(segment)

    def _require_room(self, horizon: int) -> None:
        self._slot.require_room(replace(self._slot.spec, horizon=horizon))

    def _horizon_changed(self) -> None:
        if self._log:
            self._log.horizon = self.horizon
            self._slot.rebuild(self._spec(self.n_states), self._log.episodes())

    def _policy(self, rows: Array, levels: Array, masks: Array | None, memories: Array) -> tuple[Array, None]:
        return self._slot.greedy_actions(levels, self._states(rows), masks), None

    def _visits_by_level(self, rows: Array) -> Array:
        return self._log.visits(np.arange(len(rows)), self._states(rows)) if self._log else np.ones(len(rows))
