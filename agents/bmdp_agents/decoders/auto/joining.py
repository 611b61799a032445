"""Joins clusters into states: a state may have several unrelated looks, and only the dynamics tell.

Looks of one state turn up after the same steps, and the same steps follow them. Both are weighed as Bayes
factors, with what follows a state and an action drawn from a Dirichlet process.
"""

import numpy as np
from scipy import special

from bmdp_agents.decoders.auto.arrays import combine, compact, group_sizes
from bmdp_agents.decoders.auto.control import clock
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.protocols import NONE, Array

OTHER_LOOKS = np.array([0.01, 0.1, 0.5, 1, 2, 4, 8, 30, 100])  # hypotheses on how many a cluster's state has
LOOKS_PRIOR = np.log([8, 1, 1, 1, 1, 1, 1, 1, 1])
CONCENTRATIONS = np.geomspace(0.01, 10, 7)  # small where moves are deterministic
ARRIVAL_CONCENTRATIONS = 1.0, 0.05
PASSES = 4
MOST_CLUSTERS = 1_500  # the work grows with the square
MARGIN = 1.0  # nats; a wrong join costs more than a missed one
SURE_MARGIN = 5.0


def join(steps: Steps, clusters: Array, states: Array) -> Array:
    """The state of each cluster. `states` [n] are the best so far, and serve to describe the steps."""
    apart = np.arange(clusters.max() + 1)
    if not 1 < len(apart) <= MOST_CLUSTERS or not len(steps.taken):
        return apart
    moves = combine(steps.actions, clock(steps, states))
    choices = [_join(steps, clusters, states, moves, alpha) for alpha in ARRIVAL_CONCENTRATIONS]
    if all(choice.max() == apart.max() for choice in choices):
        return apart
    return max([apart, *choices], key=lambda joined: _fit(steps, clusters, joined, moves))


def _join(steps: Steps, clusters: Array, states: Array, moves: Array, alpha: float) -> Array:
    for _ in range(PASSES):
        blocks = _join_by_arrival(steps.previous(combine(states, moves)), clusters, alpha)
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
    states, looks = joined[clusters], group_sizes(joined)
    moving = _evidence(combine(states, moves), steps.following(states))[0]
    showing = np.log(group_sizes(clusters)[clusters] / group_sizes(states)[states])[
        steps.before != NONE
    ].sum()
    return moving + showing + special.gammaln(len(looks) + 1) + special.gammaln(looks + 1).sum() / 2


def _evidence(contexts: Array, outcomes: Array) -> tuple[float, float]:
    """The log chance of the outcomes given their contexts, and the concentration that makes it highest."""
    cells = combine(contexts, outcomes)
    seen = cells != NONE
    cells, outcomes = cells[seen], outcomes[seen]
    counts, totals = group_sizes(cells), group_sizes(compact(contexts[seen]))
    bases = np.ones(len(counts))
    bases[cells] = (group_sizes(outcomes) / max(len(outcomes), 1))[outcomes]
    alphas = CONCENTRATIONS[:, None]
    logs = log_rising(alphas * bases, counts).sum(1) - log_rising(alphas, totals).sum(1)
    return float(logs.max()), float(CONCENTRATIONS[logs.argmax()])


def log_rising(start: Array, steps: Array) -> Array:
    return special.gammaln(start + steps) - special.gammaln(start)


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
    alike = (least > -2 * MARGIN) & (order[:, None] < order)
    needless = alike.any(1)
    total = np.where(alike & ~needless, total, -np.inf)
    heirs = np.where(total.max(1) > SURE_MARGIN, total.argmax(1), NONE)
    return np.where(needless, heirs, np.arange(size))[clusters]


def _sameness(labels: Array, given: Array, outcomes: Array, size: int) -> Array:
    """[size, size] above the diagonal, the log Bayes factor for two labels having the same outcomes."""
    known = outcomes != NONE
    labels, given, results = labels[known], compact(given[known]), combine(given[known], outcomes[known])
    shares = np.ones(results.max(initial=0) + 1)
    shares[results] = group_sizes(results)[results] / group_sizes(given)[given]
    return _pooling_gains(results, labels, shares, size) - _pooling_gains(
        given, labels, np.ones(len(given)), size
    )


