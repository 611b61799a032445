"""The fitting loop: estimate the noise under the clusters, improve the clusters under the noise, repeat."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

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
from bmdp_agents.decoders.auto.clusters import assign, left_out_costs, merge
from bmdp_agents.decoders.auto.joining import join
from bmdp_agents.decoders.auto.pruning import prune
from bmdp_agents.decoders.auto.space import LEAST_GAP, Sample, Space
from bmdp_agents.decoders.auto.splits import split_by_history, split_by_shape
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.decoders.auto.trials import split_by_trial
from bmdp_agents.protocols import NONE, Array

STEADY, SETTLED = 0.9, 0.99  # shares of the rows that stay together: before any split, and at the end
SHATTERED = 0.7  # with so many clusters for each row, no noise is left to estimate
BLURRED = 0.01  # the overlap at which geometry vouches for nothing
ACCIDENT_SHARE = 0.1  # of the rows that are alone in a cluster, under very heavy tails
ROUGH_OVERLAP = 0.002  # over a horizon of ten, a higher error loses more than a fiftieth of the return


@dataclass(frozen=True)
class Fit:
    """Clusters of a sample's rows, and the state of each cluster."""

    sample: Sample
    space: Space
    clusters: Array  # [n]
    joined: Array  # [clusters]
    eager: bool

    @property
    def steps(self) -> Steps:
        return self.sample.steps

    @cached_property
    def states(self) -> Array:
        return self.joined[self.clusters]

    @cached_property
    def decoded(self) -> Array:
        """The states that the observations alone give, by which the fit is judged.

        In a cautious fit the steps around a row sway its cluster, so even noise would seem to explain them.
        """
        if self.eager:
            return self.states
        costs = left_out_costs(self.space, self.sample.without_copies(self.clusters))[1]
        return compact(self.joined[costs.argmin(1)[self.sample.originals]])

    @cached_property
    def _margins(self) -> Array:
        """How much nearer each row is to its own cluster, had it been left out, than to another state's."""
        distinct = np.unique(self.sample.originals)
        rows, clusters = self.space.rows[distinct], self.clusters[distinct]
        sizes = group_sizes(clusters)
        others = np.maximum(sizes - 1, 1)[clusters]
        distances = squared_distances(rows, group_means(rows, clusters))
        own = distances[np.arange(len(rows)), clusters] * (sizes[clusters] / others) ** 2
        distances -= self.space.dimension / sizes
        distances[self.joined[clusters, None] == self.joined] = np.inf
        margins = distances.min(1) - own + self.space.dimension / others
        return np.where(sizes[clusters] > 1, margins, np.inf)

    @cached_property
    def overlap(self) -> float:
        """The chance of taking a new row for another state's, if the noise is Gaussian."""
        return float(special.expit(-self._margins / 2).mean())

    @cached_property
    def blur(self) -> float:
        """From 0, if geometry alone keeps the clusters apart, to 1. Heavy tails call for wider margins."""
        tails = max(1.0, self.space.dimension / self.space.freedom / 2)
        accidents = (1 - 1 / tails) * ACCIDENT_SHARE * np.isinf(self._margins)
        return min(1.0, float((special.expit(-self._margins / 2 / tails) + accidents).mean()) / BLURRED)

    @property
    def is_firm(self) -> bool:
        """Whether geometry alone keeps the clusters apart."""
        return self.eager and self.blur <= ROUGH_OVERLAP / BLURRED

    @property
    def is_rough(self) -> bool:
        """Whether the clusters are far from separate Gaussians, so that distances say little alone."""
        return self.space.freedom < self.space.dimension / 3 or self.overlap > ROUGH_OVERLAP


class Search:
    """The loop, less the ideas in `without`."""

    def __init__(self, without: Collection[str] = ()) -> None:
        self.guided = "dynamics" not in without
        self.guides_rows = self.guided and "boundaries" not in without
        self.joins = self.guided and "merge" not in without

    def settle(self, sample: Sample, clusters: Array, states: Array | None, eager: bool, rounds: int) -> Fit:
        """Improve the clusters until they stop changing.

        Args:
            sample: the rows.
            clusters: [n] to start from; NONE for rows that have none yet.
            states: [n] the states that these clusters were joined into, if they were.
            eager: whether geometry alone may start a cluster. If not, the dynamics must vouch for each.
            rounds: the most times that the noise is estimated.
        """
        steps, clusters = sample.steps, compact(clusters)[sample.originals]
        described = clusters if states is None else states
        settled, fresh = None, False
        for remaining in reversed(range(rounds)):
            space, start = Space(sample, clusters), clusters
            # A fresh split is rough, and gets a round to sharpen before it must show a gap.
            clusters = self._regroup(sample, space, clusters, described, eager, fresh and remaining > 0)
            described = clusters if states is None else compact(majority(states, clusters)[clusters])
            fresh = False
            if _is_shattered(clusters):
                break
            if not remaining or start.min() == NONE or agreement(compact(start), clusters) < STEADY:
                continue  # the noise is still far off, and so would any split be
            if settled is not None and _alike(settled, clusters):
                break
            settled = clusters
            if eager:
                clusters = split_by_shape(space, clusters)
            if self.guided:
                clusters = split_by_history(space, clusters, steps.groupings(described))
            if self.guided and not eager and clusters.max() == settled.max():
                clusters = split_by_trial(steps, sample.evened(clusters), clusters, described)
            clusters = compact(clusters[sample.originals])
            fresh = clusters.max() > settled.max()
            if not fresh and _alike(compact(start), clusters):
                break
        return Fit(sample, space, clusters, self.joined(steps, clusters, described), eager)

    def joined(self, steps: Steps, clusters: Array, states: Array) -> Array:
        """The state of each cluster; `states` [n] are the best so far."""
        joins = self.joins and clusters.max() < len(clusters) / 2
        return join(steps, clusters, states) if joins else np.arange(clusters.max() + 1)

    def _regroup(
        self, sample: Sample, space: Space, clusters: Array, states: Array, eager: bool, lenient: bool
    ) -> Array:
        steps, guides = sample.steps, []
        picked = eager or not self.guided
        least_gap = 0 if lenient else LEAST_GAP if picked else LEAST_GAP / 2
        clusters = merge(space, sample.without_copies(clusters), least_gap, picked)
        if self.guided and not eager and clusters.max() > 0:
            if not lenient:
                clusters = sample.without_copies(prune(steps, clusters[sample.originals], states))
            if self.guides_rows:
                way_in = steps.previous(combine(states, steps.actions, steps.levels))
                guides = [steps.previous(states), way_in, combine(steps.following(states), steps.rewards)]
        assigned = assign(space, clusters, eager, guides)
        if clusters.max() < assigned.max() and not _is_shattered(assigned):
            return merge(space, sample.without_copies(assigned))[sample.originals]
        return assigned


def _is_shattered(clusters: Array) -> bool:
    return bool(clusters.max() > max(SHATTERED * len(clusters), 100))


def _alike(clusters: Array, others: Array) -> bool:
    return clusters.max() == others.max() and agreement(clusters, others) > SETTLED
