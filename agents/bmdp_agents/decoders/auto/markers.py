"""States as markers: sets of yes-or-no features, of which each observation shows exactly one.

A sparse nuisance has no few directions to discount. But it turns up beside every marker, and no marker does.
"""

import numpy as np

from bmdp_agents.decoders.auto.indicators import Indicator
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

MOST_MARKERS = 2_048
SHOWN = 0.45  # a marker is seen if more than this share of it is on, so it may be half hidden


@saved("auto-markers", "indicator weights nuisance joined seed")
class Markers:
    """Decodes by the marker that is most fully on. Cluster 0 holds the observations that show none."""

    eager = True

    def __init__(self, indicator: Indicator, features: Array, nuisance: Array, seed: int) -> None:
        self.indicator, self.nuisance = indicator, nuisance  # [features] those seen before
        self.weights = (features / features.sum(1, keepdims=True)).astype(np.float32)  # [markers, features]
        self.joined, self.seed = np.arange(len(features) + 1), seed

    @property
    def n_states(self) -> int:
        return int(self.joined.max()) + 1

    def shares(self, bits: Array) -> Array:
        """[n, clusters]; a tie goes to the earlier marker."""
        shares = np.full((len(bits), len(self.joined)), SHOWN, np.float32)
        shares[:, 1:] = bits @ self.weights.T - np.arange(len(self.weights)) * 1e-5
        return shares

    def predict(self, observations: Array, levels: Array) -> Array:
        parts = np.array_split(observations, 1 + len(observations) // 2_000)
        return self.joined[np.concatenate([self.shares(self.indicator(part)).argmax(1) for part in parts])]

    def predict_one(self, observation: Array, level: int) -> int:
        return self.joined.item(self.shares(self.indicator(observation[None])).argmax())

    def recognises(self, observations: Array, levels: Array) -> Array:
        bits = self.indicator(observations)
        return (self.shares(bits).argmax(1) > 0) | ~(bits & ~self.nuisance).any(1)

    def watch(self, observations: Array, levels: Array) -> Array:
        clusters = self.absorb(self.indicator(observations))
        return self.joined[clusters]

    def absorb(self, bits: Array) -> Array:
        """The cluster of each row. One that shows no marker starts one, of the features that are new."""
        clusters = self.shares(bits).argmax(1)
        self.nuisance = self.nuisance | bits[clusters > 0].any(0)
        for row in np.flatnonzero(clusters == 0):
            new = bits[row] & ~self.nuisance
            if not clusters[row] and new.any() and len(self.weights) < MOST_MARKERS:
                self.weights = np.vstack([self.weights, new / np.float32(new.sum())])
                self.joined = np.append(self.joined, self.n_states)
                clusters[(clusters == 0) & (bits @ self.weights[-1] > SHOWN)] = len(self.weights)
        return clusters
