"""Array routines that the parts of the default decoder share."""

from collections.abc import Callable

import numpy as np

from bmdp_agents.protocols import Array

CHUNK_ENTRIES = 2**18  # large batches go through in pieces, which bounds temporary arrays
EXACT_ROWS = 400
DENSE_GROUPS = 64  # up to here, summing by a matrix product beats sorting


def compact(labels: Array) -> Array:
    """The same partition, with labels from 0 and none unused."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def combine(first: Array, second: Array) -> Array:
    """One compact integer for each distinct pair."""
    keys = first.astype(np.int64) * (int(second.max(initial=0)) + 1) + second
    if len(keys) and keys.max() < 16 * len(keys):
        return compact(keys)
    return np.unique(keys, return_inverse=True)[1]


def group_sums(rows: Array, groups: Array, n_groups: int) -> Array:
    if n_groups <= DENSE_GROUPS:
        return (groups == np.arange(n_groups)[:, None]).astype(rows.dtype) @ rows
    order = np.argsort(groups, kind="stable")
    present, starts = np.unique(groups[order], return_index=True)
    sums = np.zeros((n_groups, rows.shape[1]), rows.dtype)
    sums[present] = np.add.reduceat(rows[order], starts)
    return sums


def group_means(rows: Array, groups: Array, n_groups: int = 0) -> tuple[Array, Array]:
    """Each group's mean row, 0 if it is empty, and its size."""
    sizes = np.bincount(groups, minlength=n_groups)
    return group_sums(rows, groups, len(sizes)) / np.maximum(sizes, 1).astype(rows.dtype)[:, None], sizes


def squared_norms(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)


def squared_distances(rows: Array, others: Array) -> Array:
    distances = rows @ (-2 * others.T)
    distances += squared_norms(rows)[:, None]
    distances += squared_norms(others)
    return np.maximum(distances, 0, out=distances)


def top_directions(rows: Array, count: int, rng: np.random.Generator, passes: int = 2) -> Array:
    """Orthonormal rows [at most count, d] near the leading principal directions of centred rows."""
    if rows.shape[1] <= 2 * count:
        return np.linalg.eigh(rows.T @ rows)[1].T[::-1][:count]
    if passes > 1 and len(rows) <= min(EXACT_ROWS, rows.shape[1] / 4):  # iteration is slow to converge here
        basis, passes = np.linalg.eigh(rows @ rows.T)[1].T[-count:] @ rows, 0
    else:
        basis = rng.standard_normal((count, len(rows))).astype(rows.dtype) @ rows
    for _ in range(passes):
        basis = np.linalg.qr(rows @ basis.T)[0].T @ rows
    strengths, mixes = np.linalg.eigh(basis.astype(float) @ basis.T)
    strong = strengths > 1e-10 * strengths[-1]
    return (mixes[:, strong] / np.sqrt(strengths[strong])).T[::-1].astype(rows.dtype) @ basis


def best_cut(values: Array, even: bool = False) -> Array:
    """Which values lie above the threshold that best parts two bunches of one variance.

    With `even`, the bunches are taken to be of one size, which suits overlapping ones and misses rare ones.
    """
    n, ordered = len(values), np.sort(values).astype(float)
    centred, below = ordered - ordered.mean(), np.arange(1, n)
    between = np.cumsum(centred[:-1]) ** 2 * n / (below * below[::-1])
    costs = np.log(np.maximum(centred @ centred - between, 1e-300)) * n / 2
    if not even:
        entropies = below * np.log(n / below)
        costs += entropies + entropies[::-1]
    return values > ordered[costs.argmin()]


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """The index of each distinct row's first occurrence, and each row's place among those."""
    places: dict[bytes, int] = {}
    inverse = np.array([places.setdefault(row.tobytes(), len(places)) for row in rows])
    return np.unique(inverse, return_index=True)[1], inverse


def in_chunks(decode: Callable[[Array, Array], Array], rows: Array, levels: Array, width: int = 0) -> Array:
    """`decode` over pieces of a batch. `width` is that of its widest temporary array."""
    step = max(64, CHUNK_ENTRIES // max(width, rows.shape[1]))
    if len(rows) <= step:
        return decode(rows, levels)
    return np.concatenate(
        [decode(rows[i : i + step], levels[i : i + step]) for i in range(0, len(rows), step)]
    )
