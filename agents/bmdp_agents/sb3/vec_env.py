"""Shows a Gymnasium environment as a Stable-Baselines3 `VecEnv`. Importing this imports that library."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from bmdp_agents.experience.leaves import TextLeaf
from bmdp_agents.experience.observations import ObservationReader
from bmdp_agents.running.vector import GymnasiumCopies


def as_vec_env(env: Any) -> VecEnv:
    """A `VecEnv` around a single or vector environment. Text and nested spaces show as flat rows."""
    if isinstance(env, VecEnv):
        return env
    if isinstance(env, gym.vector.VectorEnv):
        return GymnasiumVecEnv(env)
    reader = ObservationReader(env.observation_space)
    if any(isinstance(leaf, TextLeaf) or len(leaf.path) > 1 for leaf in reader.leaves):
        rows = gym.spaces.Box(-np.inf, np.inf, (reader.size,))
        env = gym.wrappers.TransformObservation(env, reader.read, rows)
    return DummyVecEnv([lambda: env])


class GymnasiumVecEnv(VecEnv):
    """A Gymnasium vector environment, whose copies are reset within the step that ends them.

    Args:
        env: Unless it resets in the same step or its copies end together, it must honour `reset_mask`.
    """

    def __init__(self, env: Any) -> None:
        self.env, self._copies = env, GymnasiumCopies(env)
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Any:
        observations = self._copies.reset(self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        step = self._copies.step(self._actions)
        observations, infos = step.observations, self._copies.infos(step)
        if step.ended.any() and not self._copies.resets_in_step:
            observations, _ = self.env.reset(options=None if step.ended.all() else {"reset_mask": step.ended})
        return observations, step.rewards, step.ended, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Any:
        return self.env.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        core = self.env.unwrapped
        # Asking a worker process for an attribute that it lacks would end the worker.
        if hasattr(core, "call") and all(core.call("has_wrapper_attr", attr_name)):
            return self._chosen(core.call("get_wrapper_attr", attr_name), indices)
        return self._chosen([getattr(core, attr_name)] * self.num_envs, indices)

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        core = self._all_copies("set_attr", indices)
        if hasattr(core, "set_attr"):
            core.set_attr(attr_name, [value] * self.num_envs)
        else:
            setattr(core, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        core = self._all_copies("env_method", indices)
        if hasattr(core, "call"):
            return list(core.call(method_name, *args, **kwargs))
        return [getattr(core, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: Any = None) -> list[bool]:
        copies = getattr(self.env.unwrapped, "envs", [None] * self.num_envs)
        return [is_wrapped(copy, wrapper_class) for copy in self._chosen(copies, indices)]

    def _chosen(self, values: Any, indices: Any) -> list[Any]:
        return [values[index] for index in self._get_indices(indices)]

    def _all_copies(self, method: str, indices: Any) -> Any:
        if sorted(self._get_indices(indices)) != list(range(self.num_envs)):
            raise ValueError(
                f"On a Gymnasium vector environment, {method} applies to all copies: omit indices"
            )
        return self.env.unwrapped