def _join_by_arrival(contexts: Array, clusters: Array, alpha: float) -> Array:
    """Blocks of clusters that turn up in the same contexts, in the same proportions."""
    blocks = np.arange(clusters.max() + 1)
    known = contexts != NONE
    contexts, clusters = contexts[known], clusters[known]
    while True:
        labels = blocks[clusters]
        context, label, counts = _cells(contexts, labels)
        size = blocks.max() + 1
        totals = np.bincount(labels, minlength=size) + 1e-9
        repeats = np.bincount(label, counts - 1, size)
        first, second = _pairs_within(context)
        pairs, which = np.unique(label[first] * size + label[second], return_inverse=True)
        one, other = np.divmod(pairs, size)
        both = totals[one] + totals[other]
        gains = np.bincount(which, -special.betaln(counts[first], counts[second]), len(pairs))
        gains = gains - np.bincount(which, minlength=len(pairs)) * np.log(alpha * both / len(labels))
        gains += repeats[one] * np.log(totals[one] / both) + repeats[other] * np.log(totals[other] / both)
        into = _best_pairs(one, other, gains - np.log(size) - MARGIN, size)
        if into.max() == size - 1:
            return blocks
        blocks = into[blocks]


def _join_by_departure(clusters: Array, blocks: Array, moves: Array, outcomes: Array) -> Array:
    """Within each block, join the clusters after which the same moves have the same outcomes."""
    known = outcomes != NONE
    clusters, moves, outcomes = clusters[known], moves[known], outcomes[known]
    alpha = _evidence(combine(clusters, moves), outcomes)[1]
    owners = blocks[clusters]
    kinds = combine(owners, outcomes)
    # If two clusters differ, it is in which move has which of their block's outcomes. Repeats do not count.
    cells = combine(clusters, moves, outcomes)
    once = 1 / group_sizes(cells)[cells]
    bases = 0.95 * np.bincount(kinds, once)[kinds] / np.bincount(owners, once)[owners]
    tries, results = combine(owners, moves), combine(owners, moves, outcomes)
    weights = np.zeros(results.max() + 1)
    weights[results] = alpha * bases
    states, looks = np.arange(len(blocks)), None
    while True:
        size, labels = states.max() + 1, states[clusters]
        gains = _pooling_gains(results, labels, weights, size)
        gains -= _pooling_gains(tries, labels, np.full(tries.max() + 1, alpha), size)
        homes = np.zeros(size, np.int64)
        homes[states] = blocks
        one, other = np.nonzero(np.triu(homes == homes[:, None], 1))
        peers = np.bincount(blocks)[homes[one]] - 1
        looks = _other_looks(gains[one, other], peers) if looks is None else looks
        odds = special.logit(looks @ _shares(peers))
        into = _best_pairs(one, other, gains[one, other] + odds - MARGIN, size)
        if into.max() == size - 1:
            return states
        states = into[states]


def _shares(peers: Array) -> Array:
    """[hypotheses, pairs] the chance that a pair is one state, if each has so many peers in its block."""
    return np.minimum(OTHER_LOOKS[:, None] / peers, 0.95)


def _other_looks(gains: Array, peers: Array) -> Array:
    """The posterior over `OTHER_LOOKS`, given every pair's log Bayes factor."""
    shares = _shares(peers)
    return special.softmax(
        np.logaddexp(np.log(shares) + gains, np.log1p(-shares)) @ (1 / np.sqrt(peers)) + LOOKS_PRIOR
    )


def _pooling_gains(keys: Array, labels: Array, weights: Array, size: int) -> Array:
    """[size, size] what pooling two labels' counts of each key adds to the sum of log rising factorials."""
    key, label, counts = _cells(keys, labels)
    first, second = _pairs_within(key)
    weight, one, other = weights[key[first]], counts[first], counts[second]
    gains = log_rising(weight + one, other) - log_rising(weight, other)
    return np.bincount(label[first] * size + label[second], gains, size**2).reshape(size, size).astype(float)


def _cells(keys: Array, labels: Array) -> tuple[Array, Array, Array]:
    """The distinct pairs, sorted, and their counts."""
    width = labels.max(initial=0) + 1
    cells, counts = np.unique(keys * width + labels, return_counts=True)
    return *np.divmod(cells, width), counts


def _pairs_within(keys: Array) -> tuple[Array, Array]:
    """All places i < j at which sorted keys are equal."""
    later = np.searchsorted(keys, keys, side="right") - np.arange(len(keys)) - 1
    first = np.repeat(np.arange(len(keys)), later)
    return first, first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)


def _best_pairs(one: Array, other: Array, gains: Array, size: int) -> Array:
    """New labels [size] after joining the pairs that gain, best first, each label at most once."""
    into, free = np.arange(size), np.ones(size, bool)
    for pair in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)].tolist():
        if free[one[pair]] and free[other[pair]]:
            into[other[pair]] = one[pair]
        free[one[pair]] = free[other[pair]] = False
    return compact(into)
