"""A fitted decoder: the nearest cluster's mean, in the metric of the noise, and that cluster's state."""

import numpy as np

from bmdp_agents.decoders.auto.arrays import group_means, squared_norms
from bmdp_agents.decoders.auto.clusters import are_strays, handicaps, leaders
from bmdp_agents.decoders.auto.search import Fit
from bmdp_agents.decoders.auto.space import LINGERING, SURPRISE
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

MOST_STATES = 16_384
CHUNK_ENTRIES = 2**20  # large batches go through in pieces, which bounds temporary arrays


@saved(
    "auto-model", "view whitener offsets means worth joined eager dimension limit lingers _weights _biases"
)
class Model:
    """Decodes with one matrix product. If it is `eager`, `watch` adds a state at its first observation."""

    def __init__(self, fit: Fit, rows_seen: int = 0) -> None:
        view, space = fit.sample.view, fit.space
        self.view, self.whitener, self.offsets = view, space.whitener, space.offsets
        clusters = fit.sample.without_copies(fit.clusters)
        self.means, self.worth = group_means(space.rows, clusters), space.worth(clusters)
        self.joined, self.eager = fit.joined, fit.eager
        # No later round undoes a false birth in `watch`, and about as many rows will pass as have so far.
        surprise = 1.5 * SURPRISE + np.log(max(1, rows_seen / len(clusters)))
        self.dimension, self.limit = space.dimension, float(space.limit(surprise))
        self.lingers = space.persistence > LINGERING
        self._compile()

    @property
    def n_states(self) -> int:
        return int(self.joined.max()) + 1

    def _compile(self) -> None:
        self._weights = self.whitener.pull_back(self.means)
        costs = squared_norms(self.means) + handicaps(self.worth, self.dimension)
        self._biases = -costs / 2 - self.offsets @ self.means.T

    def clusters(self, observations: Array, levels: Array) -> Array:
        """The nearest cluster [n] of observations [n, features]."""
        step = max(1, CHUNK_ENTRIES // max(observations.shape[1], len(self.means)))
        parts = [slice(start, start + step) for start in range(0, max(len(levels), 1), step)]
        return np.concatenate([self._nearest(self.view(observations[part]), levels[part]) for part in parts])

    def _nearest(self, rows: Array, levels: Array) -> Array:
        return (rows @ self._weights.T + self._biases.take(levels, 0, mode="clip")).argmax(1)

    def predict(self, observations: Array, levels: Array) -> Array:
        return self.joined[self.clusters(observations, levels)]

    def predict_one(self, observation: Array, level: int) -> int:
        scores = self._weights.dot(self.view.one(observation))
        scores += self._biases[level if level < len(self._biases) else -1]
        return self.joined.item(scores.argmax())

    def recognises(self, observations: Array, levels: Array) -> Array:
        clusters, _, distances = self._place(observations, levels)
        return ~are_strays(distances, self.worth[clusters], self.dimension, self.limit)

    def watch(self, observations: Array, levels: Array) -> Array:
        if not self.eager or len(self.means) >= MOST_STATES:
            return self.predict(observations, levels)
        clusters, rows, distances = self._place(observations, levels)
        if distances.max() > self.limit:
            # A nuisance that the fit has not met moves a whole trajectory, and is no new state.
            limit = self.limit + 3 * self.lingers * max(0.0, float(distances.min()) - self.dimension)
            strays = are_strays(distances, self.worth[clusters], self.dimension, limit)
            if strays.any():
                born = leaders(rows[strays], self.dimension, limit)
                clusters[strays] = len(self.means) + born
                self.means = np.vstack([self.means, group_means(rows[strays], born)])
                self.worth = np.append(self.worth, np.ones(born.max() + 1))
                self.joined = np.append(self.joined, self.n_states + np.arange(born.max() + 1))
                self._compile()
        return self.joined[clusters]

    def _place(self, observations: Array, levels: Array) -> tuple[Array, Array, Array]:
        """Each observation's nearest cluster, its whitened row, and the squared distance between them."""
        rows = self.view(observations)
        clusters = self._nearest(rows, levels)
        rows = self.whitener.apply(rows) - self.offsets.take(levels, 0, mode="clip")
        return clusters, rows, squared_norms(rows - self.means[clusters])
