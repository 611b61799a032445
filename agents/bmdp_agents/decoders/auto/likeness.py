"""A kernel test of whether rows of one cluster look more alike when they share a past or a future.

It is a conditional form of the Hilbert-Schmidt independence criterion (Gretton et al. 2008). All clusters and
contexts count towards one statistic, so it finds what is hidden a little everywhere.
"""

import numpy as np

from bmdp_agents.decoders.auto.arrays import combine, group_means, group_sizes, squared_norms
from bmdp_agents.decoders.auto.sample import Sample
from bmdp_agents.protocols import NONE, Array

LEAST_ROWS, MOST_ROWS = 6, 500  # of a cluster; the work grows with their square


def excess_likeness(sample: Sample, clusters: Array, states: Array) -> float:
    """The largest of six statistics, each about standard normal if the states [n] hide nothing."""
    steps, rows = sample.steps, sample.evened(clusters)
    rows = rows - group_means(rows, clusters)[clusters]
    rows /= np.sqrt(squared_norms(rows))[:, None] + 1e-20
    tests = (
        (steps.levels, steps.previous(combine(states, steps.actions))),
        (combine(steps.levels, steps.actions), combine(steps.following(states), steps.rewards)),
        (steps.levels, steps.paths),
    )
    sums, variances = np.zeros((2, len(tests), 2))
    for cluster in np.flatnonzero(group_sizes(clusters) >= LEAST_ROWS):
        members = np.flatnonzero((clusters == cluster) & (steps.after != NONE))[:MOST_ROWS]
        cosines = rows[members] @ rows[members].T
        for test, (given, contexts) in enumerate(tests):
            pairs, weights = _contrast(steps.episodes[members], given[members], contexts[members])
            if len(weights):
                kernels = np.array([cosines[pairs], cosines[pairs] ** 2])  # the second sees subspaces
                terms = (kernels - kernels.mean(1, keepdims=True)) * weights
                sums[test] += terms.sum(1)
                variances[test] += 2 * squared_norms(terms)  # each pair is there twice
    return float((sums / np.sqrt(variances + 1e-9)).max())


def _contrast(episodes: Array, given: Array, contexts: Array) -> tuple[Array, Array]:
    """The pairs [m, m] from two episodes with the same `given`, and centred weights for sharing a context."""
    known = contexts != NONE
    pairs = (episodes != episodes[:, None]) & (given == given[:, None]) & known & known[:, None]
    shared = pairs & (contexts == contexts[:, None])
    n_pairs, n_shared = np.maximum(pairs.sum(1), 1), shared.sum(1)
    weights = shared - (n_shared / n_pairs)[:, None] * pairs
    weights -= weights.sum(0) / n_pairs * pairs
    return pairs, (weights / np.sqrt(1 + n_shared + n_shared[:, None]))[pairs]
