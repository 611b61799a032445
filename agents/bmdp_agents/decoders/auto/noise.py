"""The metric in which noise is round: feature scales, loud directions, and each level's own offset."""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.decoders.auto.arrays import compact, group_means, group_sums, squared_norms, top_directions
from bmdp_agents.protocols import Array

FLOOR = 1e-5  # the least noise variance, as a share of the feature's whole variance
TRIM, TRIMMED_VARIANCE = 3.0, 0.97  # deviations beyond 3σ may be a rare state; a Gaussian keeps this variance
ROBUST_ENTRIES = 2**18  # bounds the work on wide observations
RESCALINGS = 2  # a loud direction inflates every feature's scale, so they are estimated again without it
LEAST_REACH = 0.7  # a feature's log variance may be pulled this far towards the others', whatever the data
QUARTILE_GAP = 0.4506  # a quarter of the gaps between two standard normal draws are smaller
LOUD_CANDIDATES = 8
LOUD_VARIANCE = 3.0  # a direction this much noisier than the rest is scaled down
LEAST_OFFSET = 0.3  # a smaller excess over the noise may be an error in estimating the noise
HIDDEN_VARIANCE = 1.3  # relative to the most that pure noise shows in any direction


@dataclass(frozen=True)
class Metric:
    """Maps an observation at a level to coordinates with unit noise."""

    centre: Array  # [d]
    scales: Array  # [d]
    loud: Array  # [k, d] orthonormal
    damping: Array  # [k] the share of each loud direction that is taken out
    offsets: Array  # [levels, d]
    offset_errors: Array  # [levels] the variance that estimating each offset adds

    def damp(self, rows: Array) -> Array:
        return rows - (rows @ self.loud.T * self.damping) @ self.loud if len(self.loud) else rows

    def apply(self, observations: Array, levels: Array) -> Array:
        return self.damp((observations - self.centre) / self.scales) - self.offsets[levels]


