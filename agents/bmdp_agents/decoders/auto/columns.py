"""Columns that cannot tell states apart, since they are constant or show only the level."""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.decoders.auto.arrays import group_means, group_sizes
from bmdp_agents.experience.columns import CACHED_ENTRIES, blocks
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

INDICATED = 0.7  # of a column's variance, and of the levels


@saved("fixed-columns")
@dataclass(frozen=True)
class FixedColumns:
    """Columns that have so far had one value at each level."""

    columns: Array
    values: Array  # [levels, columns]

    @classmethod
    def of(cls, rows: Array, levels: Array, constants: bool = True) -> "FixedColumns":
        """Without `constants`, only those that differ between levels. None is fixed unless some are not."""
        examples = np.zeros(levels.max() + 1, np.int64)
        examples[levels] = np.arange(len(levels))
        fixed = np.full(rows.shape[1], constants)
        for example in examples[1:] if not constants else ():
            fixed |= rows[example] != rows[examples[0]]
        varying = np.zeros_like(fixed)
        for block in blocks(rows, entries=CACHED_ENTRIES):
            if not (fixed & ~varying).any():
                break
            varying |= (rows[block] != rows[examples[levels[block]]]).any(0)
        columns = np.flatnonzero(fixed & ~varying & varying.any())
        return cls(columns, rows[np.ix_(examples, columns)])

    def differ(self, rows: Array, levels: Array) -> Array:
        """Which rows [n] have other values there."""
        return (rows.take(self.columns, 1) != self.values.take(levels, 0, mode="clip")).any(1)

    def are_new(self, rows: Array) -> Array:
        """Which rows [n] have other values in a column that is the same at all levels."""
        constant = (self.values == self.values[0]).all(0)
        return (rows.take(self.columns[constant], 1) != self.values[0, constant]).any(1)


def level_indicators(rows: Array, levels: Array) -> Array:
    """Which columns are a one-hot of the level, even if it is noisy or its scale drifts."""
    sizes, marks = group_sizes(levels), np.zeros(rows.shape[1], bool)
    if 2 < len(sizes) < rows.shape[1] / INDICATED and sizes.min() > 1:
        rows = np.subtract(rows, rows[0], dtype=float)
        explained = (group_means(rows, levels) - rows.mean(0)) ** 2 / (rows.var(0) + 1e-30)
        marks = (explained * (sizes / (len(rows) - sizes))[:, None] > INDICATED).any(0)
    return marks & (INDICATED * len(sizes) <= marks.sum() < len(marks))
