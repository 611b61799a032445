"""A fixed random rotation, after which no coordinate means anything alone."""

import numpy as np

from bmdp_gym.arguments import instance_rng, integer
from bmdp_gym.emissions.base import Emission, Wrapped, float_box, vector_space

MAX_ROTATED_DIM = 4096  # drawing the rotation takes time cubic in the dimension


def orthonormal_rows(n: int, dim: int, rng: np.random.Generator) -> np.ndarray:
    """`n` uniformly random orthonormal vectors, [n, dim] float32."""
    q, r = np.linalg.qr(rng.standard_normal((dim, n)))
    return np.ascontiguousarray((q * np.sign(np.diag(r))).T, dtype=np.float32)


class Rotated(Wrapped):
    """Any vector emission, times a fixed orthogonal `matrix` [d, d].

    Args:
        inner: an emission of vectors of at most 4,096 values.
        instance: seeds the matrix.

    Raises:
        ValueError: `inner` does not emit vectors, or they are too long.
    """

    def __init__(self, inner: Emission, *, instance: int = 0) -> None:
        space = vector_space(inner, "a rotation (rotate=True)")
        dim = integer("the dimension of a rotated emission", space.shape[0], 1, MAX_ROTATED_DIM)
        self.matrix = orthonormal_rows(dim, dim, instance_rng(instance, "rotation"))
        corner = np.maximum(abs(space.low), abs(space.high)).astype(np.float64)
        reach = 1.001 * np.linalg.norm(corner)  # a little over, for float32 rounding
        super().__init__(inner, float_box(-reach, reach, dim))

    def transform(self, observations: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Observations [n, d], rotated."""
        return observations.astype(np.float32, copy=False) @ self.matrix
