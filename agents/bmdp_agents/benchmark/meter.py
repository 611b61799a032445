"""Counting what an agent takes from its environment, without asking the agent."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from bmdp_agents.benchmark.tasks import Env, has_ground_truth


class Meter(gym.Wrapper[Any, Any, Any, Any]):
    """Counts episodes, steps and regret, and calls `on_due` once `due` of `unit` are spent.

    The call comes at the start of the next step, when the agent has learned from all that was counted. An
    episode counts from its first step, finished or not. The environment's chance comes from `seed` alone,
    whatever seeds the agent passes.
    """

    def __init__(self, env: Env, unit: str, seed: int, on_due: Callable[[], None]) -> None:
        super().__init__(env)
        self.unit = unit
        self.on_due = on_due
        self.due = math.inf
        self.episodes = 0
        self.steps = 0
        self._seed: int | None = seed
        self._fresh = True
        self._info: dict[str, Any] = {}
        self._earned = 0.0
        self._rewards = None
        if has_ground_truth(env):
            mdp = env.get_wrapper_attr("mdp")
            self._rewards = [mdp.expected_rewards(level) for level in range(mdp.horizon)]

    @property
    def spent(self) -> int:
        return self.steps if self.unit == "steps" else self.episodes

    @property
    def regret(self) -> float | None:
        """The optimal value for each episode, less the expected rewards of the actions taken."""
        if self._rewards is None:
            return None
        return self.episodes * self.get_wrapper_attr("optimal_value") - self._earned

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, self._info = self.env.reset(seed=self._seed, options=options)
        self._seed, self._fresh = None, True
        return observation, self._info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if (self._fresh or self.unit == "steps") and self.spent >= self.due:
            self.on_due()
        before = self._info
        outcome = self.env.step(action)
        self._info = outcome[4]
        self.episodes += self._fresh
        self.steps += 1
        self._fresh = False
        if self._rewards is not None:
            self._earned += self._rewards[before["level"]].item(before["latent_state"], int(action))
        return outcome
