"""A categorical mixture."""

from typing import Any

import numpy as np

from bmdp_gym.emissions.base import Memoryless, float_box
from bmdp_gym.emissions.mixture import assign_palette

N_CODES = 6
FAVOURITE = 0.7  # the chance of a coordinate's likeliest code; the others share the rest


class Categorical(Memoryless):
    """Independent codes from 0 to 5, as floats; each state has its own `probabilities` [S, d, 6].

    Args:
        n_states: the states to show; d grows with them until the Bayes error is under 0.01%.
        instance: seeds the probabilities.

    Raises:
        ValueError: an argument is out of range, or the emission is too large.
    """

    def __init__(self, n_states: int, *, instance: int = 0) -> None:
        palette = np.where(np.eye(N_CODES), FAVOURITE, (1 - FAVOURITE) / (N_CODES - 1))
        roots = np.sqrt(palette)
        self.probabilities = palette[assign_palette(n_states, np.log(roots @ roots.T), instance)]
        self.n_states, self.dim, _ = self.probabilities.shape
        self.space = float_box(0, N_CODES - 1, self.dim)
        self._edges = self.probabilities.cumsum(axis=2)[:, :, :-1].transpose(0, 2, 1).copy()

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """Codes [n, d] for states [n] at levels [n], and the carry as it came."""
        passed = self._edges[states] <= rng.random((len(states), 1, self.dim))
        return passed.sum(axis=1, dtype=np.float32), carry

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] of observations [n, d] that order the states as their likelihoods do."""
        one_hots = (observations[:, :, None] == np.arange(N_CODES)).reshape(len(observations), -1)
        return one_hots @ np.log(self.probabilities).reshape(self.n_states, -1).T
