"""The fitted default decoders of format 1, reduced to what predicting needs.

Each has `n_states` and `predict(rows [n, d], levels [n]) -> labels [n]`. They cannot be fitted.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmdp_agents.decoders.mixtures import Mixture
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

CHUNK_ROWS = 256  # bounds the temporary arrays of a large batch


class Predictor:
    """What the retired decoders share."""

    def predict(self, rows: Array, levels: Array) -> Array:
        """Labels [n] for rows [n, d] at levels [n]."""
        labels = np.zeros(len(rows), np.int64)
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            labels[chunk] = self._labels(rows[chunk], levels[chunk])
        return labels

    def predict_one(self, row: Array, level: int) -> int:
        """The label of one row [d]."""
        return int(self._labels(row[None], np.array([level]))[0])

    def recognises(self, rows: Array, levels: Array) -> Array:
        """All rows [n]: what told a stranger from a member was not kept."""
        return np.ones(len(rows), bool)

    def _labels(self, rows: Array, levels: Array) -> Array:
        raise NotImplementedError


@saved("retired-geometric")
@dataclass(frozen=True)
class NearestMean(Predictor):
    """The nearest state's mean in a learned metric, as one linear score for each state."""

    weights: Array  # [states, d]
    biases: Array  # [levels, states]; later levels use the last row

    @property
    def n_states(self) -> int:
        return len(self.weights)

    def _labels(self, rows: Array, levels: Array) -> Array:
        return (rows @ self.weights.T + self.biases.take(levels, 0, mode="clip")).argmax(1)


@saved("retired-mixture")
@dataclass(frozen=True)
class LikeliestComponent(Predictor):
    """A mixture on some of the columns."""

    columns: Array
    mixture: Mixture

    @property
    def n_states(self) -> int:
        return self.mixture.n_components

    def _labels(self, rows: Array, levels: Array) -> Array:
        return self.mixture.predict(rows[:, self.columns])


@saved("retired-table")
@dataclass(frozen=True)
class NearestRow(Predictor):
    """Each distinct observation is a state, and one that was never seen goes to the nearest."""

    offsets: Array  # [levels, d] taken off first, so that levels share states
    states: Array  # [states, d]; empty if the decoder was never fitted

    _unsaved = ("_index",)

    @property
    def n_states(self) -> int:
        return max(1, len(self.states))

    @cached_property
    def _index(self) -> dict[bytes, int]:
        return {row.tobytes(): label for label, row in enumerate(self.states)}

    def _labels(self, rows: Array, levels: Array) -> Array:
        if not len(self.states):
            return np.zeros(len(rows), np.int64)
        keys = rows - self.offsets.take(levels, 0, mode="clip") + 0.0  # adding 0 turns −0 into 0
        labels = np.array([self._index.get(key.tobytes(), -1) for key in keys])
        for row in np.flatnonzero(labels < 0):
            labels[row] = ((self.states - keys[row]) ** 2).sum(1).argmin()
        return labels


@saved("retired-guided")
@dataclass(frozen=True)
class Classifier(Predictor):
    """Linear in the scaled columns or, with `landmarks`, in a Gaussian kernel of the distances to those."""

    columns: Array  # [c]
    centre: Array  # [c]
    scales: Array  # [c]
    landmarks: Array | None  # [m, c]
    width: float
    weights: Array  # [c or m, states]
    biases: Array  # [states]

    @property
    def n_states(self) -> int:
        return len(self.biases)

    def _labels(self, rows: Array, levels: Array) -> Array:
        features = (rows[:, self.columns] - self.centre) / self.scales
        if self.landmarks is not None:
            norms = (features**2).sum(1, keepdims=True) + (self.landmarks**2).sum(1)
            features = np.exp(np.maximum(norms - 2 * features @ self.landmarks.T, 0) / -self.width)
        return (features @ self.weights + self.biases).argmax(1)
