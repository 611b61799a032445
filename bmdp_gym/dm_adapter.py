"""Environments with DeepMind's `dm_env` interface, such as bsuite's, as Gymnasium environments."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded


def from_dm_env(env: Any) -> gym.Env[Any, Any]:
    """A `dm_env.Environment` with discrete actions, as a Gymnasium environment.

    Nested specs become `Dict` and `Tuple` spaces. A last step whose discount is 0 terminates the episode, and
    any other truncates it. The environment stays at hand as `unwrapped.source`.

    Args:
        env: one whose action spec is a bounded integer, such as a `DiscreteArray`. `dm_env` has no way to
            seed, so for `reset(seed=)` to take effect, give a function that builds one from a seed or None.

    Raises:
        TypeError: `env` has no specs, or one of them has no Gymnasium space.
        ValueError: the actions are not discrete.
    """
    if callable(env) and not isinstance(env, type):
        return _FromDmEnv(env(None), env)
    return _FromDmEnv(env)


class _FromDmEnv(gym.Env[Any, Any]):
    def __init__(self, source: Any, build: Callable[[int], Any] | None = None) -> None:
        if isinstance(source, type) or not hasattr(source, "action_spec"):
            raise TypeError(f"from_dm_env needs a dm_env.Environment, not {source!r}")
        self.source, self._build, self._action_spec = source, build, source.action_spec()
        self.observation_space = _space(source.observation_spec())
        spec = self._action_spec
        if not (_is_bounded_integer(spec) and np.prod(spec.shape) == 1):
            raise ValueError(f"from_dm_env needs discrete actions (one bounded integer), not {spec}")
        self.action_space = _discrete(spec)
        self._actions = range(int(spec.minimum.item()), int(spec.maximum.item()) + 1)
        self._playing = False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None and self._build:
            self.source.close()
            self.source = self._build(seed)
        observation, self._playing = self.source.reset().observation, True
        return _fresh(observation, self.observation_space), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self._playing:  # dm_env would start another episode unasked
            raise ResetNeeded("no episode is under way: call reset() before step()")
        try:
            allowed = operator.index(action) in self._actions
        except TypeError:
            allowed = False
        if not allowed:
            raise ValueError(f"action must be in {self.action_space}, not {action!r}")
        spec = self._action_spec
        step = self.source.step(
            np.full(spec.shape, action, spec.dtype) if spec.shape else spec.dtype.type(action)
        )
        last = bool(step.last())
        terminated, self._playing = last and not step.discount, not last
        observation = _fresh(step.observation, self.observation_space)
        return observation, float(step.reward), terminated, last and not terminated, {}

    def close(self) -> None:
        self.source.close()


def _is_bounded_integer(spec: Any) -> bool:
    return hasattr(spec, "minimum") and spec.dtype.kind in "iu"


def _discrete(spec: Any) -> gym.spaces.Discrete:
    low, high = int(spec.minimum.item()), int(spec.maximum.item())
    return gym.spaces.Discrete(high - low + 1, start=low)


def _space(spec: Any) -> gym.Space[Any]:
    if isinstance(spec, Mapping):
        return gym.spaces.Dict({name: _space(part) for name, part in spec.items()})
    if isinstance(spec, list | tuple):
        return gym.spaces.Tuple([_space(part) for part in spec])
    kind = spec.dtype.kind
    if kind not in "biuf":
        raise TypeError(f"from_dm_env takes observations of numbers, not {spec}")
    if hasattr(spec, "num_values"):
        return _discrete(spec)
    low, high = (-np.inf, np.inf) if kind == "f" else (0, 1)
    if kind in "iu":
        low, high = np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max
    lows = np.full(spec.shape, getattr(spec, "minimum", low), spec.dtype)
    highs = np.full(spec.shape, getattr(spec, "maximum", high), spec.dtype)
    return gym.spaces.Box(lows, highs, dtype=spec.dtype)


def _fresh(observation: Any, space: Any) -> Any:
    """A copy in the space's own types: the source may write to its arrays again."""
    if type(space) is gym.spaces.Box:
        return np.array(observation, space.dtype)
    if type(space) is gym.spaces.Dict:
        return {name: _fresh(observation[name], part) for name, part in space.items()}
    if type(space) is gym.spaces.Tuple:
        return tuple(map(_fresh, observation, space))
    return int(observation)
