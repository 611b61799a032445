"""Rows divided among components, and the probability of that division."""

import numpy as np
from scipy.special import gammaln

from bmdp_agents.decoders.mixtures.family import Family, Rule
from bmdp_agents.protocols import Array

WEIGHT_PRIOR = 0.25  # of the Dirichlet prior on the states' shares: below 1, since most states are rare
MIN_GAIN = 1e-3  # nats; rounding must not decide a move, or units would matter


def size_prior(counts: Array) -> Array:
    """Each component's factor in the log prior of a partition."""
    return gammaln(counts + WEIGHT_PRIOR) - gammaln(WEIGHT_PRIOR)


def number_prior(n_components: int, n_rows: int) -> float:
    """The rest of it, when every number of components is as likely as any other."""
    weight = n_components * WEIGHT_PRIOR
    return float(gammaln(n_components + 1) + gammaln(weight) - gammaln(n_rows + weight))


class Partition:
    """Labels for the encoded rows `Z`, renumbered from 0 in their order. Negative labels leave a row out."""

    def __init__(self, family: Family, Z: Array, labels: Array) -> None:
        self.family, self.Z = family, Z
        used = np.unique(labels[labels >= 0])
        self.labels = np.where(labels >= 0, used.searchsorted(labels), labels)
        members = (labels == used[:, None]).astype(np.float64)
        self.counts, self.sums = members.sum(axis=1), family.sums(Z, members)
        self.terms = family.terms(self.counts, self.sums)
        self.total = self.terms.sum(axis=0)
        self.log_prior = size_prior(self.counts).sum() + number_prior(len(used), len(Z))
        self.log_evidence = float(family.log_evidence(self.total[None])[0] + self.log_prior)

    def __len__(self) -> int:
        return len(self.counts)

    def relabelled(self, labels: Array) -> "Partition":
        return Partition(self.family, self.Z, labels)

    def improved(self, labels: Array) -> "Partition":
        """The partition with these labels if its evidence is higher, else this very one."""
        proposed = self.relabelled(labels)
        return proposed if proposed.log_evidence > self.log_evidence + MIN_GAIN else self

    def rule(self, components: Array | slice = slice(None)) -> Rule:
        """Scores whose largest marks a row's most probable component."""
        counts = self.counts[components]
        rule = self.family.rule(counts, self.sums[components], self.total[None])
        rule.bias[:] += np.log(counts)
        return rule

    def gains(self, totals: Array, size_change: Array, added: int) -> Array:
        """Changes in log evidence [P] on moving to partitions with `added` more components."""
        n_rows = len(self.Z)
        number_change = number_prior(len(self) + added, n_rows) - number_prior(len(self), n_rows)
        log_prior = self.log_prior + size_change + number_change
        return self.family.log_evidence(totals) + log_prior - self.log_evidence
