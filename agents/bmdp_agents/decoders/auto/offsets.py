"""What each level adds to its observations, when that is mixed into the same features as the state."""

import numpy as np

from bmdp_agents.decoders.auto.arrays import (
    group_means,
    group_sums,
    squared_distances,
    squared_norms,
    top_directions,
)
from bmdp_agents.protocols import Array

LEAST_OFFSET = 0.3  # a smaller excess over the noise may be an error in estimating the noise
HIDDEN_VARIANCE = 1.3  # relative to the most that pure noise shows in any direction
PROBES = 200


def fit_offsets(
    rows: Array, levels: Array, labels: Array, rng: np.random.Generator
) -> tuple[Array, Array, Array] | None:
    """Offsets [levels, d], their variances [levels], and the rows without them; None if levels add nothing.

    Rows have unit noise. Offsets leave out the directions that tell states apart.
    """
    level_means, counts = group_means(rows, levels)
    if np.median(counts) < 2 or not _stand_out(level_means, counts, rows.shape[1]):
        return None
    signal = _state_directions(rows, levels, labels, level_means, rng)
    offsets = level_means - level_means @ signal.T @ signal
    if len(signal) >= rows.shape[1] or not _stand_out(offsets, counts, rows.shape[1] - len(signal)):
        return None
    inside = rows @ signal.T @ signal
    if not _show_level(rows - inside, levels, offsets, counts):
        return None
    offsets[counts < 2] = 0
    errors = np.where(counts > 1, 1 / np.maximum(counts, 1), 0)
    inflation = (1 - errors).astype(np.float32) ** -0.5  # an offset absorbs part of the noise
    return offsets, errors, inside + (rows - inside - offsets[levels]) * inflation[levels, None]


def _state_directions(
    rows: Array, levels: Array, labels: Array, level_means: Array, rng: np.random.Generator
) -> Array:
    """An orthonormal basis of the differences between states within levels."""
    group_centres, sizes = group_means(rows, labels)
    residuals = rows - group_centres[labels]
    contrasts = group_sums(rows - level_means[levels], labels, len(sizes)) / np.sqrt(sizes)[:, None]
    # States that no label separates yet show as excess variance within levels.
    residuals = (residuals - group_means(residuals, levels)[0][levels])[:: 1 + len(rows) // 1024]
    hidden = top_directions(residuals, 2, rng, passes=1)
    edge = (1 + np.sqrt(rows.shape[1] / len(residuals))) ** 2
    hidden = hidden[((residuals @ hidden.T) ** 2).mean(0) > HIDDEN_VARIANCE * edge]
    chance = np.sqrt(rows.shape[1]) + np.sqrt(len(sizes))
    spanning = np.vstack([contrasts / chance, hidden]).astype(np.float32)
    strengths, mixes = np.linalg.eigh(spanning.astype(float) @ spanning.T)
    strong = strengths > max(1, 1e-9 * strengths[-1])
    return ((mixes[:, strong] / np.sqrt(strengths[strong])).T @ spanning).astype(np.float32)


def _show_level(rows: Array, levels: Array, offsets: Array, counts: Array) -> bool:
    """Whether single rows give their level away. Means also differ where levels only mix states unevenly."""
    probes = np.flatnonzero(counts[levels] > 1)[:: 1 + len(rows) // PROBES]
    own, every = levels[probes], np.arange(len(probes))
    distances, rest = squared_distances(rows[probes], offsets), counts[own] - 1
    left_out = distances[every, own] * (1 + 1 / rest) ** 2 - rows.shape[1] / rest
    distances -= rows.shape[1] / np.maximum(counts, 1)
    distances[every, own] = left_out
    return bool((distances.argmin(1) == own).mean() > min(0.9, 0.4 + 1.5 / len(counts)))


def _stand_out(means: Array, counts: Array, dimensions: int) -> bool:
    """Whether the typical level's mean lies further from 0 than noise explains."""
    ratio = np.median(counts * squared_norms(means)) / dimensions
    return bool(ratio > 1 + max(LEAST_OFFSET, 3 * np.sqrt(2 / dimensions)))
