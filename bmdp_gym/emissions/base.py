"""What an emission is, and what the built-in ones share."""

from typing import Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from bmdp_gym.limits import MAX_OBSERVATION_VALUES, check_entries


@runtime_checkable
class Emission(Protocol):
    """Turns latent states into observations, a batch at a time, and keeps no state of its own.

    An optional `n_states` attribute lets an environment refuse a task with too many states. An optional
    `exogenous(carry)` gives the exogenous state that the next sample shows, [n, k], for diagnostics.
    """

    @property
    def space(self) -> gym.spaces.Space:
        """The space of one observation."""

    def initial(self, n: int, rng: np.random.Generator) -> Any:
        """The carry, which holds the exogenous state of `n` copies; None for most emissions."""

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """Observations [n, ...] for integer states [n] at levels [n] (0 to H), and the next carry."""


class Memoryless:
    """An emission with no exogenous state."""

    space: Any
    n_states: int

    def initial(self, n: int, rng: np.random.Generator) -> None:
        """None, as there is nothing to carry from step to step."""
        return None


class Additive(Memoryless):
    """The state's mean plus a background that ignores the state, and so can be drawn ahead of time."""

    means: Any  # [S, d] float32: an array, or `OneHotRows`

    def background(self, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A fresh float32 array, [n, d]."""
        raise NotImplementedError

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """Observations [n, d] for states [n] at levels [n], and the carry as it came."""
        return self._draw(states, levels, rng), carry

    def _draw(self, states: np.ndarray, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        observations = self.background(levels, rng)
        observations += self.means.take(states, axis=0)
        return observations


def float_box(low: ArrayLike, high: ArrayLike, shape: int | tuple[int, ...]) -> gym.spaces.Box:
    """A float32 box; a coordinate of no width is widened, since Gymnasium warns of those."""
    check_entries("an observation", *np.atleast_1d(shape), limit=MAX_OBSERVATION_VALUES, entry_bytes=4)
    lows, highs = np.full(shape, low, dtype=np.float32), np.full(shape, high, dtype=np.float32)
    flat = highs <= lows
    highs[flat] = np.maximum(lows[flat] + 1, np.nextafter(lows[flat], np.float32(np.inf)))
    return gym.spaces.Box(lows, highs, dtype=np.float32)


def vector_space(emission: Emission, purpose: str) -> gym.spaces.Box:
    space = emission.space
    if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1:
        raise ValueError(f"{purpose} needs an emission of vectors (a one-dimensional Box), got {space}")
    return space


def is_additive(emission: Emission) -> bool:
    # A subclass that overrides sample() may no longer be its means plus its background.
    return isinstance(emission, Additive) and type(emission).sample is Additive.sample


class Wrapped:
    """An emission that transforms another's observations and loses nothing of them."""

    is_wrapper = True

    def __init__(self, inner: Emission, space: gym.spaces.Space) -> None:
        self.inner = inner
        self.space: Any = space
        self.n_states = getattr(inner, "n_states", None)

    def initial(self, n: int, rng: np.random.Generator) -> Any:
        """The inner emission's carry for `n` copies."""
        return self.inner.initial(n, rng)

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """Transformed observations [n, ...] for states [n] at levels [n], and the next carry."""
        observations, carry = self.inner.sample(states, levels, carry, rng)
        return self.transform(observations, levels), carry

    def transform(self, observations: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """What the inner emission's observations [n, ...] at levels [n] become."""
        raise NotImplementedError


def layers(emission: Any) -> list[Any]:
    """An emission and those that our level, rotation and distractor wrappers hold, outermost first."""
    inner = emission.inner if getattr(emission, "is_wrapper", False) else None
    return [emission] if inner is None else [emission, *layers(inner)]
