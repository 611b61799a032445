"""Joins clusters into states: a state may have several unrelated emission modes, and only the dynamics tell.

Modes of one state turn up after the same steps, and the same steps follow them. Both are weighed as Bayes
factors, with what follows a state and an action drawn from a Dirichlet process.
"""

import numpy as np
from scipy import special

from bmdp_agents.decoders.auto.arrays import combine, compact, group_sizes
from bmdp_agents.decoders.auto.data import Data
from bmdp_agents.decoders.auto.dependence import clock
from bmdp_agents.decoders.auto.evidence import arrival_gains, evidence, pooling_gains
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.protocols import NONE, Array

OTHER_MODES = np.array([0.01, 0.1, 0.5, 1, 2, 4, 8, 30, 100])  # hypotheses on how many a cluster's state has
MODES_PRIOR = np.log([8, 1, 1, 1, 1, 1, 1, 1, 1])
ARRIVAL_CONCENTRATION = 0.3  # between deterministic moves and random ones
PASSES = 4
MOST_CLUSTERS = 1_500  # the work grows with the square
MARGIN = 1.0  # nats; a wrong join costs more than a missed one


def join(data: Data, clusters: Array, states: Array) -> Array:
    """The state of each cluster. `states` [n] are the best so far, and serve to describe the steps."""
    steps, apart = data.steps, np.arange(clusters.max() + 1)
    if not 2 < len(apart) <= min(MOST_CLUSTERS, len(steps.taken) / 2) or "merge" in data.without:
        return apart
    moves = combine(steps.actions, clock(steps, states))
    joined = _join(steps, clusters, states, moves)
    # A single join saves few episodes, and is as often of two states that have yet to differ.
    if joined.max() >= apart.max() - 1 or _fit(steps, clusters, joined, moves) <= _fit(
        steps, clusters, apart, moves
    ):
        return apart
    return apart if data.memory_needs(clusters, joined[clusters]) else joined


def _join(steps: Steps, clusters: Array, states: Array, moves: Array) -> Array:
    for _ in range(PASSES):
        blocks = _join_by_arrival(steps.previous(combine(states, moves)), clusters)
        if blocks.max() == clusters.max():
            return blocks
        outcomes = combine(steps.following(blocks[clusters]), steps.rewards)
        joined = _join_by_departure(clusters, blocks, moves, outcomes)
        before, states = states, joined[clusters]
        if states.max() >= before.max():
            break
    return joined


def _fit(steps: Steps, clusters: Array, joined: Array, moves: Array) -> float:
    """The log chance of the clusters' sequence, and of joining them in this way."""
    states, modes = joined[clusters], group_sizes(joined)
    moving = evidence(combine(states, moves), steps.following(states))[0]
    showing = np.log(group_sizes(clusters)[clusters] / group_sizes(states)[states])[
        steps.before != NONE
    ].sum()
    return moving + showing + special.gammaln(len(modes) + 1) + special.gammaln(modes + 1).sum() / 2


def _join_by_arrival(contexts: Array, clusters: Array) -> Array:
    """Blocks of clusters that turn up in the same contexts, in the same proportions."""
    blocks = np.arange(clusters.max() + 1)
    while True:
        one, other, gains = arrival_gains(contexts, blocks[clusters], ARRIVAL_CONCENTRATION)
        size = blocks.max() + 1
        into = _best_pairs(one, other, gains - np.log(size) - MARGIN, size)
        if into.max() == size - 1:
            return blocks
        blocks = into[blocks]


def _join_by_departure(clusters: Array, blocks: Array, moves: Array, outcomes: Array) -> Array:
    """Within each block, join the clusters after which the same moves have the same outcomes."""
    known = outcomes != NONE
    clusters, moves, outcomes = clusters[known], moves[known], outcomes[known]
    alpha = evidence(combine(clusters, moves), outcomes)[1]
    owners = blocks[clusters]
    kinds = combine(owners, outcomes)
    # If two clusters differ, it is in which move has which of their block's outcomes. Repeats do not count.
    cells = combine(clusters, moves, outcomes)
    once = 1 / group_sizes(cells)[cells]
    bases = 0.95 * np.bincount(kinds, once)[kinds] / np.bincount(owners, once)[owners]
    tries, results = combine(owners, moves), combine(owners, moves, outcomes)
    weights = np.zeros(results.max() + 1)
    weights[results] = alpha * bases
    states, modes = np.arange(len(blocks)), None
    while True:
        size, labels = states.max() + 1, states[clusters]
        gains = pooling_gains(results, labels, weights, size)
        gains -= pooling_gains(tries, labels, np.full(tries.max() + 1, alpha), size)
        homes = np.zeros(size, np.int64)
        homes[states] = blocks
        one, other = np.nonzero(np.triu(homes == homes[:, None], 1))
        peers = np.bincount(blocks)[homes[one]] - 1
        modes = _other_modes(gains[one, other], peers) if modes is None else modes
        odds = special.logit(modes @ _shares(peers))
        into = _best_pairs(one, other, gains[one, other] + odds - MARGIN, size)
        if into.max() == size - 1:
            return states
        states = into[states]


def _shares(peers: Array) -> Array:
    """[hypotheses, pairs] the chance that a pair is one state, if each has so many peers in its block."""
    return np.minimum(OTHER_MODES[:, None] / peers, 0.95)


def _other_modes(gains: Array, peers: Array) -> Array:
    """The posterior over `OTHER_MODES`, given every pair's log Bayes factor."""
    shares = _shares(peers)
    return special.softmax(
        np.logaddexp(np.log(shares) + gains, np.log1p(-shares)) @ (1 / np.sqrt(peers)) + MODES_PRIOR
    )


def _best_pairs(one: Array, other: Array, gains: Array, size: int) -> Array:
    """New labels [size] after joining the pairs that gain, best first, each label at most once."""
    into, free = np.arange(size), np.ones(size, bool)
    for pair in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)].tolist():
        if free[one[pair]] and free[other[pair]]:
            into[other[pair]] = one[pair]
        free[one[pair]] = free[other[pair]] = False
    return compact(into)
