"""The covariance of observations within a cluster, and the map that makes it round."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from bmdp_agents.decoders.auto.arrays import quantiles, squared_norms
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

RIDGES = np.append(np.geomspace(1e-4, 10, 11), 1e4)  # against columns of variance 1; the last means "round"
LEAST_VARIANCE = 1e-6  # of a column's whole variance; float32 resolves no less
MOST_RANK = 1024  # bounds the eigenproblem of very wide rows
LEAST_LEFT = 2e-3  # of 1 − leverage; below it, rounding hides how badly a ridge does on a new row
JUDGED_ROWS = 400  # enough to choose one of a dozen ridges


@saved("noise-whitener")
@dataclass(frozen=True)
class Whitener:
    """Divides each column by its scale, then takes out a share of each axis."""

    scales: Array  # [d]
    axes: Array  # [k, d] orthonormal
    damping: Array  # [k]

    def apply(self, rows: Array) -> Array:
        rows, (rank, width) = rows / self.scales, self.axes.shape
        if 2 * rank > width and len(rows) > 2 * width:
            return rows @ (np.eye(width, dtype=np.float32) - self.axes.T * self.damping @ self.axes)
        return rows - (rows @ self.axes.T * self.damping) @ self.axes if rank else rows

    def pull_back(self, directions: Array) -> Array:
        """Weights on raw rows that give their whitened products with these directions."""
        return (directions - (directions @ self.axes.T * self.damping) @ self.axes) / self.scales


def column_scales(scatter: Array, freedom: int, floors: Array) -> Array:
    """Each column's deviation, moderated towards the typical one as far as chance explains their spread.

    This is the moderated variance of Smyth (2004). `floors` are added to the sums of squares, `scatter`.
    """
    variances = (scatter + floors) / freedom
    varying = variances[scatter > floors]
    logs = np.log(varying if len(varying) else variances)
    weight = 2 / max(logs.var() - 2 / freedom, 1e-3)
    typical = np.exp(quantiles(logs, [0.5])[0])
    # A column that stays put is of another kind, and gets the weight of one row only.
    weights = np.where(scatter > floors, weight, min(weight, 1.0))
    typical = np.where(scatter > floors, typical, np.minimum(typical, floors + variances))
    return np.sqrt((freedom * variances + weights * typical) / (freedom + weights)).astype(np.float32)


def fit_whitener(
    residuals: Array, inflation: Array, floors: Array, most_rank: int | None = None
) -> tuple[Whitener, Array, int]:
    """Estimate the covariance as a ridge plus the sample's, the ridge chosen by leave-one-out likelihood.

    Args:
        residuals: [n, d] from the means of groups of two rows or more.
        inflation: [n] m / (m − 1) for a group of m rows.
        floors: [d] the least sum of squares of each column.
        most_rank: how many directions may be discounted, if not all. With 0, the columns are only scaled.

    Returns:
        The whitener; each row's leverage [n]; and how many dimensions hold noise.
    """
    width, floors = residuals.shape[1], np.maximum(floors, 1e-30)  # float32 squares of tiny columns are 0
    scatter = np.einsum("ij,ij->j", residuals, residuals)
    scales = column_scales(scatter, max(1, round(float((1 / inflation).sum()))), floors)
    busy = scatter > floors * 1e-2
    leverages = np.zeros(len(residuals), np.float32)
    if not busy.any():
        return Whitener(scales, np.zeros((0, width), np.float32), np.zeros(0, np.float32)), leverages, 0
    used = slice(MOST_RANK if width > MOST_RANK else None)
    rows, inflation = residuals[used] / scales, inflation[used]
    freedom = float((1 / inflation).sum())
    variances, axes = _spectrum(rows, most_rank)
    variances = variances / freedom
    saturated = len(variances) not in (0, most_rank) and len(variances) + 4 < freedom
    dimension = len(variances) if saturated else int(busy.sum())
    squares = (rows @ axes.T) ** 2 * inflation[:, None]
    rest = np.maximum(squared_norms(rows) * inflation - squares.sum(1), 0) * (not saturated)
    judged = slice(None, None, 1 + len(rows) // JUDGED_ROWS)
    ridge = _best_ridge(squares[judged], rest[judged], variances, freedom, dimension)
    distances = squares @ (1 / (variances + ridge)).astype(np.float32) + rest / ridge
    leverages[used] = np.minimum(distances / freedom, 1 - 1e-4)
    unit = np.sqrt(ridge * _typical(distances / (1 - leverages[used])) / dimension)
    damping = (1 - np.sqrt(ridge / (variances + ridge))).astype(np.float32)
    felt = damping > 0.01
    return Whitener(scales * np.float32(unit), axes[felt], damping[felt]), leverages, dimension


def _spectrum(rows: Array, most_rank: int | None) -> tuple[Array, Array]:
    """The non-zero eigenvalues [k] and axes [k, d] of rowsᵀ rows, through the smaller of its two forms."""
    if most_rank == 0:
        return np.zeros(0), np.zeros((0, rows.shape[1]), np.float32)
    if most_rank and most_rank < min(rows.shape):  # one step of subspace iteration finds the loudest
        basis = linalg.qr(
            rows @ (rows.T @ (rows @ rows[:: len(rows) // most_rank][:most_rank].T)),
            mode="economic",
            check_finite=False,
        )[0]
        rows = basis.T @ rows
    tall = len(rows) >= rows.shape[1]
    values, vectors = linalg.eigh(rows.T @ rows if tall else rows @ rows.T, driver="evd", check_finite=False)
    kept = values > 1e-6 * values[-1]
    values, axes = values[kept], vectors.T[kept]
    return values, axes if tall else axes / np.sqrt(values)[:, None] @ rows


def _best_ridge(squares: Array, rest: Array, variances: Array, freedom: float, dimension: int) -> float:
    """Each row is scored without itself, at a scale of its own, so that outliers do not decide."""
    widened = variances[:, None] + RIDGES
    distances = squares @ (1 / widened) + rest[:, None] / RIDGES
    left = np.maximum(1 - distances / freedom, 1e-4)
    volume = np.log(widened).sum(0) + (dimension - len(variances)) * np.log(RIDGES)
    losses = volume + (np.log(left) + dimension * np.log(distances / left + 1e-12)).mean(0)
    losses[(left < LEAST_LEFT).mean(0) > 0.5] = np.inf
    return float(RIDGES[::-1][losses[::-1].round(2).argmin()])


def _typical(distances: Array) -> float:
    """A mean that a few outliers do not move."""
    return float(np.minimum(distances, 4 * quantiles(distances, [0.9])[0] or np.inf).mean()) or 1.0
