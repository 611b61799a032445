"""The sample's rows in one view, with what stays fixed while their clusters change."""

from functools import cached_property

import numpy as np

from bmdp_agents.decoders.auto.arrays import compact, group_means
from bmdp_agents.decoders.auto.data import Data
from bmdp_agents.decoders.auto.features import View
from bmdp_agents.decoders.auto.noise import LEAST_VARIANCE
from bmdp_agents.experience.subsets import ranks_within
from bmdp_agents.protocols import NONE, Array

LEVEL_ROWS = 40  # of each level, for its offset; the error of a mean of fewer would pass for a new state


class Sample:
    """The features `rows` [n, d] that `view`, named `origin`, gives the sample."""

    def __init__(self, origin: str, data: Data, view: View, rows: Array | None = None) -> None:
        self.origin, self.data, self.view = origin, data, view
        self.steps, self.originals = data.steps, data.originals
        self.is_original = self.originals == np.arange(len(self.originals))
        self.rows = data.mapped(view) if rows is None else rows

    @cached_property
    def floors(self) -> Array:
        """[d] the least sum of squares of each column: one more step of its own resolution."""
        jumps = np.abs(np.diff(self.rows, axis=0, prepend=self.rows[-1:]))
        resolution = np.min(jumps, axis=0, where=jumps > 0, initial=np.inf)
        floors = np.where(np.isfinite(resolution), resolution**2, 1.0)
        return (floors + LEAST_VARIANCE * len(self.rows) * self.rows.var(0)).astype(np.float32)

    @cached_property
    def level_means(self) -> Array | None:
        """[levels, d] from more rows than the sample has, if it has few of each level."""
        levels = self.data.experience.levels
        if len(self.rows) >= min(len(levels), LEVEL_ROWS * (levels.max() + 1) / 2):
            return None
        chosen = np.flatnonzero(ranks_within(levels, np.arange(len(levels))) < LEVEL_ROWS)
        return group_means(self.data.mapped(self.view, chosen), levels[chosen])

    def even_scales(self, clusters: Array) -> Array:
        """[d] scales by which no column is louder within the clusters than the typical one."""
        scales = (self.rows - group_means(self.rows, clusters)[clusters]).std(0)
        return np.maximum(scales, np.median(scales) or 1)  # a column that seldom varies is not made louder

    def evened(self, clusters: Array) -> Array:
        return self.rows / self.even_scales(clusters)

    def without_copies(self, clusters: Array) -> Array:
        return compact(np.where(self.is_original, clusters, NONE))
