"""The metric in which noise is round: feature scales, loud directions, and each level's own offset."""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.decoders.auto.arrays import compact, group_means, group_sums, squared_norms, top_directions
from bmdp_agents.decoders.auto.grouping import surprise
from bmdp_agents.protocols import Array

FLOOR = 1e-5  # the least noise variance, as a share of the feature's whole variance
ROBUST_PAIRS = 512
QUARTILE_GAP = 0.4506  # a quarter of the gaps between two standard normal draws are smaller
LOUD_CANDIDATES = 8
LOUD_VARIANCE = 3.0  # a direction this much noisier than the rest is scaled down
OFFSET_EVIDENCE = 8.0  # nats; about 1 level in 3,000 gets an offset by chance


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
    centre = observations.mean(0, dtype=float)
    rows = (observations - centre).astype(np.float32)
    residuals, freedom = _residuals(rows, levels, labels)
    scales = _scales(rows, residuals, freedom, rng)
    rows /= scales
    residuals /= scales
    loud, damping = _loud_directions(rows, residuals, freedom, rng)
    n_levels, dimensions = levels.max() + 1, rows.shape[1]
    metric = Metric(centre, scales, loud, damping, np.zeros((n_levels, dimensions)), np.zeros(n_levels))
    rows = metric.damp(rows)
    if n_levels > 1 and not pool_levels:
        rows = _remove_offsets(rows, levels, labels, metric)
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
    plain = np.einsum("ij,ij->j", residuals, residuals) / len(residuals)
    first = rng.integers(len(residuals), size=ROBUST_PAIRS)
    second = (first + rng.integers(1, len(residuals), size=ROBUST_PAIRS)) % len(residuals)
    gaps = np.abs(residuals[first] - residuals[second]).T.copy()
    gaps.partition(ROBUST_PAIRS // 4)
    robust = (gaps[:, ROBUST_PAIRS // 4] / QUARTILE_GAP) ** 2
    # Near ties come from clipped or discrete values, and say nothing about noise.
    return np.where((robust < plain / 2.5) & (robust > 1e-6 * plain), robust, plain)


def _scales(rows: Array, residuals: Array, freedom: int, rng: np.random.Generator) -> Array:
    """Each feature's noise, shrunk towards the common one as far as sampling error explains the spread."""
    whole = np.einsum("ij,ij->j", rows, rows) / len(rows)
    whole = np.where(whole > 0, whole, whole.max() or 1.0)
    logs = np.log(np.maximum(_variances(residuals, rng), FLOOR * whole))
    error, middle = 2 / freedom, np.median(logs)
    spread = (1.4826 * np.median(np.abs(logs - middle))) ** 2
    kept = max(0.0, 1 - 2 * error / spread) if spread > 0 else 0.0
    common = middle + error / 3  # the median of a χ² lies below its mean
    reach = 3 * np.sqrt(error)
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


def _remove_offsets(rows: Array, levels: Array, labels: Array, metric: Metric) -> Array:
    """Take out what each level adds in directions that tell no states of one level apart."""
    level_means, counts = group_means(rows, levels)
    if np.median(counts) < 2:
        return rows
    n_groups, dimensions = labels.max() + 1, rows.shape[1]
    sizes = np.sqrt(np.bincount(labels), dtype=np.float32)[:, None]
    contrasts = group_sums(rows - level_means[levels], labels, n_groups) / sizes
    _, strengths, directions = np.linalg.svd(contrasts, full_matrices=False)
    signal = directions[strengths > 0.5 * (np.sqrt(dimensions) + np.sqrt(n_groups))]
    free = dimensions - len(signal)
    if not free:
        return rows
    offsets = level_means - level_means @ signal.T @ signal
    statistics = counts * squared_norms(offsets)
    widespread = np.median(statistics) > free + 2 * np.sqrt(2 * free)
    shifted = (counts > 1) & (widespread | (surprise(statistics, free) > OFFSET_EVIDENCE))
    if not shifted.any():
        return rows
    metric.offsets[shifted] = offsets[shifted]
    metric.offset_errors[shifted] = 1 / counts[shifted]
    inside = rows @ signal.T @ signal
    inflation = (1 - metric.offset_errors).astype(np.float32) ** -0.5  # an offset absorbs part of the noise
    return inside + (rows - inside - metric.offsets.astype(np.float32)[levels]) * inflation[levels, None]
