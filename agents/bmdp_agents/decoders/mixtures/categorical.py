"""Mixtures of independent categorical variables, given as codes."""

import numpy as np
from scipy.special import gammaln

from bmdp_agents.decoders.mixtures.columnwise import ColumnwiseFamily
from bmdp_agents.decoders.mixtures.family import Rule
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

# Total weight of a Dirichlet prior on a column's frequencies in a state: one value, a favourite, or anything.
CONCENTRATIONS = np.array([0.002, 1.0, 4.0])
MAX_CODES = 256  # more than this is continuous data, whose one-hot would take memory quadratic in its size


@saved("categorical-family", "edges one_hots prior")
class Categorical(ColumnwiseFamily):
    """Every distinct value is a code. One not seen in training counts as the nearest that was."""

    def __init__(self, X: Array) -> None:
        values = np.unique(X)
        if len(values) > MAX_CODES:
            raise ValueError(
                f"A categorical mixture takes at most {MAX_CODES} distinct values; got {len(values)}. "
                "For continuous data use the Gaussian family."
            )
        self.edges = values[:-1] / 2 + values[1:] / 2
        self.one_hots = np.eye(len(values))
        self.prior = CONCENTRATIONS / len(values)
        self._set_hypotheses(self.encode(X), uniform=-np.log(len(values)))

    def encode(self, X: Array) -> Array:
        one_hots = self.one_hots.take(self.edges.searchsorted(X), axis=0)
        return one_hots.reshape(*X.shape[:-1], X.shape[-1] * len(self.one_hots))

    def _column_evidence(self, counts: Array, sums: Array) -> Array:
        seen = (gammaln(self._posterior(sums)) - gammaln(self.prior)).sum(axis=2)
        return seen + gammaln(CONCENTRATIONS) - gammaln(CONCENTRATIONS + counts[:, None, None])

    def _column_means(self, counts: Array, sums: Array) -> Array:
        return self._posterior(sums) / (CONCENTRATIONS + counts[:, None, None, None])

    def _posterior(self, sums: Array) -> Array:
        return sums.reshape(len(sums), -1, len(self.one_hots), 1) + self.prior

    def _rule_from_means(self, means: Array) -> Rule:
        return Rule(np.log(means).T, np.zeros(len(means)))
