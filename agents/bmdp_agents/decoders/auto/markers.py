"""States as markers: sets of two-valued columns, of which each observation shows exactly one.

A sparse nuisance has no few directions to discount. But it turns up beside every marker, and no marker does.
"""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.experience.columns import blocks
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

MOST_MARKERS = 2_048
SHOWN = 0.45  # a marker is seen if more than this share of it is on, so it may be half hidden
TIE = 1e-5  # above rounding, so that a tie goes to the earlier marker in any batch


@saved("markers")
@dataclass
class Markers:
    """Decodes by the marker that is most fully on. Cluster 0 holds the observations that show none."""

    threshold: float  # above which a column is on
    weights: Array  # [markers, columns], each row summing to 1
    nuisance: Array  # [columns] those seen before
    joined: Array
    seed: int  # the column from which they were grown

    origin, adds_states = "markers", True

    @property
    def is_full(self) -> bool:
        return len(self.weights) >= MOST_MARKERS

    def shares(self, bits: Array) -> Array:
        """[n, clusters]."""
        shares = np.full((len(bits), len(self.joined)), SHOWN, np.float32)
        shares[:, 1:] = bits @ self.weights.T - TIE * np.arange(len(self.weights))
        return shares

    def predict(self, observations: Array, levels: Array) -> Array:
        parts = (observations[block] for block in blocks(observations))
        return self.joined[np.concatenate([self.shares(part > self.threshold).argmax(1) for part in parts])]

    def predict_one(self, observation: Array, level: int) -> int:
        return self.joined.item(self.shares(observation[None] > self.threshold).argmax())

    def recognises(self, observations: Array, levels: Array) -> Array:
        bits = observations > self.threshold
        return (self.shares(bits).argmax(1) > 0) | ~(bits & ~self.nuisance).any(1)

    def overlooks(self, observations: Array, levels: Array) -> bool:
        return False

    def watch(self, observations: Array, levels: Array) -> Array:
        clusters = self.absorb(observations > self.threshold)
        return self.joined[clusters]

    def absorb(self, bits: Array) -> Array:
        """The cluster of each row. One that shows no marker starts one, of the columns that are new."""
        clusters = self.shares(bits).argmax(1)
        self.nuisance = self.nuisance | bits[clusters > 0].any(0)
        for row in np.flatnonzero(clusters == 0):
            new = bits[row] & ~self.nuisance
            if not clusters[row] and new.any() and not self.is_full:
                self.weights = np.vstack([self.weights, new / np.float32(new.sum())])
                self.joined = np.append(self.joined, self.joined.max() + 1)
                clusters[(clusters == 0) & (bits @ self.weights[-1] > SHOWN)] = len(self.weights)
        return clusters
