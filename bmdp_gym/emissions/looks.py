"""Several unrelated looks for each state."""

from typing import Any

import numpy as np

from bmdp_gym.arguments import integer
from bmdp_gym.emissions.base import Emission


class Looks:
    """State s shows as one of the states s * `n_looks` + k of `inner`, with k drawn evenly at every step.

    Args:
        inner: an emission with `n_looks` states for each state of the task.
        n_looks: the looks of each state.

    Raises:
        ValueError: `n_looks` is not a positive integer.
    """

    is_wrapper = True

    def __init__(self, inner: Emission, n_looks: int) -> None:
        self.inner, self.space = inner, inner.space
        self.n_looks = integer("n_looks", n_looks, 1)
        covered = getattr(inner, "n_states", None)
        self.n_states = None if covered is None else covered // self.n_looks

    def initial(self, n: int, rng: np.random.Generator) -> Any:
        """The inner emission's carry for `n` copies."""
        return self.inner.initial(n, rng)

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """Observations [n, ...] of a random look for states [n] at levels [n], and the next carry."""
        looks = (rng.random(len(states)) * self.n_looks).astype(np.int64)
        return self.inner.sample(states * self.n_looks + looks, levels, carry, rng)
