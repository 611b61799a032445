"""Looking at the wrappers around an environment, which ground truth knows nothing of."""

import warnings
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

TASK_CHANGING = (gym.ActionWrapper, gym.RewardWrapper, gym.wrappers.NormalizeReward)


def wrappers_of(env: Any) -> Iterator[gym.Wrapper]:
    """The wrappers around a single environment, outermost first."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def warn_of_ignored_wrappers(env: Any, reason: str, kinds: Any = TASK_CHANGING) -> None:
    """Warn the caller's caller if any wrapper around `env` is of one of these kinds."""
    names = [type(wrapper).__name__ for wrapper in wrappers_of(env) if isinstance(wrapper, kinds)]
    if names:
        warnings.warn(f"{reason}, and so leaves out {', '.join(names)}", stacklevel=3)
