"""Finds separated groups among rows whose noise has unit variance in every direction.

Two groups stay apart if their means differ by more than the best split of pure noise would, and by enough
to leave a gap. Neither test needs the number of groups.
"""

import numpy as np

from bmdp_agents.decoders.auto.arrays import (
    best_cut,
    compact,
    group_means,
    group_sums,
    squared_distances,
    squared_norms,
    top_directions,
)
from bmdp_agents.protocols import Array

MAX_STATES = 2_048
GAP = 3.8  # in standard deviations; the halves of a uniform spread lie 3.46 apart, and must not pass
MARGIN = 3.0  # nats of evidence beyond the union bound
VARIANT_SHARE = 1 / 8  # of the usual squared separation
SOLID_SIZE = 12  # rows; no run of outliers is this alike
FEW_GROUPS = 16  # with so few, the noise estimate may itself hide a split, so every group is examined


def surprise(statistic: Array, dimensions: int) -> Array:
    """Chernoff's bound on −log P(χ² > statistic)."""
    ratio = np.maximum(statistic / dimensions, 1)
    return dimensions / 2 * (ratio - 1 - np.log(ratio))


def are_apart(distances: Array, sizes: Array, others: Array, dimensions: int) -> Array:
    """Whether groups of these sizes, with means at these squared distances, are different states."""
    total, spread = sizes + others, 1 / sizes + 1 / others
    log_splits = sizes * np.log(total / sizes) + others * np.log(total / others)
    evident = surprise(distances / spread, dimensions) > log_splits + MARGIN
    return evident & (distances - dimensions * spread > GAP**2)


