"""A union of subspaces: the states differ in direction, and not at all in mean."""

from typing import Any

import numpy as np

from bmdp_gym.arguments import instance_rng, integer, number
from bmdp_gym.emissions.base import Memoryless, float_box
from bmdp_gym.emissions.noise import MAX_SCALE, SIGMA_BOUND, normal
from bmdp_gym.emissions.rotated import orthonormal_rows
from bmdp_gym.limits import check_entries


class Subspace(Memoryless):
    """N(0, 1) weights on the state's orthonormal basis, `bases` [S, rank, dim], plus N(0, noise²).

    Args:
        n_states: the states to show.
        dim: the observation's length.
        rank: the dimension of each state's subspace, below `dim`.
        noise: the standard deviation of the noise.
        instance: seeds the bases.

    Raises:
        ValueError: an argument is out of range, or the emission is too large.
    """

    def __init__(
        self, n_states: int, dim: int = 32, *, rank: int = 4, noise: float = 0.02, instance: int = 0
    ) -> None:
        self.n_states, self.dim = integer("n_states", n_states, 1), integer("dim", dim, 2)
        self.rank = integer("rank", rank, 1, self.dim - 1)
        self.noise = number("noise", noise, 0, MAX_SCALE)
        check_entries("the emission's bases", self.n_states, self.rank, self.dim)
        rng = instance_rng(instance, "emission")
        self.bases = np.stack([orthonormal_rows(self.rank, self.dim, rng) for _ in range(self.n_states)])
        reach = 1.001 * SIGMA_BOUND * (abs(self.bases).sum(axis=1).max() + self.noise)
        self.space = float_box(-reach, reach, self.dim)

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """Points [n, dim] for states [n] at levels [n], and the carry as it came."""
        draws = normal((len(states), self.rank + self.dim), 1.0, rng)
        points = (draws[:, None, : self.rank] @ self.bases[states])[:, 0]
        return points + self.noise * draws[:, self.rank :], carry

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] that order the states as their likelihoods do: the energy in each subspace."""
        return (np.tensordot(observations.astype(np.float64), self.bases, (1, 2)) ** 2).sum(axis=2)
