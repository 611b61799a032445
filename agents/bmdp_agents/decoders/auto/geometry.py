"""Clusters from the observations alone: a table, a mixture family or blobs, whichever the data call for."""

import numpy as np

from bmdp_agents.decoders.auto.arrays import (
    combine,
    distinct_rows,
    group_means,
    squared_distances,
    squared_norms,
)
from bmdp_agents.decoders.auto.backdrop import Backdrop
from bmdp_agents.decoders.auto.blocks import Blocks
from bmdp_agents.decoders.auto.family import Components
from bmdp_agents.decoders.auto.table import Table, is_noise_free
from bmdp_agents.decoders.mixtures import choose_family
from bmdp_agents.protocols import Array, Experience

Geometric = Blocks | Components | Table

FEW_DISTINCT = 32
ROWS_PER_BLOB = 8  # with fewer, blobs may just be tiling a subspace
FEW_LOUD = 5  # with more, the loud directions may be the subspaces themselves
WIDE = 512  # among this many features, a few telling ones can drown in the others' noise
TELLING = 24
MISFIT = 3.0  # a row's squared error beyond the noise, in its units, that is no accident


def fit_geometric(
    sample: Experience,
    backdrop: Backdrop,
    previous: Geometric | None,
    pool_levels: bool,
    rng: np.random.Generator,
) -> Geometric:
    X, levels, columns = sample.observations, sample.levels, backdrop.varying
    firsts, ids = distinct_rows(varying := X.take(columns, 1))
    if len(X) < 4 or is_noise_free(sample, ids):
        return _fit_table(sample, backdrop, previous)
    family, blocks = choose_family(varying, rng), None
    if family in ("gaussian", "subspace"):  # blobs with a few loud directions look like subspaces too
        # Copies of a row, as from a data set, are no evidence of a cluster.
        rows = firsts if FEW_DISTINCT < len(firsts) < len(X) else slice(None)
        start = previous if isinstance(previous, Blocks) else None
        blocks = _fit_blocks(X[rows], levels[rows], columns, start, pool_levels, rng)
        plausible = blocks.n_states <= len(X) / ROWS_PER_BLOB and len(blocks.metric.loud) <= FEW_LOUD
        if family == "gaussian" or (blocks.clean and plausible):
            return blocks
    warm = isinstance(previous, Components) and previous.family == family
    mixture = Components(family, columns, X, previous.decode(X, levels) if previous and warm else None, rng)
    return blocks if blocks and mixture.n_states == 1 else mixture


def _fit_table(sample: Experience, backdrop: Backdrop, previous: Geometric | None) -> Table:
    backdrops = np.zeros((len(backdrop.values), sample.observations.shape[1]))
    if len(backdrops) > 1:
        backdrops[:, backdrop.fixed] = backdrop.values
    if not (isinstance(previous, Table) and np.array_equal(previous.backdrops, backdrops)):
        previous = Table(backdrops)
    previous.watch(sample.observations, sample.levels)
    return previous


def _fit_blocks(
    X: Array,
    levels: Array,
    columns: Array,
    previous: Blocks | None,
    pool_levels: bool,
    rng: np.random.Generator,
) -> Blocks:
    labels = previous.decode(X, levels) if previous else np.zeros(len(X), np.int64)

    def fit(chosen: Array) -> Blocks:
        blocks = Blocks(chosen, pool_levels)
        blocks.fit(X, levels, labels, rng)
        if previous and previous.pool_levels and not pool_levels:
            return _tighter(blocks, labels, X, levels, rng)
        if blocks.metric.offset_errors.any() and blocks.misfit > MISFIT:
            return _tighter(blocks, combine(levels, blocks.decode(X, levels)), X, levels, rng)
        return blocks

    if len(columns) < WIDE:
        return fit(columns)
    was_screened = previous and previous.clean and len(previous.columns) <= 2 * TELLING
    whole = None if was_screened else fit(columns)
    if whole and not _is_faint(whole):
        return whole
    screened = fit(columns[_telling_columns(X.take(columns, 1), rng)])
    if screened.clean and (not whole or screened.n_states >= whole.n_states):
        return screened
    return whole or fit(columns)


def _tighter(blocks: Blocks, start: Array, X: Array, levels: Array, rng: np.random.Generator) -> Blocks:
    """`blocks`, or blobs with no offsets if those fit better, as when each level has states of its own."""
    free = Blocks(blocks.columns, pool_levels=True)
    free.fit(X, levels, start, rng)
    if not free.clean:
        return blocks
    rows = blocks.metric.apply(X.take(blocks.columns, 1), levels)
    n_offsets = int(np.count_nonzero(blocks.metric.offset_errors))
    with_offsets = _scatter(rows, blocks.decode(X, levels), n_offsets)
    without = _scatter(rows, combine(levels, free.decode(X, levels)))
    return free if with_offsets > without * (1 + MISFIT / rows.shape[1]) else blocks


def _scatter(rows: Array, groups: Array, other_means: int = 0) -> float:
    """The squared distance from a group's mean, for each degree of freedom."""
    means, sizes = group_means(rows, groups)
    freedom = len(rows) - int(np.count_nonzero(sizes)) - other_means
    return float(squared_norms(rows - means[groups]).sum()) / max(1, freedom)


def _is_faint(blocks: Blocks) -> bool:
    """Whether the states lie so close, beside the noise of all features, that more may be hidden."""
    dimensions, sizes = len(blocks.columns), blocks.sizes
    separations = squared_distances(blocks.means, blocks.means) - dimensions * (
        1 / sizes + 1 / sizes[:, None]
    )
    return not blocks.metric.offset_errors.any() and separations.max() < dimensions / 4


def _telling_columns(observations: Array, rng: np.random.Generator) -> Array:
    """The columns with the widest range, and with the widest beside the gaps between their values."""
    ranges = np.ptp(observations.astype(np.float32, copy=False), axis=0)
    first, second = observations[rng.integers(len(observations), size=(2, 128))].astype(np.float32)
    gaps = np.quantile(np.abs(first - second), 0.3, axis=0)
    relative = np.divide(ranges, gaps, out=np.zeros_like(gaps), where=gaps > 0)
    return np.union1d(np.argsort(ranges)[-TELLING:], np.argsort(relative)[-TELLING:])
