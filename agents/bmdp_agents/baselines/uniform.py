"""The uniformly random policy: the floor of every comparison."""

from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.base import Agent
from bmdp_agents.protocols import Array, Trajectory
from bmdp_agents.schema import saved


@saved("random-agent", "_prediction_rng")
class RandomAgent(Agent):
    """Acts at random and learns nothing. Its "greedy" policy is random too.

    Args:
        env: As for `Agent`, like `horizon` and `seed`.
    """

    def __init__(self, env: gym.Env[Any, Any], *, horizon: Any = "auto", seed: int | None = None) -> None:
        super().__init__(env, horizon=horizon, seed=seed)
        self._prediction_rng = np.random.default_rng(self.rng.integers(2**63))

    def _act(self, observation: Array, level: int, copy: int) -> int:
        return int(self.rng.integers(self.n_actions))

    def _update(self, trajectory: Trajectory, copy: int) -> None:
        pass

    def _greedy(self, observations: Array, levels: Array) -> Array:
        return self._prediction_rng.integers(self.n_actions, size=len(observations))
