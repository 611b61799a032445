"""Exogenous values that drift continuously."""

import math

import numpy as np

from bmdp_gym.arguments import integer, number
from bmdp_gym.emissions.appended import Appended
from bmdp_gym.emissions.base import Emission
from bmdp_gym.emissions.flipping import MAX_BITS
from bmdp_gym.emissions.noise import MAX_SCALE, SIGMA_BOUND


class Drifting(Appended):
    """Any vector emission, then independent stationary Gaussian AR(1) processes.

    Args:
        inner: an emission of vectors.
        n_drifting: how many values to append.
        scale: each value's standard deviation.
        memory: the correlation between a value and its next.

    Raises:
        ValueError: `inner` does not emit vectors, or an argument is out of range.
    """

    def __init__(self, inner: Emission, n_drifting: int, *, scale: float = 1.0, memory: float = 0.9) -> None:
        self.n_drifting = integer("n_drifting", n_drifting, 1, MAX_BITS)
        self.scale, self.memory = number("scale", scale, 0, MAX_SCALE), number("memory", memory, 0, 1)
        reach = 1.001 * SIGMA_BOUND * self.scale
        super().__init__(inner, "Drifting", self.n_drifting, -reach, reach)

    def _start(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.standard_normal((n, self.n_drifting))

    def _show(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.scale * values.clip(-SIGMA_BOUND, SIGMA_BOUND)

    def _advance(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.memory * values + math.sqrt(1 - self.memory**2) * rng.standard_normal(values.shape)
