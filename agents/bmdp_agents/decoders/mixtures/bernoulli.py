"""Mixtures of independent bits."""

import numpy as np
from scipy.special import betaln

from bmdp_agents.decoders.mixtures.columnwise import ColumnwiseFamily, compared_columns
from bmdp_agents.decoders.mixtures.family import Rule
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

# Beta priors on a bit's frequency in a state: fixed by the state; the same but seldom on, as in a one-hot;
# and anything.
ON = np.array([0.001, 0.0002, 0.5])
OFF = np.array([0.001, 0.002, 0.5])


@saved("bernoulli-family", "columns middles")
class Bernoulli(ColumnwiseFamily):
    """A bit is on when it is above the middle of its column's range."""

    def __init__(self, X: Array) -> None:
        low, high = X.min(axis=0), X.max(axis=0)
        self.columns = np.flatnonzero(high > low)
        self.middles = (low / 2 + high / 2)[self.columns]
        self._set_hypotheses(self.encode(X), uniform=-np.log(2))

    def encode(self, X: Array) -> Array:
        return (X.take(self.columns, axis=-1) > self.middles).astype(np.float64)

    def _column_evidence(self, counts: Array, sums: Array) -> Array:
        ones = sums[..., None]
        return betaln(ON + ones, OFF + (counts[:, None, None] - ones)) - betaln(ON, OFF)

    def _column_means(self, counts: Array, sums: Array) -> Array:
        return (ON + sums[..., None, None]) / (ON + OFF + counts[:, None, None, None])

    def _rule_from_means(self, means: Array) -> Rule:
        log_off = np.log1p(-means)
        return Rule((np.log(means) - log_off).T, log_off.sum(axis=1))

    def partition(self, Z: Array) -> Array | None:
        """Split by bits that are never on together. A one-hot's states gain little when peeled off singly."""
        Z = Z[:, compared_columns(Z)]
        together = Z.T @ Z
        on = together.diagonal()
        exclusive = together == 0
        chosen, free = [], exclusive.any(axis=0)
        while free.any():
            # The rows that a bit's partners cover count too: chance alone gives a rare bit a few partners.
            cover = on + exclusive @ (on * free)
            chosen.append(int(np.where(free, cover, -1).argmax()))
            free &= exclusive[chosen[-1]]
        return (Z[:, chosen] @ np.arange(1, len(chosen) + 1)).astype(np.int64) if chosen else None
