"""The features that clustering sees: observations made narrow enough, with wild values mended."""

from dataclasses import dataclass, replace

import numpy as np

from bmdp_agents.decoders.auto.arrays import group_sizes, squared_distances, squared_norms
from bmdp_agents.decoders.auto.columns import FixedColumns, level_indicators
from bmdp_agents.decoders.auto.data import Data
from bmdp_agents.decoders.auto.pictures import MOST_FEATURES, Picture
from bmdp_agents.decoders.mixtures import Mixture
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

WILD = 30.0  # a value this many times farther from the median than whole rows are is no measurement
LARGEST_SPREAD = 1e16  # sums of float32 squares overflow beyond
MOST_CODES = 8
LEAST_TELLING = 32


@saved("view")
@dataclass(frozen=True)
class View:
    """Reads a picture, keeps some columns, centres them, and perhaps lifts them to other features."""

    picture: Picture | None
    columns: Array
    centre: Array  # in the observations' own precision
    fixed: FixedColumns | None = None  # those left out because they have never varied
    reach: float = np.inf  # a centred value beyond this is replaced by 0
    codes: tuple[Array, Array] | None = None  # places among the columns, and a value whose indicator is added
    kernel: tuple[Array, Array] | None = None  # landmarks [m, features], and the width along each feature
    mixture: Mixture | None = None  # for the one-hot of its component

    def __call__(self, observations: Array) -> Array:
        """Float32 features [n, k] of observations [n, d]."""
        return self.features(self.read(observations))

    def read(self, observations: Array) -> Array:
        return self.picture(observations) if self.picture else observations

    def features(self, read: Array) -> Array:
        rows = read.take(self.columns, 1).astype(self.centre.dtype, copy=False) - self.centre
        rows = np.where(np.abs(rows) > self.reach, 0, rows).astype(np.float32, copy=False)
        if self.mixture:
            return np.eye(self.mixture.n_components, dtype=np.float32)[
                self.mixture.predict(rows + self.centre)
            ]
        if self.codes:
            rows = np.hstack([rows, rows[:, self.codes[0]] == self.codes[1]])
        return np.exp(-squared_distances(rows / self.kernel[1], self.kernel[0])) if self.kernel else rows

    def one(self, observation: Array) -> Array:
        """The features of one observation, by a short way where there is one."""
        if (
            not (self.picture or self.codes or self.kernel or self.mixture)
            and self.centre.dtype == np.float32
        ):
            row = observation.take(self.columns) - self.centre
            if row.dot(row) < self.reach**2:
                return row
        return self(observation[None])[0]

    def with_codes(self, rows: Array) -> "View":
        """With indicators for the few-valued columns of these features. Sums of pixels are no names."""
        return self if self.picture else replace(self, codes=_codes(rows[:: 1 + len(rows) // 500]))

    def keeping(self, places: Array) -> "View":
        return replace(self, columns=self.columns[places], centre=self.centre[places], codes=None)


def plain_view(data: Data, picture: Picture | None) -> tuple[View, Array]:
    """The view that keeps the columns which vary and mends wild values, and the sample's features in it."""
    levels = data.steps.levels
    if picture:
        read = data.mapped(picture)
        fixed = FixedColumns.of(read, levels)
    else:
        read = data.experience.observations[data.steps.rows]
        fixed = FixedColumns.of(data.experience.observations, data.experience.levels)
    columns = np.delete(np.arange(read.shape[1]), fixed.columns)
    columns = columns[~level_indicators(read.take(columns, 1), levels)]
    some = np.sort(read[:: 1 + len(read) // 200].take(columns, 1), axis=0)
    kind = np.int64 if some.dtype.kind in "iu" and some.itemsize > 2 else np.promote_types(some.dtype, "f")
    view = View(picture, columns, some[len(some) // 2].astype(kind), fixed)
    radii = np.sqrt(squared_norms((read.take(columns, 1).astype(kind) - view.centre).astype(float)))
    order, sizes = np.lexsort((radii, levels)), group_sizes(levels)
    by_level = radii[order[(np.cumsum(sizes) - sizes // 2 - 1)[sizes > 2]]]
    radius = max(np.sort(radii)[int(0.9 * (len(radii) - 1))], by_level.max(initial=0))
    if radius > LARGEST_SPREAD and some.dtype.kind == "f":
        raise ValueError(
            f"Observations differ by about {radius:.0e}, and the limit is {LARGEST_SPREAD:.0e}. "
            "Scale them down, for example with features=."
        )
    view = replace(view, reach=float(WILD * radius) or np.inf)
    if len(columns) > 2 * MOST_FEATURES:
        view = view.keeping(_widest_columns(view.features(read)))
    view = view.with_codes(rows := view.features(read))
    return view, view.features(read) if view.codes else rows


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


def _widest_columns(rows: Array) -> Array:
    """The columns whose range is widest, for their spread. In very wide rows, the rest drown them."""
    ordered = np.sort(rows, axis=0)
    ranges, spreads = ordered[-1] - ordered[0], ordered[len(rows) * 3 // 4] - ordered[len(rows) // 4]
    scores = ranges / (spreads + np.median(spreads) + 1e-9 * ranges.max() + 1e-30) * ranges
    count = np.clip(np.count_nonzero(scores > 3 * np.median(scores)), LEAST_TELLING, MOST_FEATURES)
    return np.sort(np.argsort(-scores, kind="stable")[:count])
