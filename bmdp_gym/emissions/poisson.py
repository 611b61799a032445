"""A Poisson mixture."""

from typing import Any

import numpy as np

from bmdp_gym.emissions.base import Memoryless, float_box
from bmdp_gym.emissions.mixture import assign_palette

RATES = np.array([0.5, 1.0, 2.0, 3.0, 5.0, 8.0])  # low enough that counts are far from Gaussian
MAX_COUNT = 50  # boxes need finite bounds; at rate 8 the chance of more is under 1e-22


class Poisson(Memoryless):
    """Independent counts, as floats; each state has its own `rates` [S, d], drawn by `instance`.

    Args:
        n_states: the states to show; d grows with them until the Bayes error is under 0.01%.
        instance: seeds the rates.

    Raises:
        ValueError: an argument is out of range, or the emission is too large.
    """

    def __init__(self, n_states: int, *, instance: int = 0) -> None:
        log_affinity = -(np.subtract.outer(np.sqrt(RATES), np.sqrt(RATES)) ** 2) / 2
        self.rates = RATES[assign_palette(n_states, log_affinity, instance)]
        self.n_states, self.dim = self.rates.shape
        self.space = float_box(0, MAX_COUNT, self.dim)

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """Counts [n, d] for states [n] at levels [n], and the carry as it came."""
        return np.minimum(rng.poisson(self.rates[states]), MAX_COUNT).astype(np.float32), carry

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] of observations [n, d] that order the states as their likelihoods do."""
        return observations @ np.log(self.rates).T
