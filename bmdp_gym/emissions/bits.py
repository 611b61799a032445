"""The Bernoulli observations of Feng et al. (2020)."""

import numpy as np

from bmdp_gym.arguments import integer
from bmdp_gym.emissions.base import Additive, float_box
from bmdp_gym.emissions.one_hots import one_hot_rows


class Bits(Additive):
    """The state's one-hot, then fair coins: the Bernoulli observations of Feng et al. (2020).

    Args:
        n_states: the states to show.
        n_coins: the coins, which are tossed afresh at every step.

    Raises:
        ValueError: an argument is out of range, or the emission is too large.
    """

    def __init__(self, n_states: int, n_coins: int) -> None:
        self.n_states = integer("n_states", n_states, 1)
        self.dim = self.n_states + integer("n_coins", n_coins, 0)
        self.means = one_hot_rows(self.n_states, self.dim)
        self.space = float_box(0, 1, self.dim)

    def background(self, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Zeros in the state's place and then the coins, [n, d], for levels [n]."""
        coins = (rng.random((len(levels), self.dim), dtype=np.float32) < 0.5).astype(np.float32)
        coins[:, : self.n_states] = 0
        return coins

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] of observations [n, d]: 0 for the state that each shows, and -inf for the others."""
        return np.where(observations[:, : self.n_states] == 1, 0.0, -np.inf)
