"""An environment as the deep baselines' networks see it."""

from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.experience.actions import Actions
from bmdp_agents.experience.observations import ObservationReader
from bmdp_agents.experience.recording import checked_reward
from bmdp_agents.protocols import Array

PIXEL_MAX = 255


class NetworkView(gym.Wrapper[Any, Any, Any, Any]):
    """Shows the flat observation and, where the environment has a `horizon`, the level's one-hot.

    Args:
        env: A single environment.
        only_discrete: Whether the algorithm needs `Discrete` actions. Otherwise actions are numbered only
            where Stable-Baselines3 would get them wrong: with a `start`, or with several axes.
    """

    def __init__(self, env: gym.Env[Any, Any], only_discrete: bool) -> None:
        super().__init__(env)
        space, actions = env.observation_space, env.action_space
        pixels = (
            isinstance(space, gym.spaces.Box) and space.dtype == np.uint8 and space.high.max() == PIXEL_MAX
        )
        self.reader = ObservationReader(space)
        self._scale = 1 / PIXEL_MAX if pixels else 1.0
        self._levels = (env.get_wrapper_attr("horizon") if env.has_wrapper_attr("horizon") else None) or 0
        self._level = 0
        self.observation_space = gym.spaces.Box(
            -np.inf, np.inf, (self.reader.size + self._levels,), np.float32
        )
        self.numbering: Actions | None = None
        several_axes = len(actions.shape or ()) > 1 and not isinstance(actions, gym.spaces.Box)
        if only_discrete or several_axes or np.any(getattr(actions, "start", 0)):
            self.numbering = Actions.of(actions)
            self.action_space = gym.spaces.Discrete(self.numbering.n)

    def inputs(self, row: Array, level: int) -> Array:
        """The network's input for a row from `reader`."""
        inputs = np.zeros(len(row) + self._levels, np.float32)
        inputs[: len(row)] = row * self._scale
        if level < self._levels:
            inputs[len(row) + level] = 1
        return inputs

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._level = 0
        return self.inputs(self.reader.read(observation), 0), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        taken = self.numbering.to_env(int(action)) if self.numbering else action
        observation, reward, terminated, truncated, info = self.env.step(taken)
        self._level += 1
        inputs = self.inputs(self.reader.read(observation), self._level)
        return inputs, checked_reward(reward), terminated, truncated, info