def least_separation(means: Array, sizes: Array) -> float:
    """The squared distance below which groups are variants of one state, however sure the difference is.

    In many dimensions, differences far smaller than both the noise and the usual separation are detectable.
    Among many states, some show such differences by chance.
    """
    dimensions = means.shape[1]
    ceiling = max(dimensions / 2, (len(means) > FEW_GROUPS) * (2 * GAP**2 + 3 * np.log(len(means))))
    if len(means) < 2 or ceiling < GAP**2:
        return 0.0
    means, sizes = means[:: 1 + len(means) // 128], sizes[:: 1 + len(sizes) // 128]
    separations = squared_distances(means, means) - dimensions * (1 / sizes + 1 / sizes[:, None])
    usual = np.quantile(separations[np.triu_indices(len(means), 1)], 0.75)
    return float(min(VARIANT_SHARE * usual, ceiling))


def assign(rows: Array, labels: Array) -> tuple[Array, Array]:
    """Each row's nearest group, and its squared distance from the mean of that group's other rows."""
    means, sizes = group_means(rows, labels)
    every, dimensions = np.arange(len(rows)), rows.shape[1]
    distances = squared_distances(rows, means)
    own, rest = sizes[labels], np.maximum(sizes[labels] - 1, 1)
    distances[every, labels] *= (own / rest) ** 2
    # The error in a small group's mean would otherwise turn its own rows away.
    excess = distances - (dimensions / sizes).astype(rows.dtype)
    excess[every, labels] = np.where(own > 1, distances[every, labels] - dimensions / rest, -np.inf)
    nearest = excess.argmin(1)
    return compact(nearest), distances[every, nearest]


def merge(rows: Array, labels: Array) -> Array:
    """Join neighbouring groups until all are apart, by the common noise and by their own spread."""
    while labels.max() > 0:
        means, sizes = group_means(rows, labels)
        distances = squared_distances(means, means)
        excess = distances - rows.shape[1] / sizes
        np.fill_diagonal(excess, np.inf)
        every, nearest = np.arange(len(sizes)), excess.argmin(1)
        gaps = distances[every, nearest]
        close = ~are_apart(gaps, sizes, sizes[nearest], rows.shape[1])
        separations = gaps - rows.shape[1] * (1 / sizes + 1 / sizes[nearest])
        close |= separations < least_separation(means, sizes)
        if not close.any():
            along = (rows - means[labels]) @ means.T
            along -= along[np.arange(len(rows)), labels][:, None]
            scatter = group_sums(along**2, labels, len(sizes))  # [i, j]: of group i, towards group j
            freedom = np.maximum(sizes + sizes[nearest] - 2, 1)
            spreads = (scatter[every, nearest] + scatter[nearest, every]) / gaps / freedom
            close = separations < GAP**2 * spreads
        if not close.any():
            break
        target, grown = every.copy(), np.zeros(len(sizes), bool)
        for group in every[close][np.argsort(gaps[close])].tolist():
            other = nearest[group]
            if not grown[group] and target[other] == other and (not grown[other] or sizes[group] == 1):
                target[group], grown[other] = other, True
        labels = compact(target)[labels]
    return labels


def split(rows: Array, labels: Array, rng: np.random.Generator) -> Array:
    """Cut in two each group that holds a gap."""
    means, sizes = group_means(rows, labels)
    residuals = rows - means[labels]
    freedom = (sizes - 1) * rows.shape[1]
    loose = np.bincount(labels, squared_norms(residuals)) > freedom + 2 * np.sqrt(2 * freedom)
    labels, fresh, least = labels.copy(), len(sizes), least_separation(means, sizes)
    for group in np.flatnonzero((sizes >= 4) & (loose | (len(sizes) <= FEW_GROUPS))):
        members = np.flatnonzero(labels == group)
        side = _cut(residuals[members], least, rng)
        if side is not None and fresh < MAX_STATES:
            labels[members[side]], fresh = fresh, fresh + 1
    return labels


def _cut(residuals: Array, least: float, rng: np.random.Generator) -> Array | None:
    n, dimensions = residuals.shape
    norms = squared_norms(residuals)
    for direction in *top_directions(residuals, 2, rng)[:1], residuals[norms.argmax()]:
        for _ in range(3):
            side = best_cut(residuals @ direction)
            above = int(side.sum())
            if not above:
                return None
            direction = side.astype(residuals.dtype) @ residuals * (n / above / (n - above))
        distance = float(direction @ direction)
        between = distance * above * (n - above) / n
        within = float(((residuals @ direction) ** 2).sum()) / distance - between
        # The states being parted have inflated the noise estimate, so judge by what the cut leaves.
        variance = max(min(1, (norms.sum() - between) / ((n - 2) * dimensions)), 1e-6)
        variance = min(1, variance + 3 / np.sqrt(n * dimensions))
        sizes = np.array([above, n - above])
        wide = distance > max(GAP**2 * within / (n - 2), least + variance * dimensions * (1 / sizes).sum())
        if wide and are_apart(np.array(distance / variance), sizes[0], sizes[1], dimensions):
            return side
    return None


def seed(rows: Array, labels: Array) -> Array:
    """Reassign rows, then start a group at the farthest one for as long as it stands apart from its own."""
    labels, distances = assign(rows, labels)
    sizes = np.bincount(labels)
    ones, dimensions = np.ones(len(rows)), rows.shape[1]
    rest = np.maximum(sizes[labels] - 1, 1)
    excess = distances - dimensions / rest
    least = dimensions + least_separation(*group_means(rows, labels))
    stray = np.flatnonzero(are_apart(distances, ones, rest, dimensions) & (excess > least))
    norms, fresh = squared_norms(rows), len(sizes)
    while len(stray) and fresh < MAX_STATES:
        leader = stray[excess[stray].argmax()]
        to_leader = norms[stray] + norms[leader] - 2 * (rows[stray] @ rows[leader])
        nearer = (to_leader - dimensions < excess[stray]) | (stray == leader)
        labels[stray[nearer]], excess[stray[nearer]] = fresh, to_leader[nearer] - dimensions
        apart = are_apart(to_leader, ones[0], ones[0], dimensions) & (to_leader - dimensions > least)
        settled = nearer & ~apart
        stray, fresh = stray[~settled & (stray != leader)], fresh + 1
    return compact(labels)


def absorb_outliers(rows: Array, labels: Array, reach: float) -> Array:
    """Join each small group to the nearest solid one, if that lies within this squared distance."""
    means, sizes = group_means(rows, labels)
    solid = np.flatnonzero(sizes >= SOLID_SIZE)
    excess = squared_distances(means, means[solid]) - rows.shape[1] / sizes[:, None]
    return compact(np.where(excess.min(1) < reach, solid[excess.argmin(1)], np.arange(len(sizes))))[labels]


def tightness(rows: Array, labels: Array, rng: np.random.Generator, probes: int = 128) -> float:
    """Distance to the nearest neighbour, over what Gaussian groups would give. Below 1, finer ones exist."""
    means, sizes = group_means(rows, labels)
    chosen = rng.permutation(len(rows))[:probes]

    def typical(points: Array) -> float:
        distances = squared_distances(points[chosen], points)
        distances[distances <= 1e-5 * squared_norms(points[chosen])[:, None]] = np.inf  # itself, and copies
        return float(np.quantile(distances.min(1), 0.4, method="lower"))

    simulated = means[labels] + rng.standard_normal(rows.shape, np.float32)
    ratio = typical(rows) / typical(simulated) if sizes.max() > 1 else 1.0
    return float(np.sqrt(ratio)) if np.isfinite(ratio) else 1.0
