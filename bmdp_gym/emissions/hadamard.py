"""The observations of HOMER (Misra et al. 2020) and BRIEE (Zhang et al. 2022)."""

import numpy as np

from bmdp_gym.arguments import check_entries, flag, integer, number
from bmdp_gym.emissions.base import Additive, float_box
from bmdp_gym.emissions.noise import MAX_SCALE, SIGMA_BOUND, normal


class Hadamard(Additive):
    """The one-hots of state and level plus N(0, noise²), padded to a power of two, times a Hadamard matrix.

    With `observe_level=False` the level's coordinates hold only their noise.
    """

    def __init__(
        self, n_states: int, horizon: int, *, noise: float = 0.1, observe_level: bool = True
    ) -> None:
        self.n_states = integer("n_states", n_states, 1)
        self.noise = number("noise", noise, 0, MAX_SCALE)
        self.observe_level = flag("observe_level", observe_level)
        used = self.n_states + integer("horizon", horizon, 0) + 1
        dim = 1 << (used - 1).bit_length()
        check_entries("the Hadamard matrix", used, dim)
        # Sylvester's construction; the rows that would meet only padding are left out.
        index = np.arange(dim, dtype=np.uint16)
        self.matrix = 1 - 2 * (np.bitwise_count(index[:used, None] & index) & 1).astype(np.float32)
        self.means = self.matrix[: self.n_states].copy()
        reach = 2 + SIGMA_BOUND * self.noise * used
        self.space = float_box(-reach, reach, dim)

    def background(self, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        unmixed = normal((len(levels), len(self.matrix)), self.noise, rng)
        if self.observe_level:
            unmixed[np.arange(len(levels)), self.n_states + levels] += 1
        return unmixed @ self.matrix

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] that order the states as their likelihoods do."""
        return observations @ self.means.T
