"""Counting what an agent takes from its environment, without asking the agent."""

import copy
import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from bmdp_agents.diagnostics.playing import declared_horizon
from bmdp_agents.diagnostics.states import StateNumbers
from bmdp_agents.diagnostics.truth import Env, GroundTruth
from bmdp_agents.experience.recording import checked_reward


class Meter(gym.Wrapper[Any, Any, Any, Any]):
    """Counts episodes, steps and regret, and calls `on_due` once `due` of `unit` are spent.

    The call comes at the start of the next step, when the agent has learned from all that was counted. An
    episode counts from its first step, finished or not. The environment's chance comes from `seed` alone,
    whatever seeds the agent passes. With `numbers`, `visited` collects the (level, true state) pairs in
    which the agent has acted; the level is 0 where there is no horizon. `returns` collects those of finished
    episodes. `make_env` makes the task for `another`.
    """

    def __init__(
        self,
        env: Env,
        unit: str,
        seed: int,
        on_due: Callable[[], None],
        truth: GroundTruth | None = None,
        numbers: StateNumbers | None = None,
        make_env: Callable[[], Env] | None = None,
    ) -> None:
        super().__init__(env)
        self.unit, self.on_due, self.due = unit, on_due, math.inf
        self.episodes = self.steps = 0
        self.visited: set[tuple[int, int]] = set()
        self.returns: list[float] = []
        self._first: Meter | None = None  # of the copies, which keeps the counts of all
        self._copies: list[Meter] = []
        self._make_env, self._seed, self._seeded = make_env, seed, False
        self._time = self._state = 0
        self._earned = self._return = 0.0
        self._truth, self._numbers, self._levelled = truth, numbers, declared_horizon(env) is not None

    @property
    def spent(self) -> int:
        return self.steps if self.unit == "steps" else self.episodes

    @property
    def regret(self) -> float | None:
        """The optimal value for each episode, less the expected rewards of the actions taken."""
        return None if self._truth is None else self.episodes * self._truth.core.optimal_value - self._earned

    def another(self) -> "Meter":
        """One more copy of the task, with chance of its own, whose steps count here."""
        first = self._first or self
        env = first._make_env() if first._make_env else copy.deepcopy(self.env)
        seed = first._seed + len(first._copies) + 1
        first._copies.append(other := Meter(env, self.unit, seed, self.on_due, self._truth, self._numbers))
        other._first = first
        return other

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=None if self._seeded else self._seed, options=options)
        self._seeded, self._time, self._return = True, 0, 0.0
        self._note_state(info)
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        time, truth, first = self._time, self._truth, self._first or self
        if (not time or self.unit == "steps") and first.spent >= first.due:
            self.on_due()
        outcome = _, reward, terminated, truncated, info = self.env.step(action)
        first.episodes += not time
        first.steps += 1
        self._time += 1
        self._return += checked_reward(reward)
        if terminated or truncated:
            first.returns.append(self._return)
        if truth:
            first._earned += truth.rewards[time].item(self._state, truth.actions[int(action)])
        if self._numbers:
            first.visited.add((time * self._levelled, self._state))
            self._note_state(info)
        return outcome

    def close(self) -> None:
        for env in (self.env, *self._copies):
            env.close()

    def _note_state(self, info: dict[str, Any]) -> None:
        try:
            self._state = self._numbers(info) if self._numbers else 0
        except (ValueError, TypeError):  # it gives no discrete true states, and a run needs none
            self._numbers = None
            (self._first or self).visited.clear()
