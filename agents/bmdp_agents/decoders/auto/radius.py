"""Clusters of nearly exact rows, whose little noise follows no one law: all within a radius of their mean."""

from collections.abc import Iterator

import numpy as np

from bmdp_agents.decoders.auto.arrays import (
    compact,
    fingerprints,
    group_means,
    quantiles,
    squared_distances,
    squared_norms,
)
from bmdp_agents.decoders.auto.clusters import is_shattered, leaders
from bmdp_agents.decoders.auto.fit import FULL_OVERLAP, Fit
from bmdp_agents.decoders.auto.joining import join
from bmdp_agents.decoders.auto.model import NearestMean
from bmdp_agents.decoders.auto.noise import Whitener
from bmdp_agents.decoders.auto.sample import Sample
from bmdp_agents.protocols import Array

SHARES = 0.5, 0.2, 0.05  # of a typical row's squared length; rows with nothing in common differ by 2


def fit_radii(sample: Sample, held: NearestMean | None = None) -> Iterator[Fit]:
    """A fit for each radius that gives more clusters than the last, or for that of `held`."""
    _, firsts, kinds = np.unique(fingerprints(sample.rows), return_index=True, return_inverse=True)
    used = sample.rows[:, sample.rows.any(0)]  # a colour is absent from most of the picture
    rows, n_clusters = used[firsts], 0
    for limit in held.limits[:1] if held else np.multiply(SHARES, quantiles(squared_norms(rows), [0.5])):
        clusters = leaders(rows, limit)[kinds]
        if not held and is_shattered(clusters, sample):
            return
        for _ in range(2):
            clusters = compact(squared_distances(rows, group_means(used, clusters)).argmin(1))[kinds]
        if n_clusters < (n_clusters := clusters.max() + 1):
            distances = squared_distances(rows, group_means(used, clusters))[kinds]
            yield _fit(sample, clusters, distances, float(limit))


def _fit(sample: Sample, clusters: Array, distances: Array, limit: float) -> Fit:
    means, joined = group_means(sample.rows, clusters), join(sample.data, clusters, clusters)
    states = joined[clusters]
    others = np.where(states[:, None] == joined, np.inf, distances).min(1)
    overlap = float(np.mean(others < 2 * distances.min(1))) / 2  # such a row may go either way
    ones = np.ones(means.shape[1], np.float32)
    whitener, offsets, sizes = Whitener(ones, means[:0], ones[:0]), 0 * ones[None], np.ones(len(means))
    model = NearestMean(
        sample.origin, "radius", sample.view, whitener, offsets, means, sizes, joined, True, 0, (limit, limit)
    )
    return Fit(
        sample.origin,
        sample.steps,
        clusters,
        states,
        lambda: model,
        True,
        overlap,
        min(1, overlap / FULL_OVERLAP),
    )
