"""Removes the clusters that the dynamics do not vouch for."""

import numpy as np

from bmdp_agents.decoders.auto.arrays import combine, compact, group_sizes
from bmdp_agents.decoders.auto.evidence import pooling_gains
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.protocols import NONE, Array

DIFFERENT, ALIKE = 2.0, 5.0  # nats: against sameness in any one test, and for it in all three together


def prune(steps: Steps, clusters: Array, states: Array) -> Array:
    """The clusters, less each that the dynamics do not tell from some larger one.

    Its rows go to that one if the two are surely alike, however they look, and otherwise get NONE.
    """
    sizes, size = group_sizes(clusters), clusters.max() + 1
    moves = combine(steps.actions, steps.levels)
    arrivals = steps.previous(states) + 1, steps.previous(combine(states, moves)) + 1
    tests = [_sameness(clusters, 0 * clusters, keys, size) for keys in arrivals]
    tests.append(_sameness(clusters, moves, combine(steps.following(states), steps.rewards), size))
    least, total = (each + each.T for each in (np.min(tests, axis=0), np.sum(tests, axis=0)))
    order = np.argsort(np.argsort(sizes, kind="stable"))
    alike = (least > -DIFFERENT) & (order[:, None] < order)
    needless = alike.any(1)
    total = np.where(alike & ~needless, total, -np.inf)
    heirs = np.where(total.max(1) > ALIKE, total.argmax(1), NONE)
    return np.where(needless, heirs, np.arange(size))[clusters]


def _sameness(labels: Array, given: Array, outcomes: Array, size: int) -> Array:
    """[size, size] above the diagonal, the log Bayes factor for two labels having the same outcomes."""
    known = outcomes != NONE
    labels, given, results = labels[known], compact(given[known]), combine(given[known], outcomes[known])
    shares = np.ones(results.max(initial=0) + 1)
    shares[results] = group_sizes(results)[results] / group_sizes(given)[given]
    return pooling_gains(results, labels, shares, size) - pooling_gains(
        given, labels, np.ones(len(given)), size
    )
