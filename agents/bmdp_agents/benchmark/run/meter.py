"""Counting what an agent takes from its environment, without asking the agent."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from bmdp_agents.diagnostics.playing import declared_horizon
from bmdp_agents.diagnostics.states import StateNumbers
from bmdp_agents.diagnostics.truth import Env, GroundTruth


class Meter(gym.Wrapper[Any, Any, Any, Any]):
    """Counts episodes, steps and regret, and calls `on_due` once `due` of `unit` are spent.

    The call comes at the start of the next step, when the agent has learned from all that was counted. An
    episode counts from its first step, finished or not. The environment's chance comes from `seed` alone,
    whatever seeds the agent passes. With `numbers`, `visited` collects the (level, true state) pairs in
    which the agent has acted; the level is 0 where there is no horizon.
    """

    def __init__(
        self,
        env: Env,
        unit: str,
        seed: int,
        on_due: Callable[[], None],
        truth: GroundTruth | None = None,
        numbers: StateNumbers | None = None,
    ) -> None:
        super().__init__(env)
        self.unit = unit
        self.on_due = on_due
        self.due = math.inf
        self.episodes = 0
        self.steps = 0
        self.visited: set[tuple[int, int]] = set()
        self._seed: int | None = seed
        self._time = 0
        self._state = 0
        self._earned = 0.0
        self._truth, self._numbers, self._levelled = truth, numbers, declared_horizon(env) is not None

    @property
    def spent(self) -> int:
        return self.steps if self.unit == "steps" else self.episodes

    @property
    def regret(self) -> float | None:
        """The optimal value for each episode, less the expected rewards of the actions taken."""
        return None if self._truth is None else self.episodes * self._truth.core.optimal_value - self._earned

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=self._seed, options=options)
        self._seed, self._time = None, 0
        self._note_state(info)
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        time, truth = self._time, self._truth
        if (not time or self.unit == "steps") and self.spent >= self.due:
            self.on_due()
        outcome = self.env.step(action)
        self.episodes += not time
        self.steps += 1
        self._time += 1
        if truth:
            self._earned += truth.rewards[time].item(self._state, truth.actions[int(action)])
        if self._numbers:
            self.visited.add((time * self._levelled, self._state))
            self._note_state(outcome[4])
        return outcome

    def _note_state(self, info: dict[str, Any]) -> None:
        try:
            self._state = self._numbers(info) if self._numbers else 0
        except (ValueError, TypeError):  # it gives no discrete true states, and a run needs none
            self._numbers, self.visited = None, set()
