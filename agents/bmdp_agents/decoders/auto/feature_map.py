"""The features in which states are sought with the help of the dynamics: linear ones, or a kernel's."""

import numpy as np

from bmdp_agents.decoders.auto.arrays import squared_distances, top_directions
from bmdp_agents.protocols import Array
from bmdp_agents.saving.schema import saved

MAX_LINEAR = 128  # wider observations keep this many principal directions
MAX_KERNEL = 96
LANDMARKS = 320
NEAR_SHARE = 0.1  # the kernel falls to 1/e at the distance that this share of pairs lie within


@saved("auto-feature-map", "columns centre scales landmarks mean basis", optional="width")
class FeatureMap:
    """Uncorrelated features with mean 0, in falling order of variance. Units do not matter."""

    def __init__(self, observations: Array, columns: Array, kernel: bool, rng: np.random.Generator) -> None:
        X = observations[:, columns].astype(float)
        self.columns, self.centre = columns, X.mean(0)
        spans = np.ptp(X, axis=0)
        self.scales = np.where(spans > 0, spans, np.inf)
        self.landmarks: Array | None = None
        rows = (X - self.centre) / self.scales
        basis = np.eye(min(len(columns), 0))
        if kernel:
            self.landmarks = rows[rng.permutation(len(rows))[:LANDMARKS]]
            distances = squared_distances(self.landmarks, self.landmarks)
            self.width = float(np.quantile(distances[np.triu_indices(len(distances), 1)], NEAR_SHARE)) or 1.0
            strengths, axes = np.linalg.eigh(np.exp(-distances / self.width))
            strong = strengths > 1e-6 * strengths[-1]
            basis = axes[:, strong] / np.sqrt(strengths[strong])
            rows = self.lift(observations)
        self.mean = rows.mean(0)
        rows = rows - self.mean
        if not kernel:
            wide = rows.shape[1] > 2 * MAX_LINEAR
            basis = top_directions(rows, MAX_LINEAR, rng, 1).T if wide else np.eye(rows.shape[1])
        rows = rows @ basis
        variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
        kept = np.flatnonzero(variances >= 1e-9 * variances[-1])[::-1][
            : MAX_KERNEL if kernel else 2 * MAX_LINEAR
        ]
        self.basis = basis @ axes[:, kept]

    def lift(self, observations: Array) -> Array:
        rows = (observations[:, self.columns] - self.centre) / self.scales
        if self.landmarks is None:
            return rows
        return np.exp(squared_distances(rows, self.landmarks) / -self.width)

    def apply(self, observations: Array) -> Array:
        return (self.lift(observations) - self.mean) @ self.basis
