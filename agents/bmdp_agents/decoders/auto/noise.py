"""The metric in which noise is round: feature scales, loud directions, and each level's own offset."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bmdp_agents.decoders.auto.arrays import combine, group_means, top_directions
from bmdp_agents.decoders.auto.offsets import fit_offsets
from bmdp_agents.decoders.auto.span import idle_directions
from bmdp_agents.protocols import Array
from bmdp_agents.saving.schema import saved

FLOOR = 1e-5  # the least noise variance, as a share of the feature's whole variance
TRIM, TRIMMED_VARIANCE = 3.0, 0.97  # deviations beyond 3σ may be a rare state; a Gaussian keeps this variance
NOISE_ENTRIES = 2**19  # bounds the work on wide observations
PAIRS = 512
MAX_SUSPECTS = 512  # only so many features, the noisiest, are searched for hidden states
RESCALINGS = 3  # a loud direction inflates every feature's scale, so they are estimated again without it
SETTLED_SCALES = 0.05
LEAST_REACH = 0.7  # a feature's log variance may be pulled this far towards the others', whatever the data
QUARTILE_GAP = 0.4506  # a quarter of the gaps between two standard normal draws are smaller
LOUD_CANDIDATES = 12
LOUD_VARIANCE = 3.0  # a direction this much noisier than the rest is scaled down


@saved("auto-metric")
@dataclass(frozen=True)
class Metric:
    """Maps an observation at a level to coordinates with unit noise."""

    centre: Array  # [d]
    scales: Array  # [d]
    loud: Array  # [k, d] orthonormal
    damping: Array  # [k] the share of each loud direction that is taken out
    offsets: Array  # [levels, d]
    offset_errors: Array  # [levels] the variance that estimating each offset adds
    n_idle: int  # directions in which observations have no noise, and a fit's rows were given some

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
    scales, quiet = np.ones(rows.shape[1], np.float32), (noise := _noise(rows, levels, labels, rng))
    idle = None
    for _ in range(RESCALINGS):
        change = _scales(rows, quiet)
        if idle is None:
            idle = idle_directions(rows, change)
        # The same noise in fewer directions is louder in each.
        change /= np.float32(1 - len(idle) / len(change)) ** 0.5
        scales, noise = scales * change, noise.map(partial(np.multiply, 1 / change))
        rows /= change
        loud = _loud_directions(rows, noise, len(change) - len(idle), rng)
        metric = Metric(centre, scales, *loud, *_no_offsets(rows, levels), len(idle))
        if not len(metric.loud) or (np.abs(np.log(change)).mean() < SETTLED_SCALES):
            break
        quiet = noise.map(metric.damp)
    rows = metric.damp(rows)
    if idle is not None and len(idle):  # made-up noise there makes the whole round
        rows += rng.standard_normal((len(rows), len(idle)), np.float32) @ np.linalg.qr((idle * scales).T)[0].T
    if levels.any() and not pool_levels and (found := fit_offsets(rows, levels, labels, rng)):
        offsets, errors, rows = found
        metric = replace(metric, offsets=offsets, offset_errors=errors)
    return metric, rows


def _no_offsets(rows: Array, levels: Array) -> tuple[Array, Array]:
    return np.zeros((levels.max() + 1, rows.shape[1]), np.float32), np.zeros(levels.max() + 1)


class Noise(NamedTuple):
    """Two views of the variation within cells."""

    residuals: Array  # [n, d] from the cell's mean
    differences: Array  # [PAIRS, d] between rows of one cell; a hidden state leaves many of them unchanged
    freedom: int

    def map(self, transform: Callable[[Array], Array]) -> "Noise":
        return Noise(transform(self.residuals), transform(self.differences), self.freedom)


def _noise(rows: Array, levels: Array, labels: Array, rng: np.random.Generator) -> Noise:
    """Within cells, which no offset affects, or within groups if cells are too small."""
    for groups in combine(levels, labels), labels, 0 * labels:
        if (freedom := len(rows) - groups.max() - 1) >= max(4, len(rows) / 8):
            break
    means, sizes = group_means(rows, groups)
    shared = np.flatnonzero(sizes[groups] > 1)
    shared = shared[:: 1 + len(shared) * rows.shape[1] // NOISE_ENTRIES]
    own = groups[shared]
    inflation = np.sqrt(sizes[own] / (sizes[own] - 1), dtype=np.float32)
    pairs = min(PAIRS, 4 * len(shared), max(PAIRS // 4, NOISE_ENTRIES // rows.shape[1]))
    members, starts, cells = np.argsort(groups, kind="stable"), sizes.cumsum() - sizes, rng.choice(own, pairs)
    first = rng.integers(sizes[cells])
    second = (first + rng.integers(1, sizes[cells])) % sizes[cells]
    return Noise(
        (rows[shared] - means[own]) * inflation[:, None],
        rows[members[starts[cells] + first]] - rows[members[starts[cells] + second]],
        max(1, min(int(freedom), len(shared))),
    )


def _variances(noise: Noise) -> Array:
    """Of each column. Where its values bunch, a state is hiding in it, and the bunches' variance counts."""
    squares = noise.residuals**2
    plain = squares.mean(0)
    for _ in range(2):
        usual = squares <= TRIM**2 * plain
        trimmed = np.einsum("ij,ij->j", squares, usual) / np.maximum(usual.sum(0), 1) / TRIMMED_VARIANCE
        plain = np.where(trimmed > 1e-6 * plain, trimmed, plain)
    suspects = np.argsort(plain)[-MAX_SUSPECTS:]
    gaps = np.abs(noise.differences.T[suspects])
    pairs = gaps.shape[1]
    gaps[gaps == 0] = np.inf  # ties come from clipped or discrete values, and say nothing about noise
    gaps.partition(pairs // 4)
    robust = (gaps[:, pairs // 4] / QUARTILE_GAP) ** 2
    bunched = (robust < plain[suspects] / (1.5 + 24 / np.sqrt(pairs))) & (robust > 1e-6 * plain[suspects])
    plain[suspects[bunched]] = robust[bunched]
    return plain


def _scales(rows: Array, noise: Noise) -> Array:
    """Each feature's noise, shrunk towards the common one as far as sampling error explains the spread."""
    whole = np.einsum("ij,ij->j", rows, rows) / len(rows)
    whole = np.where(whole > 0, whole, whole.max() or 1.0)
    logs = np.log(np.maximum(_variances(noise), FLOOR * whole))
    error, middle = 2 / noise.freedom, np.median(logs)
    spread = (1.4826 * np.median(np.abs(logs - middle))) ** 2
    kept = max(0.0, 1 - 2 * error / spread) if spread > 0 else 0.0
    common = middle + error / 3  # the median of a χ² lies below its mean
    reach = max(LEAST_REACH, 3 * np.sqrt(error))
    return np.exp(np.clip(common + kept * (logs - middle), logs - reach, logs + reach) / 2).astype(np.float32)


def _loud_directions(
    rows: Array, noise: Noise, dimensions: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Directions, such as an image's brightness, along which a state's observations spread with no gap."""
    candidates = top_directions(rows[:: 1 + len(rows) // 512], LOUD_CANDIDATES, rng, passes=1)
    inside, freedom = noise.map(lambda views: views @ candidates.T), noise.freedom
    strengths, axes = np.linalg.eigh(inside.residuals.T @ inside.residuals)
    strengths, axes = strengths[::-1], axes[:, ::-1]
    variances = _variances(inside.map(lambda views: views @ axes))
    n, ranks = len(noise.residuals), np.arange(1, len(variances) + 1)
    # The noise that each direction and the louder ones leave in the rest. Few rows understate it.
    left = (np.vdot(noise.residuals, noise.residuals) - strengths.cumsum(dtype=float)) / n
    floors = left / np.maximum(dimensions - ranks, 1) / np.maximum(1 - ranks / freedom, 0.5)
    usable = (ranks <= freedom // 4) & (ranks <= 0.8 * dimensions) & (floors > FLOOR)
    # Pure noise also has a loudest direction, the more so with few rows.
    bar = LOUD_VARIANCE * (1 + np.sqrt(len(candidates) / freedom)) ** 2
    if dimensions > len(rows):  # such directions are fitted to the rows' own noise
        bar = max(bar, 2 * dimensions / len(rows))
    floor = min(1, floors[usable & (variances > bar * floors)].min(initial=1))
    loud = (variances > bar * floor) & (ranks <= freedom // 4)
    return axes.T[loud] @ candidates, 1 - (floor / variances[loud]).astype(np.float32) ** 0.5
