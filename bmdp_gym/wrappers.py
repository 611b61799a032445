"""Looking at the wrappers around an environment, which ground truth knows nothing of."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

REWARD_ROUNDING = 1e-6  # a wrapper may hand rewards on as float32
TASK_CHANGING = (gym.ActionWrapper, gym.RewardWrapper, gym.wrappers.NormalizeReward)


def wrappers_of(env: Any) -> Iterator[gym.Wrapper]:
    """The wrappers around a single environment, outermost first."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def changes_rewards(wrapper: gym.Wrapper, rewards: Sequence[float]) -> bool:
    """Whether a wrapper is known to alter any of these rewards, which play may take long to meet."""
    if not isinstance(wrapper, gym.wrappers.TransformReward):  # a user's own class may keep state
        return isinstance(wrapper, gym.wrappers.NormalizeReward)
    paid = np.array([np.asarray(wrapper.reward(reward), dtype=float).sum() for reward in rewards])
    return not np.allclose(paid, rewards, rtol=REWARD_ROUNDING, atol=0)


def warn_of_ignored_wrappers(env: Any, reason: str, kinds: Any = TASK_CHANGING) -> None:
    """Warn the caller's caller if any wrapper around `env` is of one of these kinds."""
    names = [type(wrapper).__name__ for wrapper in wrappers_of(env) if isinstance(wrapper, kinds)]
    if names:
        warnings.warn(f"{reason}, and so leaves out {', '.join(names)}", stacklevel=3)
