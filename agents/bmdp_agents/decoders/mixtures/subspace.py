"""Mixtures of linear subspaces through a common point, with a little noise off them."""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.decoders.mixtures.family import Family, Rule, continuous_columns, log_sum_exp, spaced_rows
from bmdp_agents.protocols import Array

NOISES = np.geomspace(1e-7, 0.5, 24)  # hypotheses on the noise's variance, where the data's is 1
MAX_RANK = 12
RANK_COST = 2.0  # nats of prior per dimension: states tend to have equal, low ranks
MAX_COLUMNS = 64  # wider data are projected on their principal components, since each step costs d cubed
PROJECTION_ROWS = 1000
NEIGHBOURHOODS = (3, 6, 12)  # sizes of the sets of nearly parallel rows from which a subspace is grown


@dataclass(frozen=True)
class SubspaceRule(Rule):
    """Linear in the squared coordinates along every component's axes."""

    axes: Array  # [d, K * rank]

    def scores(self, Z: Array) -> Array:
        along = Z.dot(self.axes)
        return (along * along).dot(self.weights) + self.bias


class Subspace(Family):
    """Probabilistic PCA per state. Terms are [K, noises, ranks]: the gain over pure noise, by Laplace."""

    def __init__(self, X: Array) -> None:
        columns = continuous_columns(X)
        self.centre = X.mean(axis=0)
        centred = (X - self.centre)[:, columns]
        if len(columns) > MAX_COLUMNS:
            basis = np.linalg.svd(spaced_rows(centred, PROJECTION_ROWS), full_matrices=False)[2][
                :MAX_COLUMNS
            ].T
        else:
            basis = np.eye(len(columns))
        self.projection = np.zeros((X.shape[1], basis.shape[1]))
        self.projection[columns] = basis / (np.sqrt(((centred @ basis) ** 2).mean()) or 1.0)
        self.n_columns = basis.shape[1]
        ranks = np.arange(1, max(min(self.n_columns - 1, MAX_RANK), 1) + 1)
        self.freedom = np.maximum(self.n_columns - 2 * ranks + 1, 1)  # of each further axis
        all_noise = -len(X) * self.n_columns / 2 * (np.log(NOISES) + 1 / NOISES)
        self.baseline = all_noise[:, None] - RANK_COST * ranks

    def encode(self, X: Array) -> Array:
        return (X - self.centre).dot(self.projection)

    def sums(self, Z: Array, members: Array) -> Array:
        return np.array([rows.T @ rows for rows in (Z[mask > 0] for mask in members)])

    def terms(self, counts: Array, sums: Array) -> Array:
        scatter = np.linalg.eigvalsh(sums)[:, ::-1][:, None, : len(self.freedom)]
        return self._gains(counts[:, None, None], scatter / NOISES[:, None]).cumsum(axis=2)

    def log_evidence(self, totals: Array) -> Array:
        return log_sum_exp((totals + self.baseline).reshape(len(totals), -1))

    def rule(self, counts: Array, sums: Array, totals: Array) -> Rule:
        best = (totals + self.baseline).reshape(len(totals), -1).argmax(axis=1)
        noise, last_axis = NOISES[best // len(self.freedom), None], best[:, None] % len(self.freedom)
        rank = int(last_axis.max()) + 1
        scatter, axes = (part[..., ::-1][..., :rank] for part in np.linalg.eigh(sums))
        spread = np.maximum(scatter / noise / counts[:, None], 1)  # along each axis, in units of the noise
        spread = np.where(np.arange(rank) <= last_axis, spread, 1)
        weights = np.repeat(np.eye(len(counts)), rank, axis=0) * ((1 - 1 / spread) / (2 * noise)).reshape(
            -1, 1
        )
        return SubspaceRule(weights, -np.log(spread).sum(axis=1) / 2, np.concatenate(axes, axis=1))

    def misfit(self, Z: Array, rule: Rule) -> Array:
        return (Z * Z).sum(axis=1) * rule.weights.max() - rule.scores(Z)[:, 0]

    def subsets(self, Z: Array, seeds: Array) -> Array:
        parallel = np.abs(Z[seeds] @ Z.T) / (np.linalg.norm(Z, axis=1) + 1e-12)
        sizes = np.minimum(np.resize(NEIGHBOURHOODS, len(seeds)), len(Z))
        return parallel >= np.sort(parallel, axis=1)[np.arange(len(seeds)), -sizes, None]

    def _gains(self, counts: Array, scatter: Array) -> Array:
        """What each axis gains, given the scatter along it in units of the noise; 0 if it is not worth it."""
        scatter = np.maximum(scatter, counts)
        fit = scatter - counts * (1 + np.log(scatter / counts))
        cost = self.freedom * (1 + np.log1p(scatter / self.n_columns))
        return np.maximum(fit - cost, 0) / 2
