"""Observations that fill only part of their space, like a short noisy vector mixed into a longer one."""

import numpy as np

from bmdp_agents.protocols import Array

MAX_FEATURES = 1_024  # the search is cubic in them
IDLE_VARIANCE = 1e-4  # in units of the noise
IDLE_SHARE = 0.1  # fewer idle directions than this share leave the noise round enough
ROWS_PER_DIRECTION = 2  # with fewer, directions look idle for want of rows


def idle_directions(rows: Array, scales: Array) -> Array:
    """A basis [k, d] of the directions in which centred rows with noise `scales` do not vary, if many."""
    dimensions = rows.shape[1]
    none = np.zeros((0, dimensions), rows.dtype)
    if not 0 < dimensions <= min(MAX_FEATURES, len(rows)):
        return none
    probes = (rows[:: max(1, len(rows) // (ROWS_PER_DIRECTION * dimensions))] / scales).astype(float)
    variances, axes = np.linalg.eigh(probes.T @ probes / len(probes))
    idle = variances < IDLE_VARIANCE
    if idle.all() or idle.mean() < IDLE_SHARE or len(probes) < ROWS_PER_DIRECTION * (~idle).sum():
        return none
    return axes.T[idle].astype(rows.dtype) / scales
