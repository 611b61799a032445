"""The observations of the exogenous lock (Efroni et al. 2022)."""

import numpy as np

from bmdp_gym.arguments import flag, integer, number
from bmdp_gym.emissions.base import float_box
from bmdp_gym.emissions.hadamard import sylvester_rows
from bmdp_gym.emissions.noise import MAX_SCALE, SIGMA_BOUND, normal


class ExoBits:
    """The one-hots of state and level and some exogenous bits, plus noise, times a Hadamard matrix.

    Before the mixing, the vector is padded with zeros to a power of two (Efroni et al. 2022).

    Args:
        n_states, horizon: the task's size.
        exo_bits: how many bits; by default `horizon`. They start as fair coins.
        flip: each bit's chance of flipping at each step.
        noise: the standard deviation of the noise, before the mixing.
        observe_level: if false, the level's coordinates hold only their noise.

    Raises:
        ValueError: an argument is out of range, or the matrix is too large.
    """

    def __init__(
        self,
        n_states: int,
        horizon: int,
        *,
        exo_bits: int | None = None,
        flip: float = 0.1,
        noise: float = 0.1,
        observe_level: bool = True,
    ) -> None:
        self.n_states, horizon = integer("n_states", n_states, 1), integer("horizon", horizon, 0)
        self.exo_bits = horizon if exo_bits is None else integer("exo_bits", exo_bits, 0)
        self.flip, self.noise = number("flip", flip, 0, 1), number("noise", noise, 0, MAX_SCALE)
        self.observe_level = flag("observe_level", observe_level)
        self._first_bit = self.n_states + horizon + 1
        self.matrix = sylvester_rows(self._first_bit + self.exo_bits)
        reach = 1.001 * (2 + self.exo_bits + SIGMA_BOUND * self.noise * len(self.matrix))
        self.space = float_box(-reach, reach, self.matrix.shape[1])

    def initial(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """The exogenous bits of `n` copies, as booleans [n, exo_bits]."""
        return rng.random((n, self.exo_bits)) < 0.5

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Observations [n, d] for states [n] at levels [n], and the bits after one step."""
        unmixed, rows = normal((len(states), len(self.matrix)), self.noise, rng), np.arange(len(states))
        unmixed[rows, states] += 1
        unmixed[rows, self.n_states + levels] += self.observe_level
        unmixed[:, self._first_bit :] += carry
        return unmixed @ self.matrix, carry ^ (rng.random(carry.shape) < self.flip)

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] that order the states as their likelihoods do."""
        return observations @ self.matrix[: self.n_states].T
