"""Directions within one state's observations along which it may hide two."""

from collections.abc import Iterator

import numpy as np

from bmdp_agents.decoders.auto.arrays import combine, group_sums
from bmdp_agents.decoders.auto.control import Steps
from bmdp_agents.protocols import Array

SOFTENINGS = (1e-3, 0.1)  # whitening stops at these shares of the top variance: nearly full, and mild


def projections(
    features: Array, ids: Array, steps: Steps, levels: Array, labels: Array, label: int, use_contexts: bool
) -> Iterator[Array]:
    """Each distinct observation along the directions that vary most or that contexts predict."""
    inside = labels == label
    centred = features - features[ids[inside]].mean(0)
    members = centred[ids[inside]]
    variances, axes = np.linalg.eigh(members.T @ members / len(members))
    yield centred @ axes[:, -1]
    if not use_contexts or variances[-1] <= 0:
        return
    into, out_of = inside[steps.there], inside[steps.here]
    origins = labels[steps.here[into]]
    outcomes = combine(labels[steps.there[out_of]], steps.rewards[out_of])
    moves_in, moves_out, rows = steps.moves[into], steps.moves[out_of], centred @ axes
    entered, left = rows[ids[steps.there[into]]], rows[ids[steps.here[out_of]]]
    coarse = _explained(rows[ids[inside]], levels[inside]) + _explained(entered, origins)
    arrival = _explained(entered, combine(moves_in, origins), steps.levels[into])
    departure = _explained(left, combine(moves_out, outcomes), moves_out)
    for softening in SOFTENINGS:
        whiten = (np.maximum(variances, 0) + softening * variances[-1]) ** -0.5
        for scatter in coarse, arrival + departure, coarse + arrival + departure:
            yield rows @ (whiten * np.linalg.eigh(scatter * whiten * whiten[:, None])[1][:, -1])


def _explained(rows: Array, contexts: Array, given: Array | None = None) -> Array:
    """The scatter [d, d] that contexts explain beyond chance, and beyond coarser contexts `given`."""
    if not len(rows):
        return np.zeros((rows.shape[1],) * 2)
    given = np.zeros(len(rows), np.int64) if given is None else given
    coarse_sizes = np.bincount(given)
    rows = rows - (group_sums(rows, given, len(coarse_sizes)) / np.maximum(coarse_sizes, 1)[:, None])[given]
    sizes = np.bincount(contexts)
    sums = group_sums(rows, contexts, len(sizes))
    chance = (1 / sizes[contexts] - 1 / coarse_sizes[given]) * (
        1 + 1 / np.maximum(coarse_sizes[given] - 1, 1)
    )
    return (sums.T / np.maximum(sizes, 1)) @ sums - (rows.T * chance) @ rows
