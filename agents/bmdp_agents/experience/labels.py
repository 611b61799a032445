"""Keeps labels stable when a refit permutes them."""

import numpy as np

from bmdp_agents.protocols import NONE, Array


def match_labels(old: Array, new: Array) -> Array:
    """A table from each new label to a stable one, given both labels of the same rows.

    The pairs that share most rows are matched first. New labels left over take the smallest free values.
    Rows whose old or new label is NONE are ignored.
    """
    old, new = np.asarray(old, np.int64), np.asarray(new, np.int64)
    table = np.full(new.max(initial=NONE) + 1, NONE)
    both = (old != NONE) & (new != NONE)
    width = old.max(initial=0) + 1
    pairs, shared = np.unique(new[both] * width + old[both], return_counts=True)
    taken: set[int] = set()
    for pair in pairs[np.argsort(-shared, kind="stable")].tolist():
        label, stable = divmod(pair, int(width))
        if table[label] == NONE and stable not in taken:
            table[label] = stable
            taken.add(stable)
    return fill_table(table, len(table))


def fill_table(table: Array, size: int) -> Array:
    """`table` lengthened to `size`, with the smallest unused values wherever it had none."""
    filled = np.full(max(size, len(table)), NONE)
    filled[: len(table)] = table
    missing = filled == NONE
    filled[missing] = np.setdiff1d(np.arange(len(filled)), filled)[: missing.sum()]
    return filled
