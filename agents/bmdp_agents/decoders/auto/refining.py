"""Refining clusters: estimate the noise under them, improve them under the noise, and repeat."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from bmdp_agents.decoders.auto.arrays import (
    agreement,
    combine,
    compact,
    group_means,
    group_sizes,
    majority,
    squared_distances,
)
from bmdp_agents.decoders.auto.clusters import assign, is_shattered, left_out_costs, merge
from bmdp_agents.decoders.auto.fit import FULL_OVERLAP, Fit
from bmdp_agents.decoders.auto.halving import split_in_halves
from bmdp_agents.decoders.auto.joining import join
from bmdp_agents.decoders.auto.model import NearestMean
from bmdp_agents.decoders.auto.pruning import prune
from bmdp_agents.decoders.auto.sample import Sample
from bmdp_agents.decoders.auto.space import LEAST_GAP, LEAST_PERSISTENCE, SIGNIFICANCE, Space
from bmdp_agents.decoders.auto.splits import split_by_history
from bmdp_agents.protocols import NONE, Array

STEADY, SETTLED = 0.9, 0.99  # shares of the rows that stay together: before any split, and at the end
ACCIDENT_SHARE = 0.1  # of the rows that are alone in a cluster, under very heavy tails
ROUNDS, WARM_ROUNDS = 8, 3

SPLITS: dict[str, Callable[[Space, Array, Array], Array]] = {
    "history": split_by_history,
    "halves": split_in_halves,
}


def _by_distance(space: Space, clusters: Array, states: Array, lenient: bool) -> Array:
    """Any outlier starts a cluster. This finds a state seen once, but shatters data that are not Gaussian."""
    sample = space.sample
    clusters = merge(space, sample.without_copies(clusters), 0 if lenient else LEAST_GAP)
    assigned = assign(space, clusters, births=True)
    if clusters.max() < assigned.max() and not is_shattered(assigned, sample):
        return merge(space, sample.without_copies(assigned))[sample.originals]
    return assigned


def _by_dynamics(space: Space, clusters: Array, states: Array, lenient: bool) -> Array:
    """Only clusters that behave differently stay, and the steps around a doubtful row decide it."""
    sample, steps, guides = space.sample, space.steps, []
    clusters = merge(space, sample.without_copies(clusters), 0 if lenient else LEAST_GAP / 2, picked=False)
    if clusters.max() > 0 and not lenient:
        clusters = sample.without_copies(prune(steps, clusters[sample.originals], states))
    if clusters.max() > 0 and "boundaries" not in sample.data.without:
        way_in = steps.previous(combine(states, steps.actions, steps.levels))
        guides = [steps.previous(states), way_in, combine(steps.following(states), steps.rewards)]
    return assign(space, clusters, births=False, guides=guides)


def _by_k_means(space: Space, clusters: Array, states: Array, lenient: bool) -> Array:
    """Lloyd's steps, for rows that form no separate clusters, and are only alike when they are near."""
    sample = space.sample
    rows = sample.evened(0 * clusters)
    for _ in range(ROUNDS):
        clusters = compact(
            squared_distances(rows, group_means(rows, sample.without_copies(clusters))).argmin(1)
        )
    return clusters


@dataclass(frozen=True)
class Rule:
    """How rows change clusters, and which `SPLITS` are tried."""

    regroup: Callable[[Space, Array, Array, bool], Array]
    splits: tuple[str, ...] = ()


RULES = {
    "distance": Rule(_by_distance, ("history",)),
    "dynamics": Rule(_by_dynamics, ("history", "halves")),
    "k-means": Rule(_by_k_means),
}


def refine(
    sample: Sample, rule: str, clusters: Array, states: Array | None = None, rounds: int = ROUNDS
) -> Fit:
    """Improve the clusters until they stop changing, and join them into states.

    Args:
        clusters: [n] to start from; NONE for rows that have none yet.
        states: [n] the states that these clusters were joined into, if they were.
        rounds: the most times that the noise is estimated.
    """
    splits = [SPLITS[name] for name in RULES[rule].splits if name not in sample.data.without]
    clusters = compact(clusters[sample.originals]) * (clusters.max() != NONE)
    described = clusters if states is None else states
    settled, fresh = None, False
    for remaining in reversed(range(rounds)):
        space, start = Space(sample, clusters), clusters
        # A fresh split is rough, and gets a round to sharpen before it must show a gap.
        clusters = RULES[rule].regroup(space, clusters, described, fresh and remaining > 0)
        described = clusters if states is None else compact(majority(states, clusters)[clusters])
        fresh = False
        if is_shattered(clusters, sample):
            break
        if not remaining or start.min() == NONE or agreement(compact(start), clusters) < STEADY:
            continue  # the noise is still far off, and so would any split be
        if settled is not None and _alike(settled, clusters):
            break
        settled = clusters
        for split in splits:
            if split is not split_in_halves or clusters.max() == settled.max():
                clusters = split(space, clusters, described)
        clusters = compact(clusters[sample.originals])
        fresh = clusters.max() > settled.max()
        if not fresh and _alike(compact(start), clusters):
            break
    return _fit(space, rule, clusters, join(sample.data, clusters, described))


def _alike(clusters: Array, others: Array) -> bool:
    return clusters.max() == others.max() and agreement(clusters, others) > SETTLED


def _fit(space: Space, rule: str, clusters: Array, joined: Array) -> Fit:
    sample, by_distance, states = space.sample, rule == "distance", joined[clusters]
    distinct = sample.without_copies(clusters)
    if not by_distance:  # the steps have swayed the clusters, so even noise would seem to explain them
        states = compact(joined[left_out_costs(space, distinct)[1].argmin(1)[sample.originals]])
    margins = _margins(space.rows[distinct != NONE], distinct[distinct != NONE], joined, space.dimension)
    tails = max(1.0, space.dimension / space.freedom / 2)  # heavy ones call for wider margins
    errors = special.expit(-margins / 2 / tails) + (1 - 1 / tails) * ACCIDENT_SHARE * np.isinf(margins)

    def model() -> NearestMean:
        # No later round undoes a false birth in `watch`, and about as many rows will pass as have so far.
        strict = 1.5 * SIGNIFICANCE + np.log(max(1, sample.data.rows_seen / len(clusters)))
        return NearestMean(
            *(sample.origin, rule, sample.view, space.whitener, space.offsets),
            *(group_means(space.rows, distinct), space.effective_sizes(distinct), joined, by_distance),
            space.dimension,
            limits=(space.outlier_limit(SIGNIFICANCE / 2), space.outlier_limit(strict)),
            persists=space.persistence > LEAST_PERSISTENCE,
            peak_limit=space.peak_limit,
        )

    overlap, scaled = float(special.expit(-margins / 2).mean()), min(1.0, float(errors.mean()) / FULL_OVERLAP)
    return Fit(
        f"{sample.origin}, {rule}", space.steps, clusters, states, model, by_distance, overlap, scaled, space
    )


def _margins(rows: Array, clusters: Array, joined: Array, dimension: int) -> Array:
    """How much nearer each row is to its own cluster, had it been left out, than to another state's."""
    sizes = group_sizes(clusters)
    others = np.maximum(sizes - 1, 1)[clusters]
    distances = squared_distances(rows, group_means(rows, clusters))
    own = distances[np.arange(len(rows)), clusters] * (sizes[clusters] / others) ** 2
    distances -= dimension / sizes
    distances[joined[clusters, None] == joined] = np.inf
    return np.where(sizes[clusters] > 1, distances.min(1) - own + dimension / others, np.inf)
