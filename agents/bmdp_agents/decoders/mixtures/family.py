"""What the fitting loop needs to know about a family of distributions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved


@saved("linear-rule")
@dataclass(frozen=True)
class Rule:
    """Log densities of K components, up to a term that they share, as a linear function of encoded rows."""

    weights: Array  # [m, K]
    bias: Array  # [K]

    def scores(self, Z: Array) -> Array:
        return Z.dot(self.weights) + self.bias


class Family(ABC):
    """A likelihood with its prior. Both are set from the data's own range, so units do not matter.

    A component is known by its number of rows and their `sums`. Each contributes `terms`, and the evidence
    of a partition is a function of the terms' total. That lets components share a noise level, a rank or a
    set of relevant columns, and yet makes a split or merge cheap to judge.
    """

    @abstractmethod
    def __init__(self, X: Array) -> None:
        """Learn units and priors from the rows [n, d] that will be clustered."""

    @abstractmethod
    def encode(self, X: Array) -> Array:
        """Observations [..., d] in the family's own units, [..., m]."""

    def sums(self, Z: Array, members: Array) -> Array:
        """Sufficient statistics [K, ...] of the sets of rows that `members` [K, n] marks with ones."""
        return members @ Z

    @abstractmethod
    def terms(self, counts: Array, sums: Array) -> Array:
        """Each component's share [K, ...] of the total."""

    @abstractmethod
    def log_evidence(self, totals: Array) -> Array:
        """Log marginal likelihoods [P] of the partitions with these totals [P, ...], up to a constant."""

    @abstractmethod
    def rule(self, counts: Array, sums: Array, totals: Array) -> Rule:
        """Predictive densities of components, given the `totals` [K or 1, ...] of their partitions."""

    def misfit(self, Z: Array, rule: Rule) -> Array:
        """How badly each row fits the only component of `rule`. New states are sought around the worst."""
        return -rule.scores(Z)[:, 0]

    def subsets(self, Z: Array, seeds: Array) -> Array:
        """Masks [P, n] of rows that may be a state of their own, beside the `seeds` taken singly."""
        return np.zeros((0, len(Z)), bool)

    def partition(self, Z: Array) -> Array | None:
        """Labels [n] that split the rows many ways at once, for where no split in two would pay."""
        return None


def log_sum_exp(values: Array) -> Array:
    """Over the last axis. SciPy's takes ten times as long on arrays this small."""
    top = values.max(axis=-1)
    return top + np.log(np.exp(values - top[..., None]).sum(axis=-1))


def two_valued(X: Array) -> Array:
    """Which columns take at most two values, as those of a level's one-hot do."""
    return ((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0)


def continuous_columns(X: Array) -> Array:
    """Indices of the columns with more than two values, or of all if there are none."""
    flags = two_valued(X)
    return np.flatnonzero(~flags | flags.all())


def spaced_rows(X: Array, most: int) -> Array:
    """At most `most` rows, spread irregularly so as not to fall in step with an episode's length."""
    if len(X) <= most:
        return X
    golden = (np.sqrt(5) - 1) / 2
    return X[np.unique((np.arange(most) * golden % 1 * len(X)).astype(int))]
