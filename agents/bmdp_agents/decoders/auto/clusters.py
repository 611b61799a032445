"""Clusters by a test, with no count: assigning rows, starting clusters from outliers, and merging."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from bmdp_agents.decoders.auto.arrays import (
    compact,
    group_means,
    group_sizes,
    group_sums,
    squared_distances,
)
from bmdp_agents.decoders.auto.sample import Sample
from bmdp_agents.decoders.auto.space import (
    LEAST_GAP,
    LEAST_PERSISTENCE,
    SIGNIFICANCE,
    Space,
    chi_square_limit,
    peak_energy,
)
from bmdp_agents.protocols import NONE, Array

MOST_BIRTHS = 2_000  # in one round; the rest wait for the next
LEADING_ROWS = 256  # are compared at once, so that the work grows with the leaders, not with all pairs
SHATTERED = 0.7  # with so many clusters for each row, no noise is left to estimate
SURE = 8.0  # nats; beyond this, what distance says against a cluster grows only as its logarithm


def penalties(effective: Array, dimension: int) -> Array:
    """What to add to squared distances from means, which are off by chance and belong to unequal clusters."""
    return (-dimension / effective - 2 * np.log(effective)).astype(np.float32)


def left_out_costs(space: Space, clusters: Array) -> tuple[Array, Array]:
    """[n, clusters] each row's squared distances from means made without it, and its costs of joining."""
    rows, sizes, effective = space.rows, group_sizes(clusters), space.effective_sizes(clusters)
    distances = squared_distances(rows, group_means(rows, clusters))
    members = np.flatnonzero(clusters != NONE)
    own, others = clusters[members], np.maximum(sizes[clusters[members]] - 1, 1)
    distances[members, own] *= (sizes[own] / others) ** 2
    distances[members, own] += np.where(sizes[own] > 1, 0, np.inf)
    costs = distances + penalties(effective, space.dimension)
    costs[members, own] -= space.dimension * (sizes[own] / others - 1) / effective[own]
    if space.persistence > LEAST_PERSISTENCE:  # a row is no evidence for the rows of its own episode
        episodes = space.steps.episodes
        visits = np.bincount(
            episodes[members] * len(sizes) + own, minlength=(episodes.max() + 1) * len(sizes)
        )
        pull = 2 * space.persistence * space.dimension / sizes
        costs += (visits.reshape(-1, len(sizes)) * pull).astype(np.float32)[episodes]
        costs[members, own] -= pull[own]
    return distances, costs


def assign(space: Space, clusters: Array, births: bool, guides: Sequence[Array] = ()) -> Array:
    """Give each row to the nearest cluster, judging its own without it.

    Args:
        births: whether a row that is too far from all of them starts a cluster.
        guides: [n] groups of rows that tend to share a cluster, which sway the doubtful ones.
    """
    rows, everyone = space.rows, np.arange(len(clusters))
    sizes, effective = group_sizes(clusters), space.effective_sizes(clusters)
    distances, costs = left_out_costs(space, clusters)
    if guides:  # real data has heavy tails, so that no distance is beyond doubt
        costs = 2 * SURE * np.log1p((costs - costs.min(1, keepdims=True)) / (2 * SURE))
        lifts = np.sum([_log_lift(clusters[space.originals], groups) for groups in guides], axis=0)
        costs -= 2 * group_sums(lifts, space.originals, size=len(rows))
    nearest = costs.argmin(1)[space.originals]
    if not births:
        return compact(nearest)
    effective = effective[nearest] * np.where(nearest == clusters, 1 - 1 / np.maximum(sizes[nearest], 2), 1)
    is_far = are_outliers(distances[everyone, nearest], effective, space.outlier_limit())
    if space.peak_limit < np.inf:
        errors = 1 + np.where(nearest == clusters, -1, 1) / np.maximum(sizes[nearest], 1.01)
        is_far |= peak_energy(rows - group_means(rows, clusters)[nearest], errors) > space.peak_limit
    outliers = np.flatnonzero(is_far)
    outliers = outliers[space.originals[outliers] == outliers]
    outliers = outliers[np.linspace(0, len(outliers) - 1, min(len(outliers), MOST_BIRTHS)).astype(np.int64)]
    nearest[outliers] = len(sizes) + leaders(rows[outliers], space.outlier_limit(SIGNIFICANCE / 2))
    return compact(nearest[space.originals])


