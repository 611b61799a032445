"""Finding states that hide in one cluster, where the noise that was fitted to it has swallowed them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from bmdp_agents.decoders.auto.arrays import (
    combine,
    compact,
    group_means,
    group_sizes,
    group_sums,
    squared_norms,
)
from bmdp_agents.decoders.auto.space import SIGNIFICANCE, Space
from bmdp_agents.protocols import NONE, Array

LEAST_EPISODES = 5  # fewer cannot agree beyond chance
MOST_EPISODES = 100  # of a group, for its test
MOST_TESTS = 24  # in a round, beyond two for each cluster
SAME_DIRECTION = 0.5  # cosine


class Lead(NamedTuple):
    """Rows of one cluster that share a past or a future, and lie to one side of the rest."""

    members: Array
    significance: float
    gap: float  # the squared distance of their mean from the cluster's, without the bias of chance


def alignment(vectors: Array) -> float:
    """The significance, in nats, of independent vectors [m, d] pointing the same way, if each sign is a coin.

    The statistic is the sum of their products (Chen and Qin 2010). Its first three moments under sign flips
    are exact for any tails, and are matched to a χ².
    """
    products = (vectors @ vectors.T).astype(float)
    np.fill_diagonal(products, 0)
    variance = 2 * np.vdot(products, products)
    if products.sum() <= 0:
        return 0.0
    skew = max(8 * np.vdot(products @ products, products) / variance**1.5, 1e-3)
    freedom = 8 / skew**2
    value = 1 + products.sum() / np.sqrt(variance) * np.sqrt(2 / freedom)
    return float(-special.log_ndtr((1 - 2 / (9 * freedom) - np.cbrt(value)) / np.sqrt(2 / (9 * freedom))))


def leads(space: Space, clusters: Array, residuals: Array, states: Array) -> Iterator[Lead]:
    """The groups that differ from their cluster by more than chance, the clearest first."""
    sizes, energies = group_sizes(clusters), squared_norms(residuals)
    found = []
    for grouping in space.steps.groupings(states):
        groups = combine(clusters, grouping)
        counts = group_sizes(groups)
        groups = compact(np.where((counts[groups] >= LEAST_EPISODES) & (groups != NONE), groups, NONE))
        if groups.max() == NONE:
            continue
        inside, counts = groups != NONE, group_sizes(groups)
        owners = np.zeros(len(counts), np.int64)
        owners[groups[inside]] = clusters[inside]
        energy = np.bincount(groups[inside], energies[inside]) + 1e-9
        gaps = (squared_norms(group_sums(residuals, groups)) - energy) / (counts * (counts - 1))
        effective = space.effective_sizes(groups)
        promise = (
            (gaps - energy / counts * (1 / effective - 1 / counts))
            * effective
            * counts
            / energy
            * np.sqrt(space.dimension / 2)
        )
        hopeful = np.flatnonzero((promise > 3) & (counts < 0.7 * sizes[owners]))
        found += [(promise[group], gaps[group], groups, group) for group in hopeful]
    found.sort(key=lambda each: -each[0])
    for _, gap, groups, group in found[: MOST_TESTS + 2 * len(sizes)]:
        members = np.flatnonzero(groups == group)
        episodes = space.steps.episodes[members]
        firsts = np.flatnonzero(np.diff(episodes, prepend=-1))
        visits = np.add.reduceat(residuals[members], firsts)[:: 1 + len(firsts) // MOST_EPISODES]
        if (significance := alignment(visits)) > SIGNIFICANCE / 2:
            yield Lead(members, significance, gap)


def split_by_history(space: Space, clusters: Array, states: Array) -> Array:
    """Start a cluster at each group that stands out. What no action affects is the same in every group."""
    residuals = space.rows - group_means(space.rows, clusters)[clusters]
    split, best = clusters.copy(), np.zeros(len(clusters))
    directions: dict[int, list[Array]] = {}
    for members, _, gap in leads(space, clusters, residuals, states):
        cluster, mean = clusters[members[0]], residuals[members].mean(0)
        direction, earlier = mean / np.linalg.norm(mean), directions.setdefault(cluster, [])
        if gap < 1 or any(direction @ other > SAME_DIRECTION * gap / (mean @ mean) for other in earlier):
            continue
        earlier.append(direction)
        rows = np.flatnonzero(clusters == cluster)
        along, inside = residuals[rows] @ mean, np.searchsorted(rows, members)
        along[inside] = (len(members) * along[inside] - squared_norms(residuals[members])) / (len(inside) - 1)
        # The log odds of being the group's state, whose direction is known only roughly.
        odds = (along - gap / 2) * gap / (mean @ mean) - 1
        odds[inside] += 1
        won = odds > best[rows]
        split[rows[won]], best[rows[won]] = split.max() + 1, odds[won]
    return compact(split)
