"""The rows of a sample in the coordinates where, given their clusters, noise is round and of size 1."""

import numpy as np
from scipy import special

from bmdp_agents.decoders.auto.arrays import (
    combine,
    group_means,
    group_sizes,
    group_sums,
    quantiles,
    squared_norms,
)
from bmdp_agents.decoders.auto.noise import fit_whitener
from bmdp_agents.decoders.auto.sample import Sample
from bmdp_agents.protocols import NONE, Array

SIGNIFICANCE = 11.5  # −log of every test's false-alarm rate, which is 1 in 100,000
LEAST_GAP = 14.0  # between states, squared; slicing an even spread into bins gives 12
LEAST_PERSISTENCE = 0.03  # a lower persistence is chance
PICTURE_RANK = 32  # directions of nuisance, such as lighting; a full covariance of pixels takes too long
PEAK = 9.0  # a squared deviation that few columns reach by chance
PEAK_MARGIN = 5.0  # times the upper quartile of the rows' peak energies
LEVEL_ACCURACY = 0.8  # chance gives 0.2


def chi_square_limit(freedom: float | Array, significance: float | Array = SIGNIFICANCE) -> Array:
    """What χ² divided by its degrees of freedom exceeds with that −log chance (Wilson and Hilferty)."""
    spread = 2 / (9 * freedom)
    return (1 - spread - special.ndtri_exp(-np.asarray(significance)) * np.sqrt(spread)) ** 3


def peak_energy(differences: Array, errors: Array) -> Array:
    """What the few largest columns of differences [n, d], of variances `errors` [n], add to χ² (Fan 1996).

    A small thing in a large picture moves χ² less than the noise of all other pixels does.
    """
    return np.maximum(differences**2 / errors.astype(np.float32)[:, None] - PEAK, 0).sum(1)


class Space:
    """Fits the noise under `clusters`, in which NONE marks rows that take no part.

    Attributes:
        rows: [n, d] whitened, less their level's offset. Each lies as far from its cluster's mean as it would
            have had it been left out of the fit, so old rows and new ones can be treated alike.
        dimension: the mean squared distance of a row from its state's mean.
        freedom: those of the χ² whose upper tail matches these distances; lower for heavy tails.
        persistence: the correlation between the noise of two rows of one episode.
        peak_limit: the `peak_energy` beyond which a difference is no noise. It is finite only for pictures,
            whose sums of pixels have light tails.
    """

    def __init__(self, sample: Sample, clusters: Array, round_only: bool = False) -> None:
        self.sample, self.steps, self.originals, steps = sample, sample.steps, sample.originals, sample.steps
        clusters = sample.without_copies(clusters)
        cells, by_level = _cells(clusters, steps.levels if sample.data.shows_level else None)
        sizes = np.append(group_sizes(cells), 0)[cells]
        fitted = np.flatnonzero(sizes > 1)
        inflation = (sizes[fitted] / (sizes[fitted] - 1)).astype(np.float32)

        def residuals_of(rows: Array) -> Array:
            if by_level:
                rows = _less_level_means(rows, steps.levels)
            return rows[fitted] - group_means(rows, cells)[cells[fitted]]

        residuals = residuals_of(sample.rows)
        rank = PICTURE_RANK if sample.view.picture and sample.rows.shape[1] > 8 * PICTURE_RANK else None
        rank = 0 if round_only or "directions" in sample.data.without else rank
        self.whitener, leverages, self.dimension = fit_whitener(residuals, inflation, sample.floors, rank)
        self.rows = self.whitener.apply(sample.rows)
        residuals = residuals_of(self.rows)
        stretch = 1 / np.sqrt(1 - leverages)
        self.rows[fitted] += (stretch - 1)[:, None] * residuals
        self.rows = self.rows[sample.originals]
        residuals *= stretch[:, None]
        # Tails that only some clusters have are states that hide there.
        distances, owners = squared_norms(residuals) * inflation, clusters[fitted] + 1
        largest = owners == np.bincount(owners).argmax()
        self.freedom = _tail_freedom(distances, self.dimension)
        if largest.sum() >= 50:
            self.freedom = max(self.freedom, _tail_freedom(distances[largest], self.dimension))
        self.persistence = _persistence(residuals, steps.episodes[fitted])
        self.peak_limit = np.inf
        if sample.view.picture and not sample.view.kernel and "peaks" not in sample.data.without:
            usual = quantiles(peak_energy(residuals, 1 / inflation), [0.75])[0]
            self.peak_limit = 2 * SIGNIFICANCE + PEAK_MARGIN * float(usual)
        self.offsets = np.zeros((1, self.rows.shape[1]), np.float32)
        if sample.data.shows_level:
            means = None if sample.level_means is None else self.whitener.apply(sample.level_means)
            self.offsets = _level_offsets(self.rows, steps.levels, clusters, self.dimension, means)
            self.rows -= self.offsets[steps.levels]

    def limit(self, significance: float | Array = SIGNIFICANCE) -> Array:
        """The squared distance from its state's mean that a row exceeds with chance exp(−significance)."""
        return self.dimension * chi_square_limit(self.freedom, significance)

    def outlier_limit(self, significance: float = SIGNIFICANCE) -> float:
        """The same, but never so near that two states could not be told apart there."""
        return max(float(self.limit(significance)), self.dimension + 2 * LEAST_GAP)

    def effective_sizes(self, clusters: Array) -> Array:
        """How many independent rows each cluster is worth, when rows of one episode are alike."""
        sizes, visits = group_sizes(clusters), combine(clusters, self.steps.episodes)
        members = clusters != NONE
        companions = np.bincount(clusters[members], (group_sizes(visits)[visits] - 1)[members], len(sizes))
        return sizes**2 / np.maximum(sizes + self.persistence * companions, 1)


