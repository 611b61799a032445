"""Exogenous bits, as in the lock of Efroni et al. (2022)."""

import numpy as np

from bmdp_gym.arguments import integer, number
from bmdp_gym.emissions.appended import Appended
from bmdp_gym.emissions.base import Emission
from bmdp_gym.emissions.noise import MAX_SCALE, SIGMA_BOUND, normal

MAX_BITS = 100_000


class FlippingBits(Appended):
    """Any vector emission, then bits that start as fair coins and flip on their own.

    Args:
        inner: an emission of vectors.
        n_bits: how many bits to append.
        flip: each bit's chance of flipping at each step.
        loudness: what a set bit shows; a clear one shows 0.
        noise: the standard deviation of the noise on the bits' coordinates.
        n_fixed: this many of the bits keep their first value for the whole episode.

    Raises:
        ValueError: `inner` does not emit vectors, or an argument is out of range.
    """

    def __init__(
        self,
        inner: Emission,
        n_bits: int,
        *,
        flip: float = 0.1,
        loudness: float = 1.0,
        noise: float = 0.0,
        n_fixed: int = 0,
    ) -> None:
        self.n_bits, self.flip = integer("n_bits", n_bits, 1, MAX_BITS), number("flip", flip, 0, 1)
        self.loudness = number("loudness", loudness, 0, MAX_SCALE)
        self.noise = number("noise", noise, 0, MAX_SCALE)
        self.n_fixed = integer("n_fixed", n_fixed, 0, self.n_bits)
        self._rates = np.where(np.arange(self.n_bits) < self.n_fixed, 0.0, self.flip)
        reach = 1.001 * SIGMA_BOUND * self.noise
        super().__init__(inner, "FlippingBits", self.n_bits, -reach, self.loudness + reach)

    def _start(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.random((n, self.n_bits)) < 0.5

    def _show(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        shown = values * np.float32(self.loudness)
        return shown + normal(values.shape, self.noise, rng) if self.noise else shown

    def _advance(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return values ^ (rng.random(values.shape) < self._rates)
