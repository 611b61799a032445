"""The fitted default decoders of format 2, reduced to what predicting needs. See `retired`."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bmdp_agents.decoders.mixtures import Mixture
from bmdp_agents.protocols import Array
from bmdp_agents.saving.migrations.retired import NearestRow, Predictor
from bmdp_agents.schema import saved

# What the decoders were fitted with.
SHOWN = 0.45  # a marker is seen if more than this share of it is on
COVERED = 0.4  # a place has a colour if more than this share of its pixels do
GRID = 32  # the most places along a picture's side
PALETTE, MOST_STEPS = 2**15, 64  # the cells into which colour space is cut, and the most along one channel
REACH = 3  # pixels; the largest shift of the camera that is undone


@saved("retired-clusters")
@dataclass(frozen=True)
class Clusters(Predictor):
    """Pools a picture, centres some columns, perhaps lifts them, and scores each cluster linearly."""

    shape: tuple[int, ...] | None  # of a picture that is pooled
    block: int  # the side of the squares that are pooled
    columns: Array
    centre: Array
    reach: float  # a centred value beyond this is replaced by 0
    codes: tuple[Array, Array] | None  # places among the columns, and a value whose indicator is added
    landmarks: Array | None  # [m, columns], for a Gaussian kernel
    scales: Array | None  # [columns] the kernel's width along each
    mixture: Mixture | None  # for the one-hot of its component
    weights: Array  # [clusters, features]
    biases: Array  # [levels, clusters]; later levels use the last row
    joined: Array  # [clusters] the state of each

    @property
    def n_states(self) -> int:
        return int(self.joined.max()) + 1

    def _labels(self, rows: Array, levels: Array) -> Array:
        scores = self._features(rows) @ self.weights.T + self.biases.take(levels, 0, mode="clip")
        return self.joined[scores.argmax(1)]

    def _features(self, rows: Array) -> Array:
        if self.shape is not None:
            rows = _pooled(_frames(rows, self.shape), self.block)
        rows = rows.take(self.columns, 1) - self.centre
        rows = np.where(np.abs(rows) > self.reach, 0, rows).astype(np.float32)
        if self.mixture is not None:
            return np.eye(self.mixture.n_components, dtype=np.float32)[
                self.mixture.predict(rows + self.centre)
            ]
        if self.codes is not None:
            rows = np.hstack([rows, rows[:, self.codes[0]] == self.codes[1]])
        return rows if self.landmarks is None else np.exp(-_distances(rows / self.scales, self.landmarks))


@saved("retired-columns")
@dataclass(frozen=True)
class SomeColumns(Predictor):
    """A table of distinct observations, looked up by some of their columns."""

    columns: Array
    table: NearestRow

    @property
    def n_states(self) -> int:
        return self.table.n_states

    def _labels(self, rows: Array, levels: Array) -> Array:
        return self.table.predict(rows[:, self.columns].astype(np.float32), levels)


@saved("retired-spots")
@dataclass(frozen=True)
class Spots:
    """Whether each place in a picture is mostly of one colour, once the camera's shaking is undone."""

    shape: tuple[int, ...]
    channels: Array
    low: float  # the colours run from here to `low + span`
    span: float
    matches: Array  # [cells of colour space] whether each is that colour
    grey: Array | None = None  # [height, width] what most frames show, if the camera shakes
    dark: float = 0.0  # what lies beyond its edge

    _unsaved = ("_backdrops",)

    @cached_property
    def _backdrops(self) -> Array:
        assert self.grey is not None
        return _shifted(self.grey[None] - np.float32(self.dark)).reshape(-1, self.grey.size)

    def __call__(self, rows: Array) -> Array:
        steps = min(MOST_STEPS, round(PALETTE ** (1 / len(self.channels))))
        frames = _frames(rows, self.shape)[..., self.channels] - np.float32(self.low)
        colours = (frames * np.float32(steps / self.span)).clip(0, steps - 1).astype(np.int64)
        planes = self.matches[colours @ steps ** np.arange(len(self.channels))[::-1]]
        if self.grey is not None:
            greys = colours.sum(-1).astype(np.float32).clip(self.dark, self.grey.max()) - np.float32(
                self.dark
            )
            shifts = _distances(greys.reshape(len(rows), -1), self._backdrops).argmin(1)
            down, across = np.divmod(shifts, 2 * REACH + 1)
            planes = _shifted(planes)[np.arange(len(rows)), 2 * REACH - down, 2 * REACH - across]
        return _pooled(planes[..., None], math.ceil(max(planes.shape[1:]) / GRID)) > COVERED


@saved("retired-markers")
@dataclass(frozen=True)
class Markers(Predictor):
    """The set of yes-or-no features that is most fully on. Cluster 0 holds the rows that show none."""

    indicator: Spots | float  # a number is the threshold above which a column is on
    weights: Array  # [markers, features]
    joined: Array  # [1 + markers] the state of each

    @property
    def n_states(self) -> int:
        return int(self.joined.max()) + 1

    def _labels(self, rows: Array, levels: Array) -> Array:
        bits = self.indicator(rows) if isinstance(self.indicator, Spots) else rows > self.indicator
        shares = np.full((len(rows), len(self.joined)), SHOWN, np.float32)
        shares[:, 1:] = bits @ self.weights.T - np.arange(len(self.weights)) * 1e-5  # ties go to the earlier
        return self.joined[shares.argmax(1)]


def _frames(rows: Array, shape: tuple[int, ...]) -> Array:
    """[n, height, width, channels], in which the channels are the shortest axis."""
    frames = rows.reshape(-1, *(*shape, 1)[:3])
    return np.moveaxis(frames, 1, 3) if frames.shape[1] < frames.shape[3] else frames


def _pooled(frames: Array, block: int) -> Array:
    """Float32 rows of the means over squares."""
    n, height, width, channels = frames.shape
    members = [np.arange(side) // block == np.arange(-(-side // block))[:, None] for side in (height, width)]
    down, across = ((each / each.sum(1, keepdims=True)).astype(np.float32) for each in members)
    strips = down @ frames.reshape(n, height, width * channels).astype(np.float32)
    return (across @ strips.reshape(-1, width, channels)).reshape(n, -1)


def _shifted(planes: Array) -> Array:
    """[n, shifts, shifts, height, width] views of planes [n, height, width]."""
    padded = np.pad(planes, ((0, 0), (REACH, REACH), (REACH, REACH)))
    return sliding_window_view(padded, planes.shape[1:], axis=(1, 2))


def _distances(rows: Array, others: Array) -> Array:
    norms, other_norms = (np.einsum("ij,ij->i", each, each) for each in (rows, others))
    return np.maximum(rows @ (-2 * others.T) + norms[:, None] + other_norms, 0)
