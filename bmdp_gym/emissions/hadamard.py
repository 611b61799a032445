"""The observations of HOMER (Misra et al. 2020) and BRIEE (Zhang et al. 2022)."""

import numpy as np

from bmdp_gym.arguments import flag, integer, number
from bmdp_gym.emissions.base import Additive, float_box
from bmdp_gym.emissions.noise import MAX_SCALE, SIGMA_BOUND, normal
from bmdp_gym.limits import check_entries


def sylvester_rows(n: int) -> np.ndarray:
    """The first `n` rows of the smallest Hadamard matrix of Sylvester's that has as many, as float32."""
    dim = 1 << (n - 1).bit_length()
    check_entries("the Hadamard matrix", n, dim, entry_bytes=4)
    index = np.arange(dim, dtype=np.uint16)
    return 1 - 2 * (np.bitwise_count(index[:n, None] & index) & 1).astype(np.float32)


class Hadamard(Additive):
    """The one-hots of state and level plus N(0, noise²), padded to a power of two, times a Hadamard matrix.

    These are the observations of HOMER (Misra et al. 2020) and BRIEE (Zhang et al. 2022).

    Args:
        n_states, horizon: the task's size.
        noise: the standard deviation of the noise, before the mixing.
        observe_level: if false, the level's coordinates hold only their noise.

    Raises:
        ValueError: an argument is out of range, or the matrix is too large.
    """

    def __init__(
        self, n_states: int, horizon: int, *, noise: float = 0.1, observe_level: bool = True
    ) -> None:
        self.n_states = integer("n_states", n_states, 1)
        self.noise = number("noise", noise, 0, MAX_SCALE)
        self.observe_level = flag("observe_level", observe_level)
        used = self.n_states + integer("horizon", horizon, 0) + 1
        self.matrix = sylvester_rows(used)  # the other rows would meet only padding
        self.means = self.matrix[: self.n_states].copy()
        reach = 2 + SIGMA_BOUND * self.noise * used
        self.space = float_box(-reach, reach, self.matrix.shape[1])

    def background(self, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The mixed noise and level, [n, d], for levels [n]."""
        unmixed = normal((len(levels), len(self.matrix)), self.noise, rng)
        if self.observe_level:
            unmixed[np.arange(len(levels)), self.n_states + levels] += 1
        return unmixed @ self.matrix

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] that order the states as their likelihoods do."""
        return observations @ self.means.T
