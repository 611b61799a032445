"""Bayes factors for pooling the counts of two labels, when outcomes come from a Dirichlet process."""

import numpy as np
from scipy import special

from bmdp_agents.decoders.auto.arrays import combine, compact, group_sizes
from bmdp_agents.protocols import NONE, Array

CONCENTRATIONS = np.geomspace(0.01, 10, 7)  # small where moves are deterministic


def evidence(contexts: Array, outcomes: Array) -> tuple[float, float]:
    """The log chance of the outcomes given their contexts, and the concentration that makes it highest."""
    cells = combine(contexts, outcomes)
    seen = cells != NONE
    cells, outcomes = cells[seen], outcomes[seen]
    counts, totals = group_sizes(cells), group_sizes(compact(contexts[seen]))
    bases = np.ones(len(counts))
    bases[cells] = (group_sizes(outcomes) / max(len(outcomes), 1))[outcomes]
    alphas = CONCENTRATIONS[:, None]
    logs = log_rising(alphas * bases, counts).sum(1) - log_rising(alphas, totals).sum(1)
    return float(logs.max()), float(CONCENTRATIONS[logs.argmax()])


def log_rising(start: Array, steps: Array) -> Array:
    return special.gammaln(start + steps) - special.gammaln(start)


def arrival_gains(contexts: Array, labels: Array, alpha: float) -> tuple[Array, Array, Array]:
    """The pairs of labels that share a context, and the log Bayes factor for each being one state."""
    size, known = labels.max() + 1, contexts != NONE
    contexts, labels = contexts[known], labels[known]
    context, label, counts = _cells(contexts, labels)
    totals = np.bincount(labels, minlength=size) + 1e-9
    repeats = np.bincount(label, counts - 1, size)
    first, second = _pairs_within(context)
    pairs, which = np.unique(label[first] * size + label[second], return_inverse=True)
    one, other = np.divmod(pairs, size)
    both = totals[one] + totals[other]
    gains = np.bincount(which, -special.betaln(counts[first], counts[second]), len(pairs))
    gains = gains - np.bincount(which, minlength=len(pairs)) * np.log(alpha * both / max(len(labels), 1))
    gains += repeats[one] * np.log(totals[one] / both) + repeats[other] * np.log(totals[other] / both)
    return one, other, gains


def pooling_gains(keys: Array, labels: Array, weights: Array, size: int) -> Array:
    """[size, size] what pooling two labels' counts of each key adds to the sum of log rising factorials."""
    key, label, counts = _cells(keys, labels)
    first, second = _pairs_within(key)
    weight, one, other = weights[key[first]], counts[first], counts[second]
    gains = log_rising(weight + one, other) - log_rising(weight, other)
    return np.bincount(label[first] * size + label[second], gains, size**2).reshape(size, size).astype(float)


def _cells(keys: Array, labels: Array) -> tuple[Array, Array, Array]:
    """The distinct pairs, sorted, and their counts."""
    width = labels.max(initial=0) + 1
    cells, counts = np.unique(keys * width + labels, return_counts=True)
    return *np.divmod(cells, width), counts


def _pairs_within(keys: Array) -> tuple[Array, Array]:
    """All places i < j at which sorted keys are equal."""
    later = np.searchsorted(keys, keys, side="right") - np.arange(len(keys)) - 1
    first = np.repeat(np.arange(len(keys)), later)
    return first, first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
