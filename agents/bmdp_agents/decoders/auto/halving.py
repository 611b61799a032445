"""Splits that geometry proposes and the dynamics confirm, for states that are not separate Gaussians."""

import numpy as np

from bmdp_agents.decoders.auto.arrays import (
    combine,
    compact,
    group_argmax,
    group_means,
    group_sums,
    squared_norms,
)
from bmdp_agents.decoders.auto.dependence import LEAST_VARIANCE, clock, excesses
from bmdp_agents.decoders.auto.space import Space
from bmdp_agents.protocols import Array

ITERATIONS = 4  # of the power method, and then of 2-means
SHUFFLES = 8
DEVIATIONS = 2.5  # of chance; a needless split is undone later, and a missed one is fatal


def halves(rows: Array, clusters: Array) -> Array:
    """0 or 1 for each row: 2-means within each cluster, started from its principal axis."""
    residuals = rows - group_means(rows, clusters)[clusters]
    directions = residuals[group_argmax(squared_norms(residuals), clusters)]
    for _ in range(ITERATIONS):
        along = np.einsum("ij,ij->i", residuals, directions[clusters])
        directions = group_sums(residuals, clusters, along)
        directions /= np.sqrt(squared_norms(directions))[:, None] + 1e-20
    sides = along > 0
    for _ in range(ITERATIONS):
        parts, size = 2 * clusters + sides, 2 * len(directions)
        sizes = np.maximum(np.bincount(parts, minlength=size), 1).astype(np.float32)
        means = group_sums(residuals, parts, size=size) / sizes[:, None]
        middles = (squared_norms(means[1::2]) - squared_norms(means[::2])) / 2
        sides = np.einsum("ij,ij->i", residuals, (means[1::2] - means[::2])[clusters]) > middles[clusters]
    return sides.astype(np.int64)


def split_in_halves(space: Space, clusters: Array, states: Array, deviations: float = DEVIATIONS) -> Array:
    """Halve each cluster whose halves differ in what follows them, or in what they follow.

    All levels and actions count towards one test, which is why it needs fewer episodes than any one group.
    """
    steps, sides, size = space.steps, halves(space.sample.evened(clusters), clusters), clusters.max() + 1
    moves = combine(steps.actions, clock(steps, states))
    tests = (
        (combine(steps.following(states), steps.rewards), sides, combine(clusters, moves)),
        (sides, steps.previous(combine(states, moves)) + 1, clusters),
    )
    confirmed = np.zeros(size, bool)
    for test in tests:
        examples, excess, variances = excesses(*test, SHUFFLES)
        excess, variances = (np.bincount(clusters[examples], each, size) for each in (excess, variances))
        confirmed |= excess > deviations * np.sqrt(variances + LEAST_VARIANCE)
    return compact(2 * clusters + sides * confirmed[clusters])