def _cells(clusters: Array, levels: Array | None) -> tuple[Array, bool]:
    """Groups of rows that differ by noise alone, and whether each level's mean must first be taken off."""
    n_grouped = len(clusters) - np.count_nonzero(np.append(group_sizes(clusters), 0)[clusters] < 2)
    if n_grouped < 2:
        return np.zeros(len(clusters), np.int64), False
    if levels is None:
        return clusters, False
    cells = combine(clusters, levels)
    sizes = group_sizes(cells)
    return (cells, False) if sizes[sizes > 1].sum() >= n_grouped / 3 else (clusters, True)


def _less_level_means(rows: Array, levels: Array) -> Array:
    sizes = group_sizes(levels)[levels, None]
    return (rows - group_means(rows, levels)[levels]) * np.sqrt(sizes / np.maximum(sizes - 1, 1), dtype="f")


def _tail_freedom(distances: Array, dimension: int) -> float:
    """Cube roots of χ² are normal, with a spread that tells the degrees of freedom."""
    middle, upper = np.cbrt(quantiles(distances, [0.5, 0.9]))
    spread = (upper - middle) / 1.2816 / np.cbrt(max(dimension, 1))
    return float(np.clip(2 / (9 * spread**2 + 1e-12), 1, max(dimension, 1)))


def _persistence(residuals: Array, episodes: Array) -> float:
    sizes, energy = group_sizes(episodes), float(squared_norms(residuals).sum())
    shared = float(squared_norms(group_sums(residuals, episodes)).sum()) - energy
    pairs = float(sizes @ (sizes - 1))
    return float(np.clip(shared / pairs / (energy / len(residuals)), 0, 1)) if pairs and energy else 0.0


def _level_offsets(rows: Array, levels: Array, clusters: Array, dimension: int, means: Array | None) -> Array:
    """Each level's mean row, but for the directions in which clusters differ within a level."""
    offsets, sizes = group_means(rows, levels), group_sizes(clusters)
    contrasts = group_sums(rows - offsets[levels], clusters) / np.sqrt(np.maximum(sizes, 1))[:, None]
    strengths, mixes = np.linalg.eigh(contrasts @ contrasts.T)
    real = strengths > 2 * (np.sqrt(len(sizes)) + np.sqrt(dimension)) ** 2  # twice what noise would give
    axes = (mixes.T[real] / np.sqrt(strengths[real])[:, None] @ contrasts).astype(np.float32)
    offsets = offsets - offsets.mean(0) if means is None else means - means.mean(0)
    return offsets - offsets @ axes.T @ axes


def shows_level(sample: Sample) -> bool:
    """Whether the level can be read from most rows, even against its neighbours, as no state allows."""
    levels, sizes = sample.steps.levels, group_sizes(sample.steps.levels)
    if len(sizes) < 3 or np.median(sizes) < 2:
        return False
    rows = Space(sample, levels).rows
    means = group_means(rows, levels)
    residuals = (rows - means[levels]) * (sizes / np.maximum(sizes - 1, 1)).astype(np.float32)[levels, None]
    own, right = squared_norms(residuals), np.ones(len(rows), bool)
    for shift in (-2, -1, 1, 2):
        others = (levels + shift) % len(sizes)
        right &= (own < squared_norms(rows - means[others])) | (others == levels)
    late = levels >= len(sizes) // 2  # where the states have had time to spread
    return bool(right[late].mean() > LEVEL_ACCURACY)
