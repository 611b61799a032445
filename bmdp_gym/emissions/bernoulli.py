"""A Bernoulli mixture."""

from typing import Any

import numpy as np

from bmdp_gym.emissions.base import Memoryless, float_box
from bmdp_gym.emissions.mixture import assign_palette

FREQUENCIES = np.array([0.03, 0.08, 0.15, 0.85, 0.92, 0.97])  # no single bit is reliable


class Bernoulli(Memoryless):
    """Independent bits; each state has its own `frequencies` [S, d], drawn by `instance`.

    Args:
        n_states: the states to show; d grows with them until the Bayes error is under 0.01%.
        instance: seeds the frequencies.

    Raises:
        ValueError: an argument is out of range, or the emission is too large.
    """

    def __init__(self, n_states: int, *, instance: int = 0) -> None:
        roots = np.sqrt([FREQUENCIES, 1 - FREQUENCIES])
        self.frequencies = FREQUENCIES[assign_palette(n_states, np.log(roots.T @ roots), instance)]
        self.n_states, self.dim = self.frequencies.shape
        self.space = float_box(0, 1, self.dim)

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """Bits [n, d] for states [n] at levels [n], and the carry as it came."""
        return (rng.random((len(states), self.dim)) < self.frequencies[states]).astype(np.float32), carry

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] of observations [n, d] that order the states as their likelihoods do."""
        return observations @ np.log(self.frequencies).T + (1 - observations) @ np.log1p(-self.frequencies).T
