"""The features that clustering sees: observations made narrow enough, with wild values mended."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bmdp_agents.decoders.auto.arrays import (
    distinct_rows,
    group_means,
    group_sizes,
    squared_distances,
    squared_norms,
)
from bmdp_agents.decoders.auto.pictures import frames_of, pooler
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.decoders.mixtures import Mixture, choose_family, fit_mixture
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

MOST_FEATURES = 768  # a fit costs their cube
WILD = 30.0  # a value this many times farther from the median than whole rows are is no measurement
LARGEST_SPREAD = 1e16  # sums of float32 squares overflow beyond
MOST_CODES = 8
LEAST_TELLING = 32
MOST_KEPT = 0.85  # of the columns; leaving out fewer is not worth a fit
LANDMARKS = 300
KERNEL_WIDTH = 1.5  # of the median squared distance
INDICATED = 0.7  # of a column's variance, and of the levels
BLOCK_ROWS = 512  # most columns vary within the first block


@saved("auto-view")
@dataclass(frozen=True)
class View:
    """Pools a picture, keeps some columns, centres them, and perhaps lifts them to other features."""

    shape: tuple[int, ...] | None  # of a picture, for rows that are pooled
    block: int  # the side of the squares that are pooled
    columns: Array
    centre: Array
    reach: float  # a centred value beyond this is replaced by 0
    landmarks: Array | None = None  # [m, columns], for a Gaussian kernel
    scales: Array | None = None  # [columns] the kernel's width along each
    codes: tuple[Array, Array] | None = None  # places among the columns, and a value whose indicator is added
    mixture: Mixture | None = None  # for the one-hot of its component
    is_brisk: bool = False  # whether lingering columns were left out

    _unsaved = ("_poolers",)

    @cached_property
    def _poolers(self) -> list[Array]:
        assert self.shape is not None
        return [pooler(side, self.block) for side in frames_of(np.zeros(self.shape), self.shape).shape[1:3]]

    def pooled(self, observations: Array) -> Array:
        """Float32 rows [n, d], before any column is left out."""
        if self.shape is None:
            return observations.astype(np.float32, copy=False)
        frames, (down, across) = frames_of(observations, self.shape), self._poolers
        _, height, width, channels = frames.shape
        strips = down @ frames.reshape(-1, height, width * channels).astype(np.float32)
        return (across @ strips.reshape(-1, width, channels)).reshape(len(observations), -1)

    def __call__(self, observations: Array) -> Array:
        """Float32 features [n, k] of observations [n, d]."""
        if self.mixture is not None:
            return np.eye(self.mixture.n_components, dtype=np.float32)[self.components(observations)]
        rows = self._mended(observations)
        if self.codes is not None:
            rows = np.hstack([rows, rows[:, self.codes[0]] == self.codes[1]])
        if self.landmarks is None:
            return rows
        return np.exp(-squared_distances(rows / self.scales, self.landmarks))

    def one(self, observation: Array) -> Array:
        """The features of one observation, by a short way where there is one."""
        if self.shape is None and self.codes is None and self.is_plain:
            row = observation.take(self.columns) - self.centre
            if row.dot(row) < self.reach**2:
                return row
        return self(observation[None])[0]

    def components(self, observations: Array) -> Array:
        assert self.mixture is not None
        return self.mixture.predict(self._mended(observations) + self.centre)

    def _mended(self, observations: Array) -> Array:
        rows = observations if self.shape is None else self.pooled(observations)
        rows = rows.take(self.columns, 1) - self.centre
        rows[np.abs(rows) > self.reach] = 0
        return rows.astype(np.float32, copy=False)

    @property
    def is_plain(self) -> bool:
        return self.landmarks is None and self.mixture is None


def varying_columns(observations: Array, levels: Array) -> tuple[Array, tuple[Array, Array] | None]:
    """The columns that vary within a level. The others show at most the level, which is known anyway.

    Returns:
        Those columns, and, if there are others, the others with their values [levels, others].
    """
    examples = np.zeros(levels.max() + 1, np.int64)
    examples[levels] = np.arange(len(levels))
    everything = fixed = np.arange(observations.shape[1])
    values = observations[examples]
    for start in range(0, len(levels), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        fixed = fixed[(observations[block].take(fixed, 1) == values.take(fixed, 1)[levels[block]]).all(0)]
        if not len(fixed):
            break
    if len(fixed) in (0, len(everything)):
        return everything, None
    return np.setdiff1d(everything, fixed), (fixed, values[:, fixed])


def plain_view(observations: Array, levels: Array, shape: tuple[int, ...] | None, columns: Array) -> View:
    """Pools a large picture, or else keeps these columns."""
    block = _block(shape)
    view = View(shape if block > 1 else None, block, columns, np.zeros(0), np.inf)
    rows = observations
    if view.shape is not None:
        rows = view.pooled(observations)
        columns = varying_columns(rows, levels)[0]
    columns = columns[~level_indicators(rows.take(columns, 1), levels)]
    rows = rows.take(columns, 1)
    centre = np.median(rows[:: 1 + len(rows) // 200], axis=0).astype(np.promote_types(rows.dtype, np.float32))
    radii = np.sqrt(squared_norms((rows - centre).astype(float)))
    if (typical := np.median(radii)) > LARGEST_SPREAD:
        raise ValueError(
            f"Observations differ by about {typical:.0e}, and the limit is {LARGEST_SPREAD:.0e}. "
            "Scale them down, for example with features=."
        )
    order, sizes = np.lexsort((radii, levels)), group_sizes(levels)
    by_level = radii[order[(np.cumsum(sizes) - sizes // 2 - 1)[sizes > 2]]]
    radius = max(np.quantile(radii, 0.9, method="lower"), by_level.max(initial=0))
    view = replace(view, columns=columns, centre=centre, reach=float(WILD * radius) or np.inf)
    if len(columns) > 2 * MOST_FEATURES:
        return _screened(view, view(observations))
    return view if view.shape else replace(view, codes=_codes(view(observations[:: 1 + len(rows) // 500])))


def _codes(rows: Array) -> tuple[Array, Array] | None:
    """The inner values of columns that take only a few. These may be names, and have no order."""
    ordered = np.sort(rows, axis=0)
    firsts = ordered[1:] > ordered[:-1]
    n_values = 1 + firsts.sum(0)
    places, ranks = np.nonzero(
        (firsts & (n_values > 2) & (n_values <= MOST_CODES) & (ordered[1:] < ordered[-1])).T
    )
    few = 0 < len(places) <= MOST_FEATURES - rows.shape[1] and len(rows) > 5 * MOST_CODES
    return (places, ordered[ranks + 1, places]) if few else None


def _screened(view: View, rows: Array) -> View:
    """Keeps the columns whose range is widest, for their spread. In very wide rows, the rest drown them."""
    ordered = np.sort(rows, axis=0)
    ranges, spreads = ordered[-1] - ordered[0], ordered[len(rows) * 3 // 4] - ordered[len(rows) // 4]
    scores = ranges / (spreads + np.median(spreads) + 1e-9 * ranges.max()) * ranges
    count = np.clip(np.count_nonzero(scores > 3 * np.median(scores)), LEAST_TELLING, MOST_FEATURES)
    kept = np.sort(np.argsort(-scores, kind="stable")[:count])
    return replace(view, columns=view.columns[kept], centre=view.centre[kept])


def brisk_view(view: View, rows: Array, steps: Steps, labels: Array) -> View | None:
    """Without the columns that linger and that the labels do not explain, if there are many such.

    A slow nuisance takes many episodes to show all its directions, but only a few to show its columns.
    """
    rows = rows[:, : len(view.columns)]
    variances = rows.var(0)
    changes = ((rows[steps.taken] - rows[steps.after[steps.taken]]) ** 2).sum(0) / max(len(steps.taken), 1)
    unexplained = (rows - group_means(rows, labels)[labels]).var(0) > variances / 2
    kept = ~((changes < variances) & unexplained)  # that is, a correlation over 1/2 between steps
    if not kept.any() or kept.mean() > MOST_KEPT or not len(steps.taken):
        return None
    view = replace(view, columns=view.columns[kept], centre=view.centre[kept], codes=None, is_brisk=True)
    return view if view.shape else replace(view, codes=_codes(rows[:: 1 + len(rows) // 500, kept]))


def quieting_scales(rows: Array, labels: Array) -> Array:
    scales = (rows - group_means(rows, labels)[labels]).std(0)
    return np.maximum(scales, np.median(scales) or 1)  # a column that seldom varies is not made louder


def kernel_view(view: View, rows: Array, labels: Array, rng: np.random.Generator) -> View:
    """Closeness to some of the rows, in which states that are curved or have many looks are linear."""
    scales = quieting_scales(rows, labels)
    distinct = np.unique(distinct_rows(rows), return_index=True)[1]
    rarity = 1 / np.sqrt(group_sizes(labels[distinct])[labels[distinct]])
    chosen = rng.choice(distinct, min(LANDMARKS, len(distinct) // 2 + 1), False, rarity / rarity.sum())
    landmarks = rows[chosen] / scales
    width = np.sqrt(np.median(squared_distances(landmarks, landmarks)) * KERNEL_WIDTH) or 1
    return replace(view, landmarks=landmarks / width, scales=scales * width)


def lie_in_subspaces(rows: Array, rng: np.random.Generator) -> bool:
    return choose_family(rows / (rows.std(0) + 1e-30), rng) == "subspace"


def subspace_view(view: View, rows: Array, labels: Array | None, rng: np.random.Generator) -> View:
    """The subspace that each row lies in. States that are subspaces all have the same mean."""
    rows = rows[:, : len(view.columns)] + view.centre
    return replace(view, mixture=fit_mixture("subspace", rows, rng, labels))


def level_indicators(rows: Array, levels: Array) -> Array:
    """Which columns are a one-hot of the level, even if it is noisy or its scale drifts."""
    sizes, rows = group_sizes(levels), np.subtract(rows, rows[0], dtype=float)
    marks = np.zeros(rows.shape[1], bool)
    if len(sizes) > 2 and sizes.min() > 1:
        explained = (group_means(rows, levels) - rows.mean(0)) ** 2 / (rows.var(0) + 1e-30)
        marks = (explained * (sizes / (len(rows) - sizes))[:, None] > INDICATED).any(0)
    return marks & (INDICATED * len(sizes) <= marks.sum() < len(marks))


def _block(shape: tuple[int, ...] | None) -> int:
    """The side of the squares over which a picture must be averaged; 1 if the rows are narrow enough."""
    if shape is None or np.prod(shape) <= 1.1 * MOST_FEATURES:
        return 1
    _, height, width, channels = frames_of(np.zeros(shape), shape).shape
    block = 1
    while -(-height // block) * -(-width // block) * channels > MOST_FEATURES and block < max(shape):
        block += 1
    return block
