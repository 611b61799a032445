"""A Dirichlet mixture."""

import math
from typing import Any

import numpy as np

from bmdp_gym.emissions.base import Memoryless, float_box
from bmdp_gym.emissions.mixture import assign_palette

CONCENTRATIONS = np.array([1.0, 1.5, 2.0, 3.0, 5.0, 8.0])  # at least 1, so no share underflows to 0


class Dirichlet(Memoryless):
    """Positive shares that sum to 1; each state has its own `concentrations` [S, d], drawn by `instance`.

    Args:
        n_states: the states to show; d grows with them until the Bayes error is under 0.01%.
        instance: seeds the concentrations.

    Raises:
        ValueError: an argument is out of range, or the emission is too large.
    """

    def __init__(self, n_states: int, *, instance: int = 0) -> None:
        # All states have the same total concentration, so the affinity is a product over coordinates.
        log_gamma = np.vectorize(math.lgamma)
        a, b = CONCENTRATIONS[:, None], CONCENTRATIONS
        log_affinity = log_gamma((a + b) / 2) - (log_gamma(a) + log_gamma(b)) / 2
        self.concentrations = CONCENTRATIONS[assign_palette(n_states, log_affinity, instance)]
        self.n_states, self.dim = self.concentrations.shape
        self.space = float_box(0, 1, self.dim)

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """Shares [n, d] for states [n] at levels [n], and the carry as it came."""
        weights = rng.standard_gamma(self.concentrations[states])
        return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32), carry

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] of observations [n, d] that order the states as their likelihoods do."""
        return np.log(observations) @ self.concentrations.T
