"""Mixtures of linear subspaces through a common point, with a little noise off them."""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.decoders.mixtures.family import Family, Rule, continuous_columns, log_sum_exp, spaced_rows
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

NOISES = np.geomspace(1e-7, 0.5, 24)  # hypotheses on the noise's variance, where the data's is 1
MAX_RANK = 12
RANK_COST = 2.0  # nats of prior per dimension: states tend to have equal, low ranks
MAX_COLUMNS = 64  # wider data are projected on their principal components, since each step costs d cubed
PROJECTION_ROWS = 1000
NEIGHBOURHOODS = (3, 6, 12)  # sizes of the sets of nearly parallel rows from which a subspace is grown
NOISE_MARGIN = 10  # the noise's largest eigenvalues are up to this many times its lower quartile
LINK_FLOOR = 0.02  # links weaker than this share of the strongest are all noise
CENTRE_SLACK = 8  # column means may vary this many times more than chance has them do on average


@saved("subspace-rule")
@dataclass(frozen=True)
class SubspaceRule(Rule):
    """Linear in the squared coordinates along every component's axes."""

    axes: Array  # [d, K * rank]

    def scores(self, Z: Array) -> Array:
        along = Z.dot(self.axes)
        return (along * along).dot(self.weights) + self.bias


@saved("subspace-family", "centre projection n_columns freedom baseline")
class Subspace(Family):
    """Probabilistic PCA per state. Terms are [K, noises, ranks]: the gain over pure noise, by Laplace."""

    def __init__(self, X: Array) -> None:
        columns = continuous_columns(X)
        self.centre = np.zeros(X.shape[1])
        self.centre[columns] = _centre(X[:, columns])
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
        noise, ranks = NOISES[best // len(self.freedom), None], best[:, None] % len(self.freedom) + 1
        n, rank = counts[:, None], int(ranks.max())
        scatter, axes = (part[..., ::-1][..., :rank] for part in np.linalg.eigh(sums))
        # A state with fewer rows than its rank has yet to show its other axes, which may point anywhere.
        off = noise + np.maximum(1 - n / ranks, 0)
        along = np.where(np.arange(rank) < ranks, np.maximum(scatter / n, off), off)
        by_axis = np.repeat(np.eye(len(n)), rank, axis=0) * (1 / off - 1 / along).reshape(-1, 1)
        weights = np.vstack([by_axis, np.repeat(-1 / off.T, self.n_columns, axis=0)]) / 2
        log_volume = np.log(along / off).sum(axis=1) + self.n_columns * np.log(off[:, 0])
        # Axes bend towards the rows that they were fitted to; without this a stray row would never leave.
        overfit = np.where(n >= ranks, ranks * self.n_columns / n, 0)[:, 0]
        return SubspaceRule(weights, -log_volume / 2 - overfit, np.hstack([*axes, np.eye(self.n_columns)]))

    def misfit(self, Z: Array, rule: Rule) -> Array:
        return (_whitened(Z) ** 2).sum(axis=1)

    def subsets(self, Z: Array, seeds: Array) -> Array:
        """The rows most parallel to each seed, and those linked to it once the rows are whitened."""
        parallel = np.abs(Z[seeds] @ _unit_rows(Z).T)
        sizes = np.minimum(np.resize(NEIGHBOURHOODS, len(seeds)), len(Z))
        nearest = parallel >= np.sort(parallel, axis=1)[np.arange(len(seeds)), -sizes, None]
        directions = _unit_rows(_whitened(Z))
        links = (directions[seeds] @ directions.T) ** 4
        links = np.array(
            [((directions @ ((directions.T * w) @ directions)) * directions).sum(1) for w in links]
        )
        ordered = np.sort(links, axis=1) + 1e-12
        widest_gap = (np.diff(ordered) / (ordered[:, :-1] + LINK_FLOOR * ordered[:, -1:])).argmax(axis=1)
        return np.vstack([nearest, links > ordered[np.arange(len(seeds)), widest_gap, None]])

    def _gains(self, counts: Array, scatter: Array) -> Array:
        """What each axis gains, given the scatter along it in units of the noise; 0 if it is not worth it."""
        scatter = np.maximum(scatter, counts)
        fit = scatter - counts * (1 + np.log(scatter / counts))
        cost = self.freedom * (1 + np.log1p(scatter / self.n_columns))
        return np.maximum(fit - cost, 0) / 2


def _whitened(Z: Array) -> Array:
    """Rows with every direction above the noise scaled alike. Independent subspaces become orthogonal."""
    scatter, axes = np.linalg.eigh(Z.T @ Z)
    scatter = np.maximum(scatter, 1e-12 * scatter[-1] + 1e-300)
    # The noise is the bulk of the spectrum, unless the rows are too few or too varied to show any.
    shown = scatter[-len(Z) :]
    ridge = min(NOISE_MARGIN * shown[len(shown) // 4], shown[-1] / NOISE_MARGIN)
    return Z @ (axes * np.sqrt(scatter) / (scatter + ridge))


def _unit_rows(Z: Array) -> Array:
    return Z / (np.linalg.norm(Z, axis=1, keepdims=True) + 1e-12)


def _centre(X: Array) -> Array:
    """One number for all columns if the data allow it: an error in the centre costs each state a rank."""
    means = X.mean(axis=0)
    return np.full_like(means, means.mean()) if means.var() < CENTRE_SLACK * X.var() / len(X) else means
