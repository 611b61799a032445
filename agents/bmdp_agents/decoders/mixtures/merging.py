"""The move that undoes needless splits."""

import numpy as np

from bmdp_agents.decoders.mixtures.partition import MIN_GAIN, Partition, size_prior
from bmdp_agents.protocols import Array

MERGE_PARTNERS = 3  # tried per component
MAX_DIP = 20.0  # nats that a merge may lose if the merges after it win them back


def merge(partition: Partition, look_ahead: bool = True) -> Partition:
    """Merge pairs of components, none twice in a pass, for as long as that gains."""
    while len(partition) > 1:
        pairs, gains = _ranked_merges(partition)
        merged = partition
        if gains[0] > MIN_GAIN:
            merged = partition.improved(_join(partition, pairs[gains > MIN_GAIN]))
            if (
                merged is partition
            ):  # components share hypotheses, so merges that gain singly may lose together
                merged = partition.improved(_join(partition, pairs[:1]))
        elif look_ahead and gains[0] > -MAX_DIP and len(partition) > 3:
            # Likewise, states that were all split on one distractor may only gain by all being mended.
            ahead = merge(partition.relabelled(_join(partition, pairs[:1])), look_ahead=False)
            merged = partition.improved(ahead.labels)
        if merged is partition:
            break
        partition = merged
    return partition


def _ranked_merges(partition: Partition) -> tuple[Array, Array]:
    """Pairs of components [P, 2] and what merging each would gain, best first."""
    first, second = pairs = _likely_pairs(partition)
    counts, terms = partition.counts, partition.terms
    joint = counts[first] + counts[second]
    merged = partition.family.terms(joint, partition.sums[first] + partition.sums[second])
    priors = size_prior(joint) - size_prior(counts[first]) - size_prior(counts[second])
    gains = partition.gains(partition.total - terms[first] - terms[second] + merged, priors, -1)
    ranking = np.argsort(-gains.round(6), kind="stable")
    return pairs.T[ranking], gains[ranking]


def _likely_pairs(partition: Partition) -> Array:
    """Each component with those that best explain its rows, as [2, pairs]."""
    own = np.arange(len(partition))
    if len(partition) <= 2 * MERGE_PARTNERS + 1:
        return np.array(np.triu_indices(len(partition), 1))
    affinity = (partition.labels == own[:, None]) @ partition.rule().scores(partition.Z)
    np.fill_diagonal(affinity, -np.inf)
    partners = np.argsort(-affinity, axis=1, kind="stable")[:, :MERGE_PARTNERS]
    return np.unique(np.sort([own.repeat(MERGE_PARTNERS), partners.ravel()], axis=0), axis=1)


def _join(partition: Partition, pairs: Array) -> Array:
    table, taken = np.arange(len(partition)), set[int]()
    for first, second in pairs.tolist():
        if taken.isdisjoint((first, second)):
            table[second] = first
            taken.update((first, second))
    return table[partition.labels]
