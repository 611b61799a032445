"""Permutation tests of conditional independence between labels, actions and rewards."""

import numpy as np
from scipy import special

from bmdp_agents.decoders.auto.arrays import combine, compact, group_sizes
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.protocols import NONE, Array

SHUFFLES = 2  # enough, since chance is judged from many groups at once
DEVIATIONS = 2.0  # of chance, by which a dependence is understated
LEAST_VARIANCE = 0.25  # a few shuffles may all agree by luck
LEVEL_SHARE = 0.25  # of what actions tell; if levels tell more, the dynamics differ between them


def dependence(outcomes: Array, contexts: Array, given: Array) -> float:
    """How much, in nats over all rows, the contexts surely tell of the outcomes beyond `given`.

    This is their conditional mutual information, less what shuffling within each `given` group leaves of it.
    """
    _, excess, variances = excesses(outcomes, contexts, given, SHUFFLES)
    return max(0.0, float(excess.sum() - DEVIATIONS * np.sqrt(variances.sum() + LEAST_VARIANCE)))


def excesses(outcomes: Array, contexts: Array, given: Array, shuffles: int) -> tuple[Array, Array, Array]:
    """For each `given` group: one of its rows, its part of the dependence, and that part's variance."""
    seen = np.flatnonzero((outcomes != NONE) & (contexts != NONE) & (given != NONE))
    if not len(seen):
        return seen, np.zeros(0), np.zeros(0)
    seen = seen[np.argsort(given[seen], kind="stable")]
    given, outcomes = compact(given[seen]), outcomes[seen]
    contexts, rng = combine(given, contexts[seen]), np.random.default_rng(len(seen))

    def concentration(values: Array) -> Array:
        cells = combine(contexts, values)
        return np.bincount(given, np.log(group_sizes(cells))[cells])

    orders = (np.argsort(given + rng.random(len(seen))) for _ in range(shuffles))
    chance = np.array([concentration(outcomes[order]) for order in orders])
    variances = chance.var(0, ddof=1) * (1 + 1 / shuffles)
    return seen[np.cumsum(group_sizes(given)) - 1], concentration(outcomes) - chance.mean(0), variances


def entropy(outcomes: Array, given: Array) -> float:
    """Of the outcomes within each `given` group, in nats a row."""
    cells = combine(given, outcomes)
    counts, totals = group_sizes(cells), group_sizes(np.where(cells == NONE, NONE, given))
    return float(special.xlogy(totals, totals).sum() - special.xlogy(counts, counts).sum()) / max(
        counts.sum(), 1
    )


def clock(steps: Steps, states: Array) -> Array:
    """The levels, if these states' dynamics differ between levels; or else zeros."""
    if steps.levels.any():
        ahead = steps.following(states)
        by_level = dependence(ahead, steps.levels, combine(states, steps.actions))
        if by_level >= LEVEL_SHARE * dependence(ahead, steps.actions, states):
            return steps.levels
    return np.zeros(len(states), np.int64)
