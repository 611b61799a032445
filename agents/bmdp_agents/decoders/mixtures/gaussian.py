"""Mixtures of spherical Gaussians with one noise level."""

import numpy as np

from bmdp_agents.decoders.mixtures.family import Family, Rule, log_sum_exp
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

# Hypotheses on the noise's variance over that of the states' means.
NOISE_RATIOS = np.array([3, 1, 0.3, 0.1, 0.03, 1e-2, 1e-3, 1e-5, 1e-8])


@saved("gaussian-family", "centre scale scatter n_columns n_values")
class Gaussian(Family):
    """Means and the noise level are integrated out. Terms are [K, 2, ratios]: scatter explained, and cost."""

    def __init__(self, X: Array) -> None:
        self.centre = X.mean(axis=0)
        self.scale = float(np.abs(X - self.centre).max()) or 1.0
        self.scatter = float((self.encode(X) ** 2).sum()) or 1.0
        self.n_columns = max(int((np.ptp(X, axis=0) > 0).sum()), 1)
        self.n_values = len(X) * self.n_columns

    def encode(self, X: Array) -> Array:
        return (X - self.centre) / self.scale

    def terms(self, counts: Array, sums: Array) -> Array:
        explained = (sums**2).sum(axis=1)[:, None] / (counts[:, None] + NOISE_RATIOS)
        cost = self.n_columns / 2 * np.log1p(counts[:, None] / NOISE_RATIOS)
        return np.stack([explained, cost], axis=1)

    def log_evidence(self, totals: Array) -> Array:
        return log_sum_exp(self._by_ratio(totals))

    def rule(self, counts: Array, sums: Array, totals: Array) -> Rule:
        best = self._by_ratio(totals).argmax(axis=1)
        variance = self._variances(totals)[np.arange(len(totals)), best]
        means = sums / (counts + NOISE_RATIOS[best])[:, None]
        return Rule(means.T / variance, -(means**2).sum(axis=1) / (2 * variance))

    def misfit(self, Z: Array, rule: Rule) -> Array:
        return ((Z - Z.mean(axis=0)) ** 2).sum(axis=1)

    def _variances(self, totals: Array) -> Array:
        return np.maximum(self.scatter - totals[:, 0], 1e-12 * self.scatter) / self.n_values

    def _by_ratio(self, totals: Array) -> Array:
        return -self.n_values / 2 * np.log(self._variances(totals)) - totals[:, 1]