def are_outliers(distances: Array, effective: Array | float, limit: float) -> Array:
    """Whether rows at these squared distances from means of `effective` rows belong to other states."""
    return distances > (1 + 1 / effective) * limit


def leaders(rows: Array, limit: float) -> Array:
    """Labels by which each row that has none yet takes all that are within reach of it."""
    labels = np.full(len(rows), NONE)
    while len(free := np.flatnonzero(labels == NONE)):
        block = free[:LEADING_ROWS]
        near, leading = ~are_outliers(squared_distances(rows[block], rows[block]), 1.0, limit), []
        for place, row in enumerate(block.tolist()):
            if labels[row] == NONE:
                labels[block[near[place] & (labels[block] == NONE)]] = labels[row] = row
                leading.append(row)
        rest = free[LEADING_ROWS:]
        near = ~are_outliers(squared_distances(rows[rest], rows[leading]), 1.0, limit)
        labels[rest] = np.where(near.any(1), np.take(leading, near.argmax(1)), NONE)
    return compact(labels)


def is_shattered(clusters: Array, sample: Sample) -> bool:
    return bool(clusters.max() > max(SHATTERED * np.count_nonzero(sample.is_original), 100))


def _log_lift(clusters: Array, guides: Array) -> Array:
    """[n, clusters] how much likelier each cluster is among the other rows of a row's group."""
    guides, sizes, members = compact(guides) + 1, group_sizes(clusters), np.flatnonzero(clusters != NONE)
    shares, own = (sizes / sizes.sum()).astype(np.float32), clusters[members]
    counts = np.bincount(guides[members] * len(sizes) + own, minlength=(guides.max() + 1) * len(sizes))
    counts = counts.reshape(-1, len(sizes)).astype(np.float32)
    lifts = np.log1p(counts / shares)[guides]
    lifts[members, own] = np.log1p((counts[guides[members], own] - 1) / shares[own])
    lifts[guides == 0] = 0
    return lifts


def merge(space: Space, clusters: Array, least_gap: float = LEAST_GAP, picked: bool = True) -> Array:
    """Join clusters whose means differ by no more than chance, or by less than `least_gap`, squared.

    Chance can do more for clusters that geometry alone has `picked`, out of all ways of parting their rows.
    """
    means, sizes, effective = (
        group_means(space.rows, clusters),
        group_sizes(clusters),
        space.effective_sizes(clusters),
    )
    means, sizes, places = means.astype(float), sizes.astype(float), np.arange(len(sizes))
    while len(sizes) > 1:
        errors = 1 / effective + 1 / effective[:, None]
        gaps = squared_distances(means, means) - space.dimension * errors
        np.fill_diagonal(gaps, np.inf)
        first = np.arange(len(sizes))
        second = (gaps / (LEAST_GAP + errors * (space.limit() - space.dimension))).argmin(1)
        chance = _chance_gaps(space, sizes, sizes[second], picked) * errors[first, second]
        if space.peak_limit < np.inf:
            chance[peak_energy(means - means[second], errors[first, second]) > space.peak_limit] = 0
        alike = gaps[first, second] < chance.clip(least_gap)
        # Each joins its closest if that is larger and stays put, so that no chain of merges forms.
        joins = alike & ((sizes[second] > sizes) | ((sizes[second] == sizes) & (second < first)))
        joins &= ~joins[second]
        if not joins.any():
            break
        into = compact(np.where(joins, second, first))
        totals: Array = np.zeros((into.max() + 1, means.shape[1]))
        np.add.at(totals, into, means * sizes[:, None])
        sizes, effective, places = np.bincount(into, sizes), np.bincount(into, effective), into[places]
        means = totals / sizes[:, None]
    return np.append(places, NONE)[clusters]


def _chance_gaps(space: Space, sizes: Array, other_sizes: Array, picked: bool) -> Array:
    ways = -np.log(sizes + other_sizes + 1) - special.betaln(sizes + 1, other_sizes + 1)
    smaller = np.minimum(sizes, other_sizes)
    # A mean of many rows has lighter tails than one row.
    freedom = 1 / (1 / max(space.dimension, 1) + (1 / space.freedom - 1 / max(space.dimension, 1)) / smaller)
    return space.dimension * (chi_square_limit(freedom, SIGNIFICANCE / 2 + ways * picked) - 1)
