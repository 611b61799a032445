"""Mixtures of independent counts."""

import numpy as np
from scipy.special import gammaln, xlogy

from bmdp_agents.decoders.mixtures.columnwise import ColumnwiseFamily
from bmdp_agents.decoders.mixtures.family import Rule
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

SHAPES = np.array([0.5, 0.5, 4.0])  # of the Gamma priors on a column's rate in a state: two wide, one narrow
ZERO_SHARE = 0.01  # a smallest value that is this common is a count of zero, whatever it reads
OFF_LATTICE_STEPS = 30  # values that are not counts are scaled to a typical range of counts
LATTICE_TOLERANCE = 0.05  # of a step; allows for float32 rounding after a shift


def lattice_step(values: Array) -> float | None:
    """The spacing of sorted distinct values, if they are whole steps apart."""
    gaps = np.diff(values)
    if len(gaps) == 0:
        return None
    steps = gaps / gaps.min()
    if steps.max() > 1 / LATTICE_TOLERANCE**2 or np.abs(steps - steps.round()).max() > LATTICE_TOLERANCE:
        return None
    return float(gaps.sum() / steps.round().sum())


@saved("poisson-family", "zero step prior_rates")
class Poisson(ColumnwiseFamily):
    """Counts are steps above zero. Both are read from the data, as far as they show there."""

    def __init__(self, X: Array) -> None:
        values = np.unique(X)
        self.zero = float(values[0] if values[0] < 0 or (values[0] == X).mean() >= ZERO_SHARE else 0)
        self.step = lattice_step(values) or float(values[-1] - self.zero) / OFF_LATTICE_STEPS or 1.0
        Z = self.encode(X)
        usual = (Z.sum(axis=0) + 0.5) / len(Z)
        # The second prior expects the busiest columns' rate, which a rare state may reach in any column.
        self.prior_rates = SHAPES / np.stack([usual, np.full_like(usual, usual.max()), usual], axis=1)
        self._set_hypotheses(Z)

    def encode(self, X: Array) -> Array:
        return np.subtract(X, self.zero, dtype=np.float64) / self.step

    def _column_evidence(self, counts: Array, sums: Array) -> Array:
        shapes = SHAPES + sums[..., None]
        before = SHAPES * np.log(self.prior_rates) - gammaln(SHAPES)
        return before + gammaln(shapes) - shapes * np.log(self.prior_rates + counts[:, None, None])

    def _column_means(self, counts: Array, sums: Array) -> Array:
        return ((SHAPES + sums[..., None]) / (self.prior_rates + counts[:, None, None]))[:, :, None]

    def _rule_from_means(self, means: Array) -> Rule:
        return Rule(np.log(means).T, -means.sum(axis=1))

    def misfit(self, Z: Array, rule: Rule) -> Array:
        return (xlogy(Z, Z) - Z).sum(axis=1) - rule.scores(Z)[:, 0]
