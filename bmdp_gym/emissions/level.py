"""Adding the level to an observation, in the form that suits its space."""

import string
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_gym.emissions.base import Additive, Emission, Wrapped, float_box, is_additive
from bmdp_gym.emissions.one_hots import widened

LEVEL_SENTENCE = " This is step {}."


def with_level(emission: Emission, horizon: int) -> Emission:
    """Show the level (0 to H) as a one-hot, an image's channel, a sentence or part of an index."""
    space = emission.space
    if isinstance(space, gym.spaces.Text):
        return _LevelSentence(emission, horizon)
    if isinstance(space, gym.spaces.Discrete):
        return _LevelInIndex(emission, horizon)
    if not isinstance(space, gym.spaces.Box):
        raise ValueError(f"observe_level needs a Box, Discrete or Text emission, got {space}")
    if len(space.shape) == 3 and space.dtype == np.uint8:
        return _LevelChannel(emission, horizon)
    return _AdditiveLevel(emission, horizon) if is_additive(emission) else _LevelOneHot(emission, horizon)


def _one_hot_space(space: Any, horizon: int) -> gym.spaces.Box:
    low, high = np.append(space.low, np.zeros(horizon + 1)), np.append(space.high, np.ones(horizon + 1))
    return float_box(low, high, len(low))


def _append_one_hot(vectors: np.ndarray, levels: np.ndarray, total: int) -> np.ndarray:
    n, dim = vectors.shape
    joined = np.zeros((n, total), dtype=np.float32)
    joined[:, :dim] = vectors
    joined[np.arange(n), dim + levels] = 1
    return joined


class _LevelOneHot(Wrapped):
    def __init__(self, inner: Emission, horizon: int) -> None:
        super().__init__(inner, _one_hot_space(inner.space, horizon))

    def transform(self, observations: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return _append_one_hot(observations.reshape(len(levels), -1), levels, self.space.shape[0])


class _AdditiveLevel(Additive):
    is_wrapper = True

    def __init__(self, inner: Any, horizon: int) -> None:
        self.inner, self.n_states = inner, inner.n_states
        self.space = _one_hot_space(inner.space, horizon)
        self.means = widened(inner.means, self.space.shape[0])

    def background(self, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return _append_one_hot(self.inner.background(levels, rng), levels, self.means.shape[1])

    def _draw(self, states: np.ndarray, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        # Adding the means before widening keeps large temporaries, and their page faults, to one.
        return _append_one_hot(self.inner._draw(states, levels, rng), levels, self.means.shape[1])


class _LevelInIndex(Wrapped):
    def __init__(self, inner: Any, horizon: int) -> None:
        self.stride = int(inner.space.n)
        super().__init__(inner, gym.spaces.Discrete(self.stride * (horizon + 1), start=inner.space.start))

    def transform(self, observations: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return observations + self.stride * levels


class _LevelChannel(Wrapped):
    """One more channel, which fills with white from the top as the episode goes on."""

    def __init__(self, inner: Any, horizon: int) -> None:
        height, width, channels = inner.space.shape
        if horizon > height * width:
            raise ValueError(f"a {height}×{width} image cannot show the level at horizon {horizon}")
        super().__init__(inner, gym.spaces.Box(0, 255, (height, width, channels + 1), dtype=np.uint8))
        self.lit_after = np.arange(height * width).reshape(height, width, 1) * horizon // (height * width)

    def transform(self, observations: np.ndarray, levels: np.ndarray) -> np.ndarray:
        lit = self.lit_after < levels[:, None, None, None]
        return np.concatenate([observations, lit * np.uint8(255)], axis=-1)


class _LevelSentence(Wrapped):
    def __init__(self, inner: Any, horizon: int) -> None:
        longest = inner.space.max_length + len(LEVEL_SENTENCE.format(horizon))
        characters = "".join(sorted({*inner.space.characters, *LEVEL_SENTENCE.format(string.digits)}))
        super().__init__(inner, gym.spaces.Text(longest, charset=characters))

    def transform(self, observations: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return observations + np.array([LEVEL_SENTENCE.format(level) for level in levels], dtype=object)
