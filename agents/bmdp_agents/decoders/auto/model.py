"""A fitted decoder: the nearest cluster's mean, in the metric of the noise, and that cluster's state."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmdp_agents.decoders.auto.arrays import group_means, squared_norms
from bmdp_agents.decoders.auto.clusters import are_outliers, leaders, penalties
from bmdp_agents.decoders.auto.features import View
from bmdp_agents.decoders.auto.fit import MOST_STATES
from bmdp_agents.decoders.auto.noise import Whitener
from bmdp_agents.decoders.auto.space import peak_energy
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

BATCH = 512  # rows; enough to make the product efficient, and few enough to bound its memory
TIE = 1e-12  # of the largest score; far above rounding, so that a row gets one label in any batch


@saved("nearest-mean-model")
@dataclass
class NearestMean:
    """Decodes with one matrix product.

    Attributes:
        rule: by which its clusters were refined.
        offsets: [levels or 1, d] what each level adds to the whitened features.
        means: [clusters, d] whitened.
        sizes: [clusters] how many independent rows each mean is of.
        dimension: the mean squared distance of a row from its state's mean.
        limits: the squared distances beyond which a row is not recognised, and starts a state.
        persists: whether the noise of one episode's rows is alike.
        peak_limit: the peak energy beyond which a row is as if infinitely far from a mean.
    """

    origin: str
    rule: str
    view: View
    whitener: Whitener
    offsets: Array
    means: Array
    sizes: Array
    joined: Array
    adds_states: bool
    dimension: int
    limits: tuple[float, float]
    persists: bool = False
    peak_limit: float = np.inf

    _unsaved = ("_linear",)

    @cached_property
    def _linear(self) -> tuple[Array, Array]:
        """Weights [d, clusters] and biases [levels, clusters]."""
        means = self.means.astype(float)
        costs = squared_norms(means) + penalties(self.sizes, self.dimension)
        costs += TIE * (1 + np.abs(costs).max()) * np.arange(len(costs))
        return self.whitener.pull_back(means).T, -costs / 2 - self.offsets @ means.T

    @property
    def is_full(self) -> bool:
        return len(self.means) >= MOST_STATES

    def _nearest(self, rows: Array, levels: Array) -> Array:
        weights, biases = self._linear
        return (rows @ weights + biases.take(levels, 0, mode="clip")).argmax(1)

    def clusters(self, observations: Array, levels: Array) -> Array:
        parts = [slice(start, start + BATCH) for start in range(0, max(len(levels), 1), BATCH)]
        return np.concatenate([self._nearest(self.view(observations[part]), levels[part]) for part in parts])

    def predict(self, observations: Array, levels: Array) -> Array:
        return self.joined[self.clusters(observations, levels)]

    def predict_one(self, observation: Array, level: int) -> int:
        weights, biases = self._linear
        scores = self.view.one(observation).dot(weights)
        scores += biases[level if level < len(biases) else -1]
        return self.joined.item(scores.argmax())

    def recognises(self, observations: Array, levels: Array) -> Array:
        clusters, _, distances = self._place(observations, levels)
        known, fixed = ~are_outliers(distances, self.sizes[clusters], self.limits[0]), self.view.fixed
        return known & ~fixed.are_new(self.view.read(observations)) if fixed else known

    def overlooks(self, observations: Array, levels: Array) -> bool:
        fixed = self.view.fixed
        return bool(fixed and len(fixed.columns) and fixed.differ(self.view.read(observations), levels).any())

    def watch(self, observations: Array, levels: Array) -> Array:
        if not self.adds_states or self.is_full:
            return self.predict(observations, levels)
        (clusters, rows, distances), limit = self._place(observations, levels), self.limits[1]
        if distances.max() > limit:
            # A nuisance that the fit has not met moves a whole trajectory, and is no new state.
            limit += 3 * max(0.0, float(distances.min()) - self.dimension) if self.persists else 0
            if (outliers := are_outliers(distances, self.sizes[clusters], limit)).any():
                born = leaders(rows[outliers], limit)
                clusters[outliers] = len(self.means) + born
                self.means = np.vstack([self.means, group_means(rows[outliers], born)])
                self.sizes = np.append(self.sizes, np.ones(born.max() + 1))
                self.joined = np.append(self.joined, self.joined.max() + 1 + np.arange(born.max() + 1))
                del self._linear
        return self.joined[clusters]

    def _place(self, observations: Array, levels: Array) -> tuple[Array, Array, Array]:
        """Each observation's nearest cluster, its whitened row, and the squared distance between them."""
        rows = self.view(observations)
        clusters = self._nearest(rows, levels)
        rows = self.whitener.apply(rows) - self.offsets.take(levels, 0, mode="clip")
        distances = squared_norms(differences := rows - self.means[clusters])
        if self.peak_limit < np.inf:
            distances[peak_energy(differences, 1 + 1 / self.sizes[clusters]) > self.peak_limit] = np.inf
        return clusters, rows, distances
