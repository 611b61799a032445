"""Families whose columns are independent within a state, and may have nothing to do with it."""

from abc import abstractmethod

import numpy as np

from bmdp_agents.decoders.mixtures.family import Family, Rule, log_sum_exp, spaced_rows
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

IRRELEVANT_SHARES = (0.9, 0.5, 0.05)  # nearly all columns may be distractors, or nearly none
FAVOURITE_SHARE = 0.9  # relevant columns tend to be of one kind
COLUMN_SPLITS = 8  # splits by a single column that are tried per component
MAX_COMPARED = 512  # columns whose every pair is looked at; of wider data, a spread of this many


def compared_columns(Z: Array) -> Array:
    """Indices of the columns that vary, or of as many as can be compared in pairs."""
    return spaced_rows(np.flatnonzero((Z[0] != Z).any(axis=0)), MAX_COMPARED)


@saved("columnwise-family", "irrelevant_per_row pooled_means beliefs")
class ColumnwiseFamily(Family):
    """Each column either has one distribution for all states, or one per state, drawn from one of T priors.

    Averaging over these hypotheses makes a distractor free: a new state pays only for the columns that tell
    it apart, so one or two rows can be enough. Terms are [K, d, 1 + T], with "irrelevant" first.
    """

    def _set_hypotheses(self, Z: Array, uniform: float = -np.inf) -> None:
        """To be called last in `__init__`. `uniform` is a fair distractor's log probability per row."""
        counts, sums = np.array([float(len(Z))]), Z.sum(axis=0)[None]
        pooled = self._column_evidence(counts, sums)[0]
        n_priors = pooled.shape[1]
        self.irrelevant_per_row = np.maximum(pooled.max(axis=1) / len(Z), uniform)
        self.pooled_means = self._column_means(counts, sums)[..., -1]
        kinds = FAVOURITE_SHARE * np.eye(n_priors) + (1 - FAVOURITE_SHARE) / n_priors
        self.beliefs = np.array([[s, *(1 - s) * kind] for s in IRRELEVANT_SHARES for kind in kinds])

    @abstractmethod
    def _column_evidence(self, counts: Array, sums: Array) -> Array:
        """Log marginal likelihoods [K, d, T]."""

    @abstractmethod
    def _column_means(self, counts: Array, sums: Array) -> Array:
        """Posterior means [K, d, values, T] of the encoded columns."""

    @abstractmethod
    def _rule_from_means(self, means: Array) -> Rule:
        """The densities of components with these means [K, m]."""

    def terms(self, counts: Array, sums: Array) -> Array:
        irrelevant = np.multiply.outer(counts, self.irrelevant_per_row)[..., None]
        return np.concatenate([irrelevant, self._column_evidence(counts, sums)], axis=-1)

    def log_evidence(self, totals: Array) -> Array:
        top = totals.max(axis=-1, keepdims=True)
        by_belief = np.log(np.exp(totals - top) @ self.beliefs.T).sum(axis=1)
        return top.sum(axis=(1, 2)) + log_sum_exp(by_belief)

    def rule(self, counts: Array, sums: Array, totals: Array) -> Rule:
        odds = np.exp(totals - totals.max(axis=-1, keepdims=True))
        odds *= self.beliefs[np.log(odds @ self.beliefs.T).sum(axis=1).argmax(axis=1), None]
        posterior = (odds / odds.sum(axis=-1, keepdims=True))[:, :, None]
        own = np.einsum("kdvt,kdvt->kdv", posterior[..., 1:], self._column_means(counts, sums))
        means = own + posterior[..., 0] * self.pooled_means
        return self._rule_from_means(means.reshape(len(counts), -1))

    def subsets(self, Z: Array, seeds: Array) -> Array:
        """Splits by the columns that are most correlated with others, as a state's are and a coin is not."""
        columns = compared_columns(Z)
        centred = Z[:, columns] - Z.mean(axis=0)[columns]
        products = centred.T @ centred
        variances = products.diagonal() + 1e-9
        correlations = products**2 / variances / variances[:, None]
        groups = columns // self.pooled_means.shape[2]
        correlations[groups == groups[:, None]] = 0  # the values of one column always exclude each other
        strongest = np.argsort(-(correlations**2).sum(axis=0), kind="stable")[:COLUMN_SPLITS]
        return centred[:, strongest].T > 0