def fit_metric(
    observations: Array, levels: Array, labels: Array, rng: np.random.Generator, pool_levels: bool
) -> tuple[Metric, Array]:
    """The metric under these labels, and the observations in it."""
    centre = observations.mean(0, dtype=float).astype(np.promote_types(observations.dtype, np.float32))
    rows = (observations - centre).astype(np.float32, copy=False)
    residuals, freedom = _residuals(rows, levels, labels)
    residuals = residuals[:: 1 + residuals.size // (4 * ROBUST_ENTRIES)]
    freedom = min(freedom, len(residuals))
    scales, quiet = np.ones(rows.shape[1], np.float32), residuals
    for _ in range(RESCALINGS):
        change = _scales(rows, quiet, freedom, rng)
        scales, residuals = scales * change, residuals / change
        rows /= change
        loud, damping = _loud_directions(rows, residuals, freedom, rng)
        if not len(loud):
            break
        quiet = residuals - (residuals @ loud.T * damping) @ loud
    n_levels, dimensions = levels.max() + 1, rows.shape[1]
    metric = Metric(
        centre, scales, loud, damping, np.zeros((n_levels, dimensions), np.float32), np.zeros(n_levels)
    )
    rows = metric.damp(rows)
    if n_levels > 1 and not pool_levels:
        rows = _remove_offsets(rows, levels, labels, metric, rng)
    return metric, rows


def _residuals(rows: Array, levels: Array, labels: Array) -> tuple[Array, int]:
    """Deviations from the cell's mean, which no offset affects, or from the group's if cells are too few."""
    for groups in compact(levels * (labels.max() + 1) + labels), labels, 0 * labels:
        if (freedom := len(rows) - groups.max() - 1) >= max(4, len(rows) / 8):
            break
    means, sizes = group_means(rows, groups)
    shared = sizes[groups] > 1
    groups = groups[shared]
    inflation = np.sqrt(sizes[groups] / (sizes[groups] - 1), dtype=np.float32)
    return (rows[shared] - means[groups]) * inflation[:, None], max(1, int(freedom))


def _variances(residuals: Array, rng: np.random.Generator) -> Array:
    """Of each column. Where its values bunch, a state is hiding in it, and the bunches' variance counts."""
    squares = residuals**2
    plain = squares.mean(0)
    for _ in range(2):
        usual = squares <= TRIM**2 * plain
        trimmed = np.einsum("ij,ij->j", squares, usual) / np.maximum(usual.sum(0), 1) / TRIMMED_VARIANCE
        plain = np.where(trimmed > 1e-6 * plain, trimmed, plain)
    pairs = int(np.clip(ROBUST_ENTRIES // residuals.shape[1], 64, 512))
    first = rng.integers(len(residuals), size=pairs)
    second = (first + rng.integers(1, len(residuals), size=pairs)) % len(residuals)
    gaps = np.abs(residuals[first] - residuals[second]).T.copy()
    gaps.partition(pairs // 4)
    robust = (gaps[:, pairs // 4] / QUARTILE_GAP) ** 2
    # Near ties come from clipped or discrete values, and say nothing about noise.
    return np.where((robust < plain / (1.5 + 24 / np.sqrt(pairs))) & (robust > 1e-6 * plain), robust, plain)


def _scales(rows: Array, residuals: Array, freedom: int, rng: np.random.Generator) -> Array:
    """Each feature's noise, shrunk towards the common one as far as sampling error explains the spread."""
    whole = np.einsum("ij,ij->j", rows, rows) / len(rows)
    whole = np.where(whole > 0, whole, whole.max() or 1.0)
    logs = np.log(np.maximum(_variances(residuals, rng), FLOOR * whole))
    error, middle = 2 / freedom, np.median(logs)
    spread = (1.4826 * np.median(np.abs(logs - middle))) ** 2
    kept = max(0.0, 1 - 2 * error / spread) if spread > 0 else 0.0
    common = middle + error / 3  # the median of a χ² lies below its mean
    reach = max(LEAST_REACH, 3 * np.sqrt(error))
    return np.exp(np.clip(common + kept * (logs - middle), logs - reach, logs + reach) / 2).astype(np.float32)


def _loud_directions(
    rows: Array, residuals: Array, freedom: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Directions, such as an image's brightness, along which a state's observations spread with no gap."""
    candidates = top_directions(rows[:: 1 + len(rows) // 512], LOUD_CANDIDATES, rng, passes=1)
    inside = residuals @ candidates.T
    axes = np.linalg.eigh(inside.T @ inside)[1]
    variances = _variances(inside @ axes, rng)
    # Pure noise also has a loudest direction, the more so with few rows.
    chance = (1 + np.sqrt(len(candidates) / freedom)) ** 2
    loud = variances > LOUD_VARIANCE * chance
    loud &= np.arange(len(loud))[::-1] < freedom // 4
    if rows.shape[1] > len(rows):  # such directions are fitted to the rows' own noise
        loud &= variances > 2 * rows.shape[1] / len(rows)
    return axes.T[loud] @ candidates, 1 - variances[loud] ** -0.5


def _remove_offsets(
    rows: Array, levels: Array, labels: Array, metric: Metric, rng: np.random.Generator
) -> Array:
    """Where most levels have an offset, take it out, except along directions that tell states apart."""
    level_means, counts = group_means(rows, levels)
    if np.median(counts) < 2 or not _stand_out(level_means, counts, rows.shape[1]):
        return rows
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
    signal = ((mixes[:, strong] / np.sqrt(strengths[strong])).T @ spanning).astype(np.float32)
    offsets = level_means - level_means @ signal.T @ signal
    if len(signal) >= rows.shape[1] or not _stand_out(offsets, counts, rows.shape[1] - len(signal)):
        return rows
    shifted = counts > 1
    metric.offsets[shifted] = offsets[shifted]
    metric.offset_errors[shifted] = 1 / counts[shifted]
    inside = rows @ signal.T @ signal
    inflation = (1 - metric.offset_errors).astype(np.float32) ** -0.5  # an offset absorbs part of the noise
    return inside + (rows - inside - metric.offsets[levels]) * inflation[levels, None]


def _stand_out(means: Array, counts: Array, dimensions: int) -> bool:
    """Whether the typical level's mean lies further from 0 than noise explains."""
    ratio = np.median(counts * squared_norms(means)) / dimensions
    return bool(ratio > 1 + max(LEAST_OFFSET, 3 * np.sqrt(2 / dimensions)))
