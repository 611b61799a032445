"""Telling the family from the data, by signs that survive a change of units."""

from collections import Counter

import numpy as np
from numpy.typing import ArrayLike

from bmdp_agents.decoders.mixtures.family import two_valued
from bmdp_agents.decoders.mixtures.mixture import as_rows
from bmdp_agents.decoders.mixtures.poisson import ZERO_SHARE, lattice_step
from bmdp_agents.protocols import Array

SAMPLE_ROWS = 200  # plenty for every sign, and few enough that a subspace's rows stay far apart
LARGE_SAMPLE_ROWS = 1000
MIN_ROWS = 4  # with fewer, any column is nearly two-valued
MIN_COLUMNS = 3  # a mixture of fewer independent columns cannot be identified
MAX_COLUMNS = 512  # wider rows, unless they are bits, are images
REPEATED_SHARE = 0.25  # when this many rows repeat others, there is no noise to model
NEW_SHARE = 0.05  # of rows seen only once, which estimates the chance that the next is new
MAX_VALUES = 64  # counts that reach higher are as good as Gaussian
MAX_CODES = 8  # more values than this, piled up at the ends, are clipped intensities
PILE_UP = 4  # the two ends' share over the median value's; 2 for evenly used codes
TAIL_SHARE = 0.25  # of an even share; the largest count is rarer than this, the last code is not
SUM_TOLERANCE = 0.01  # of a typical entry's spread; allows for float32 rounding after a shift
MIN_SKEW = 0.2  # proportions lean on zero, unlike rows that were merely centred
PROBES = 24  # rows that are tested for lying in the span of their neighbours
SPAN_ROWS = 12  # the size of that span, and so the highest rank that is recognised
MIN_SPAN_COLUMNS = 8  # in fewer, a span is a line or a plane, which fits any smooth trajectory
SPAN_ADVANTAGE = 5  # how much better than the nearest row a span must explain a row of a subspace
OPPOSITE_SHARE = 0.15  # in a subspace half of the most parallel rows point the other way; in a blob none do
NEARLY = 0.98  # as parallel as the most parallel row, but for the error in the centre


def choose_family(X: ArrayLike, rng: np.random.Generator) -> str:
    """The name of the family that suits the rows `X`; "gaussian" when no other does.

    Args:
        X: Rows [n, features].
        rng: Draws the rows that are looked at.

    Raises:
        ValueError: If the rows are not finite, or have another shape.
    """
    X = np.asarray(X)
    family = _family_of(_sample(X, SAMPLE_ROWS, rng))
    # Many subspaces show only in a sample that holds several rows of each.
    if family == "gaussian" and len(X) > SAMPLE_ROWS and X.shape[1] <= MAX_COLUMNS:
        return "subspace" if _family_of(_sample(X, LARGE_SAMPLE_ROWS, rng)) == "subspace" else family
    return family


def _sample(X: Array, size: int, rng: np.random.Generator) -> Array:
    return as_rows(X[rng.choice(len(X), size, replace=False)] if X.ndim == 2 and len(X) > size else X)


def _family_of(rows: Array) -> str:
    if len(rows) < MIN_ROWS:
        return "gaussian"
    rows = rows[:, np.ptp(rows, axis=0) > 0]
    bits = two_valued(rows)
    copies = np.array(list(Counter(row.tobytes() for row in rows).values()))
    repeats = len(copies) <= (1 - REPEATED_SHARE) * len(rows)
    if bits.all():
        # Noisy bits repeat too, but they keep bringing new patterns until few are left.
        settled = (copies == 1).sum() <= NEW_SHARE * len(rows) and 2 * np.log2(len(copies)) < len(bits)
        few = settled or len(copies) < len(bits) / 2
        return "gaussian" if (repeats and few) or _are_one_hots(rows) else "bernoulli"
    if repeats or not MIN_COLUMNS <= (~bits).sum() <= MAX_COLUMNS:
        return "gaussian"
    values = rows[:, ~bits]
    if family := _discrete_family(values):
        return family
    # The continuous families ignore bits, which is safe only for a level's one-hot.
    if not _are_one_hots(rows[:, bits], most=1):
        return "gaussian"
    if _are_proportions(values):
        return "dirichlet"
    return "subspace" if values.shape[1] >= MIN_SPAN_COLUMNS and _lie_in_subspaces(values) else "gaussian"


def _are_one_hots(bits: Array, most: int = 2) -> bool:
    """Whether every row has the same few bits on: by default a state's and a level's."""
    on = (bits > bits.min(axis=0)).sum(axis=1)
    return bool(on.min() == on.max() <= most)


def _discrete_family(X: Array) -> str | None:
    values, counts = np.unique(X, return_counts=True)
    if len(values) > min(MAX_VALUES, X.size / 2):
        return None
    shares = counts / X.size
    if shares[-1] < TAIL_SHARE / len(values) and len(values) > MAX_CODES and lattice_step(values):
        return "poisson" if shares[0] >= ZERO_SHARE else "gaussian"
    clipped = len(values) > MAX_CODES and shares[0] + shares[-1] > PILE_UP * np.median(shares)
    return "gaussian" if clipped or X.shape[1] * len(values) > MAX_CODES * MAX_COLUMNS else "categorical"


def _are_proportions(X: Array) -> bool:
    standard = (X - X.mean()) / X.std()
    return bool(np.ptp(standard.sum(axis=1)) < SUM_TOLERANCE and (standard**3).mean() > MIN_SKEW)


def _lie_in_subspaces(X: Array) -> bool:
    X = X - X.mean(axis=0)
    n_rows, n_columns = X.shape
    probes = np.arange(min(PROBES, n_rows))
    products, squares = X[probes] @ X.T, (X * X).sum(axis=1)
    distances = squares[probes, None] + squares - 2 * products
    parallel = products**2 / np.maximum(squares, 1e-12 * squares.max())
    distances[probes, probes], parallel[probes, probes] = np.inf, -1
    size = min(SPAN_ROWS, n_columns // 2, n_rows - 1)
    neighbours = np.argsort(-parallel, axis=1)[:, :size]
    opposite = (parallel * (products < 0)).max(axis=1) >= NEARLY * parallel.max(axis=1)
    if opposite.mean() < OPPOSITE_SHARE:
        return False
    # Differences make the spans affine, so an error in the centre does no harm.
    origins = X[neighbours[:, 0]]
    spans = np.linalg.qr((X[neighbours[:, 1:]] - origins[:, None]).transpose(0, 2, 1))[0]
    offsets = X[probes] - origins
    residuals = (offsets**2).sum(axis=1) - ((offsets[:, None] @ spans) ** 2).sum(axis=(1, 2))
    explained = SPAN_ADVANTAGE * residuals / (n_columns - size + 1) < distances.min(axis=1) / n_columns
    return bool(explained.mean() > 1 / 3)
