"""Mixtures of Dirichlet distributions, for rows of proportions."""

import numpy as np
from scipy.special import digamma, gammaln

from bmdp_agents.decoders.mixtures.family import Family, Rule, continuous_columns, log_sum_exp, spaced_rows
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

LOW_QUANTILE = 0.02  # zero is put as far below the smallest value as this quantile is above it
RESOLUTION = 1e-4  # of the mean proportion; float32 loses anything finer once the data are shifted
PRIOR_VARIANCES = np.array([0.4, 1.5, 6.0])  # hypotheses on how much log(alpha) differs between states
NEIGHBOUR_ROWS = 64  # enough for most rows to have a neighbour from their own state
NEWTON_STEPS = 4


@saved("dirichlet-family", "columns least zero dispersion prior_centre")
class Dirichlet(Family):
    """The evidence is Laplace's approximation, since the family has no usable conjugate prior."""

    def __init__(self, X: Array) -> None:
        self.columns = continuous_columns(X)
        values = X[:, self.columns]
        low = values.min()
        self.least = float(
            max(np.quantile(values, LOW_QUANTILE) - low, RESOLUTION * (values - low).mean()) or 1
        )
        self.zero = float(low) - self.least
        Z = self.encode(X)
        self.dispersion = _dispersion_of_neighbours(np.exp(spaced_rows(Z, NEIGHBOUR_ROWS) / 2))
        self.prior_centre = np.log(_first_guess(Z.mean(axis=0), self.dispersion))

    def encode(self, X: Array) -> Array:
        parts = np.maximum(
            np.subtract(X.take(self.columns, axis=-1), self.zero, dtype=np.float64), self.least
        )
        return np.log(parts / np.add.reduce(parts, axis=-1, keepdims=True))

    def terms(self, counts: Array, sums: Array) -> Array:
        alpha = self._concentrations(counts, sums)
        likelihood = counts * _log_normaliser(alpha) + (alpha * sums).sum(axis=1)
        doubt = 1 / (counts[:, None] * alpha**2 * _trigamma(alpha))  # variance of log(alpha) given the rows
        variances = doubt[..., None] + PRIOR_VARIANCES
        surprise = (np.log(alpha) - self.prior_centre)[..., None] ** 2 / variances
        return likelihood[:, None] - (np.log(variances / doubt[..., None]) + surprise).sum(axis=1) / 2

    def log_evidence(self, totals: Array) -> Array:
        return log_sum_exp(totals)

    def rule(self, counts: Array, sums: Array, totals: Array) -> Rule:
        # Widened by the doubt about a mean of few rows, so that a new state attracts its next ones.
        alpha = self._concentrations(counts, sums) * (counts / (counts + 1))[:, None]
        return Rule(alpha.T, _log_normaliser(alpha))

    def _concentrations(self, counts: Array, sums: Array) -> Array:
        """Newton's method, as in Minka's "Estimating a Dirichlet distribution", but on 1 / alpha."""
        # One row's worth of the usual dispersion keeps the estimate finite for a single row.
        logs = (sums - self.dispersion) / counts[:, None]
        alpha = _first_guess(logs, -np.log(np.exp(logs).sum(axis=1, keepdims=True)))
        for _ in range(NEWTON_STEPS if alpha.shape[1] > 1 else 0):
            total = alpha.sum(axis=1, keepdims=True)
            slope, give = digamma(total) - digamma(alpha) + logs, 1 / _trigamma(alpha)
            slack = np.maximum(1 / _trigamma(total) - give.sum(axis=1, keepdims=True), 1e-3)
            step = (slope + (slope * give).sum(axis=1, keepdims=True) / slack) * give
            alpha = alpha / np.clip(1 - step / alpha, 0.25, 4)
        return alpha


def _dispersion_of_neighbours(roots: Array) -> float:
    """Twice the Bhattacharyya distance between near rows: about (d - 1) / (2 sum(alpha)) within a state."""
    overlaps = roots @ roots.T
    np.fill_diagonal(overlaps, 1e-3)
    return max(-2 * float(np.log(np.median(overlaps.max(axis=1)))), 1e-6)


def _first_guess(logs: Array, dispersion: Array | float) -> Array:
    total = max(logs.shape[-1] - 1, 1) / (2 * dispersion)
    return 1 / np.log1p(np.exp(-logs) / total)  # close to the inverse of digamma


def _trigamma(x: Array) -> Array:
    """Within 0.1%; SciPy's exact one is many times slower."""
    y = 1 / (x + 1)
    return 1 / x**2 + y * (1 + y * (0.5 + y * (1 / 6 - y * y / 45)))


def _log_normaliser(alpha: Array) -> Array:
    return gammaln(alpha.sum(axis=1)) - gammaln(alpha).sum(axis=1)
