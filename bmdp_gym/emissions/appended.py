"""What the distractors that follow a vector share."""

from typing import Any

import numpy as np

from bmdp_gym.emissions.base import Emission, float_box, vector_space


class Appended:
    """A vector emission, then `width` coordinates from `low` to `high` that show an exogenous process.

    The carry is the inner emission's, and the values [n, k] that the process shows next.
    """

    is_wrapper = True

    def __init__(self, inner: Emission, purpose: str, width: int, low: float, high: float) -> None:
        space = vector_space(inner, purpose)
        self.inner, self.n_states = inner, getattr(inner, "n_states", None)
        lows, highs = np.append(space.low, np.full(width, low)), np.append(space.high, np.full(width, high))
        self.space = float_box(lows, highs, len(lows))

    def initial(self, n: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
        """The inner emission's carry for `n` copies, and the first exogenous values [n, k]."""
        return self.inner.initial(n, rng), self._start(n, rng)

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """Observations [n, d] for states [n] at levels [n], and the carry after one exogenous step."""
        inner_carry, values = carry
        signal, inner_carry = self.inner.sample(states, levels, inner_carry, rng)
        observations = np.concatenate([signal, self._show(values, rng)], axis=1, dtype=np.float32)
        return observations, (inner_carry, self._advance(values, rng))

    def _start(self, n: int, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def _show(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def _advance(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError
