"""The settings and the weights of a multi-step inverse model, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.experience.columns import blocks
from bmdp_agents.neural.arrays import Affine, forward
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

LEAST_RADIUS = 1.0  # of a code: the spread of the bottleneck's noise, which blurs anything closer
GAPS = 2.5  # noisy observations make clouds, whose radius is about this many gaps between neighbours
PROBES = 256  # points among which that gap is measured
SHIFTS = 3  # times that a new code moves to the mean of the points around it


@saved("inverse-settings")
@dataclass(frozen=True)
class Settings:
    """As `InverseDecoder` describes them."""

    max_codes: int
    max_steps: int
    hidden: int
    updates: int
    epochs: int
    batch_size: int
    learning_rate: float
    bottleneck: float
    sparsity: float
    forward_weight: float


@saved("inverse-model")
@dataclass(frozen=True)
class Model:
    """An encoder of raw observations, the codes to which it is rounded, and the two predictors."""

    encoder: list[Affine]
    codes: Array  # [codes, latent]
    inverse_model: list[Affine]
    forward_model: list[Affine]

    def __call__(self, rows: Array) -> Array:
        return np.concatenate(
            [nearest(forward(self.encoder, rows[block]), self.codes) for block in blocks(rows)]
        )


def nearest(points: Array, codes: Array) -> Array:
    return (points @ codes.T - 0.5 * (codes**2).sum(axis=1)).argmax(axis=1)


def place_codes(points: Array, max_codes: int) -> Array:
    """Codes [at most max_codes, latent], added until each of `points` [n, latent] is near one."""
    from scipy.spatial import KDTree

    gaps = KDTree(points[:PROBES]).query(points[:PROBES], k=[2])[0]
    radius = max(LEAST_RADIUS, GAPS * float(np.median(gaps)))
    codes: list[Array] = []
    while len(points) and len(codes) < max_codes:
        code = points[0]
        for _ in range(SHIFTS):
            near = ((points - code) ** 2).sum(axis=1) <= radius**2
            code = points[near].mean(axis=0)
        codes.append(code)
        points = points[~near]
    return np.array(codes)
