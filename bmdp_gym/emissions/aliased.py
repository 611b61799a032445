"""States that look alike."""

from typing import Any

import numpy as np

from bmdp_gym.emissions.base import Emission


class Aliased:
    """State s shows as the state `appearances[s]` of `inner`."""

    is_wrapper = True

    def __init__(self, inner: Emission, appearances: np.ndarray) -> None:
        self.inner, self.space = inner, inner.space
        self.appearances, self.n_states = appearances, len(appearances)

    def initial(self, n: int, rng: np.random.Generator) -> Any:
        return self.inner.initial(n, rng)

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        return self.inner.sample(self.appearances[states], levels, carry, rng)
