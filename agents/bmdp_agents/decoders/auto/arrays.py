"""Array routines that the parts of the default decoder share."""

import numpy as np
from scipy import sparse
from xxhash import xxh3_64_intdigest

from bmdp_agents.protocols import NONE, Array

LARGEST_TABLE = 2**20
DENSE_GROUPS = 16  # up to here, a dense product sums groups faster than a sparse one


def compact(labels: Array) -> Array:
    """The same partition, with labels from 0 and none unused. NONE stays."""
    used = np.zeros(labels.max(initial=0) + 2, bool)
    used[labels] = True
    places = used.cumsum() - 1
    places[NONE] = NONE
    return places[labels]


def combine(*parts: Array) -> Array:
    """One compact integer for each distinct tuple; NONE where any part is."""
    keys, lowest = parts[0].astype(np.int64), parts[0]
    for part in parts[1:]:
        keys *= int(part.max(initial=0)) + 1
        keys += part
        lowest = np.minimum(lowest, part)
    keys[lowest < 0] = NONE
    size = int(keys.max(initial=0)) + 2
    if size > LARGEST_TABLE:
        keys = np.where(lowest < 0, NONE, np.unique(keys, return_inverse=True)[1])
    elif size > 2 * len(keys):  # any one row of a tuple can stand for it, which needs no sorting
        examples = np.empty(size, np.int64)
        examples[keys] = np.arange(len(keys))
        examples[NONE] = NONE
        keys = examples[keys]
    return compact(keys)


def group_sums(rows: Array, groups: Array, weights: Array | None = None, size: int = 1) -> Array:
    """The sum [groups, d] of each group's rows [n, d]. Rows of the group NONE are left out."""
    n_groups, members = max(size, int(groups.max()) + 1), groups != NONE
    weights = (members if weights is None else members * weights).astype(rows.dtype)
    if n_groups <= DENSE_GROUPS:
        return ((groups == np.arange(n_groups)[:, None]) * weights) @ rows
    entries = weights, np.maximum(groups, 0), np.arange(len(rows) + 1)
    return sparse.csc_array(entries, shape=(n_groups, len(rows))) @ rows


def group_sizes(groups: Array) -> Array:
    return np.bincount(groups + 1, minlength=2)[1:]


def group_means(rows: Array, groups: Array) -> Array:
    """Each group's mean row, or 0 if it has none."""
    return group_sums(rows, groups) / np.maximum(group_sizes(groups), 1).astype(rows.dtype)[:, None]


def group_argmax(values: Array, groups: Array) -> Array:
    """The row with the largest value in each group. Groups must be compact."""
    return np.lexsort((values, groups))[np.cumsum(group_sizes(groups)) - 1]


def majority(values: Array, groups: Array) -> Array:
    """The commonest value in each group. Groups must be compact."""
    pairs = combine(groups, values + 1)
    examples = np.empty(pairs.max() + 1, np.int64)
    examples[pairs] = np.arange(len(pairs))
    return values[examples[group_argmax(group_sizes(pairs), groups[examples])]]


def quantiles(values: Array, shares: list[float]) -> Array:
    """What `np.quantile` gives, in a tenth of its time on short arrays."""
    return np.interp(np.multiply(shares, len(values) - 1), np.arange(len(values)), np.sort(values))


def squared_norms(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


def squared_distances(rows: Array, others: Array) -> Array:
    distances = rows @ (-2 * others.T)
    distances += squared_norms(rows)[:, None]
    distances += squared_norms(others)
    return np.maximum(distances, 0, out=distances)


def fingerprints(rows: Array) -> Array:
    """A 64-bit hash of each row, which equal rows of one type share."""
    rows = np.ascontiguousarray(rows + 0 if rows.dtype.kind == "f" else rows)  # adding 0 turns −0 into 0
    return np.fromiter(map(xxh3_64_intdigest, rows), np.uint64, len(rows))


def canonical(labels: Array) -> Array:
    """The same partition, with labels in the order of their first rows."""
    _, firsts, kinds = np.unique(labels, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[kinds]


def agreement(labels: Array, others: Array) -> float:
    """The share of rows that two compact partitions put together, in the direction where it is lower."""
    both = majority(others, labels)[labels] == others, majority(labels, others)[others] == labels
    return float(min(both[0].mean(), both[1].mean()))
