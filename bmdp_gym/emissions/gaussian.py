"""A mean vector per state, plus spherical Gaussian noise."""

from typing import Any

import numpy as np

from bmdp_gym.arguments import instance_rng, integer, number, typed
from bmdp_gym.emissions.base import Additive, float_box
from bmdp_gym.emissions.noise import MAX_SCALE, SIGMA_BOUND, normal, truncated_normal
from bmdp_gym.emissions.one_hots import one_hot_rows
from bmdp_gym.limits import check_entries

DISJOINT_RADIUS = 0.49  # one-hot means differ by 1, so noise below 1/2 cannot confuse them


class _Spherical(Additive):
    def __init__(self, means: Any, noise: float, cut: float = SIGMA_BOUND) -> None:
        self.means, self.noise, self.cut = means, noise, cut
        self.n_states, self.dim = means.shape
        reach = 1.001 * cut * noise  # a little over, for float32 rounding
        self.space = float_box(means.min() - reach, means.max() + reach, self.dim)

    def background(self, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The noise [n, d] for levels [n]."""
        if self.cut < SIGMA_BOUND:
            return truncated_normal((len(levels), self.dim), self.noise, self.cut, rng)
        return normal((len(levels), self.dim), self.noise, rng)


class Gaussian(_Spherical):
    """The state's one-hot, padded with zeros, plus N(0, noise²) on every dimension (Feng et al. 2020).

    Args:
        n_states: the states to show.
        dim: the observation's length; at least `n_states`, which is the default.
        noise: the standard deviation of the noise.
        truncate: True conditions each noise coordinate to lie within ±0.49, which makes the blocks disjoint.
            A number conditions it to lie within that many standard deviations.

    Raises:
        ValueError: an argument is out of range, or the emission is too large.
    """

    def __init__(
        self, n_states: int, dim: int | None = None, *, noise: float = 0.1, truncate: bool | float = False
    ) -> None:
        n_states = integer("n_states", n_states, 1)
        dim = n_states if dim is None else integer("dim", dim, n_states)
        noise = number("noise", noise, 0, MAX_SCALE)
        typed("truncate", truncate, bool | float | None)
        if truncate is True or truncate is np.True_:
            cut = DISJOINT_RADIUS / noise if noise else SIGMA_BOUND
        else:
            cut = number("truncate", truncate, 0) if truncate else SIGMA_BOUND
        super().__init__(one_hot_rows(n_states, dim), noise, min(cut, SIGMA_BOUND))

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] that order the states as their likelihoods do."""
        return observations[:, : self.n_states].astype(np.float64) - 0.5


class Embedding(_Spherical):
    """A fixed random vector per state, with N(0, 1) coordinates, plus N(0, noise²).

    Args:
        n_states: the states to show.
        dim: the observation's length.
        noise: the standard deviation of the noise.
        instance: seeds the vectors, `means` [S, dim].

    Raises:
        ValueError: an argument is out of range, or the emission is too large.
    """

    def __init__(self, n_states: int, dim: int = 32, *, noise: float = 0.1, instance: int = 0) -> None:
        shape = integer("n_states", n_states, 1), integer("dim", dim, 1)
        check_entries("the emission's means", *shape)
        means = instance_rng(instance, "emission").standard_normal(shape, dtype=np.float32)
        super().__init__(means, number("noise", noise, 0, MAX_SCALE))

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] that order the states as their likelihoods do."""
        means = self.means.astype(np.float64)
        return observations @ means.T - (means**2).sum(axis=1) / 2
