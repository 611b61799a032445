"""Regret against the exact optimum, for any agent."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_gym.env import BlockMDPEnv
from bmdp_gym.planning import optimal_q


class RecordRegret(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Keep each finished episode's regret in `regrets`, and put it in that episode's last `info["regret"]`.

    An episode's regret is the sum over its steps of V*(s) - Q*(s, a). Its mean is exactly the optimal value
    minus the value of the policy played, yet it is free of reward noise and is 0 for optimal play.
    """

    def __init__(self, env: gym.Env) -> None:
        if not isinstance(env.unwrapped, BlockMDPEnv):
            raise TypeError(f"RecordRegret needs a single BlockMDPEnv, got {type(env.unwrapped).__name__}")
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self._core = env.unwrapped
        q = optimal_q(self._core.mdp)
        self._gaps = q.max(axis=2, keepdims=True) - q
        self.regrets: list[float] = []

    @property
    def cumulative_regret(self) -> float:
        return math.fsum(self.regrets)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            # The environment's own record is right whatever the wrappers in between did to the actions.
            states, actions = self._core._path[:-1], self._core._actions
            self.regrets.append(float(self._gaps[np.arange(len(actions)), states, actions].sum()))
            info = {**info, "regret": self.regrets[-1]}
        return observation, reward, terminated, truncated, info
