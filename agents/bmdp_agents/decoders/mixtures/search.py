"""The fitting loop of every family: climb the evidence by reassigning rows, splitting and merging."""

import numpy as np

from bmdp_agents.decoders.mixtures.merging import merge
from bmdp_agents.decoders.mixtures.partition import MIN_GAIN, Partition, size_prior
from bmdp_agents.protocols import Array

MAX_COMPONENTS = 256  # keeps the time linear in the rows when the family does not suit them
MAX_ROUNDS = 50  # a round may double the components, but often peels off just one state from each
REASSIGNMENTS = 5  # per round
WORST_SEEDS = 3  # a new state's rows fit their component worst
RANDOM_SEEDS = 3  # two common states in one component have no outliers
REFINEMENTS = 4  # of the proposed splits, before the best is chosen
FINALISTS = 4  # proposals that are still refined after the first time
MAX_MARGIN = 4.0  # nats; among the many ways to halve a component, the best gains this much by luck


def search(partition: Partition, rng: np.random.Generator) -> Partition:
    """A partition that no move improves, starting from one that may leave rows out."""
    if (partition.labels < 0).any():
        likeliest = partition.rule().scores(partition.Z).argmax(axis=1)
        partition = partition.relabelled(np.where(partition.labels < 0, likeliest, partition.labels))
    whole: set[bytes] = set()  # sets of rows that would not split
    for _ in range(MAX_ROUNDS):
        start = partition
        # Splitting comes first, while a new state's rows are together and no reassignment has scattered them.
        for component in range(len(partition)):
            rows = np.flatnonzero(partition.labels == component)
            if len(rows) > 1 and len(partition) < MAX_COMPONENTS and rows.tobytes() not in whole:
                split = _split(partition, component, rows, rng)
                if split is partition:
                    whole.add(rows.tobytes())
                partition = split
        partition = merge(_reassign(partition))
        if partition is start:
            break
    return partition


def _reassign(partition: Partition) -> Partition:
    for _ in range(REASSIGNMENTS):
        labels = partition.rule().scores(partition.Z).argmax(axis=1)
        if np.array_equal(labels, partition.labels) or (moved := partition.improved(labels)) is partition:
            break
        partition = moved
    return partition


def _split(partition: Partition, component: int, rows: Array, rng: np.random.Generator) -> Partition:
    """The best of many splits of one component, if it beats leaving it whole."""
    family, Z = partition.family, partition.Z[rows]
    misfit = family.misfit(Z, partition.rule(slice(component, component + 1)))
    worst = np.argsort(-misfit.round(6), kind="stable")[:WORST_SEEDS]
    seeds = np.concatenate([worst, rng.integers(len(rows), size=RANDOM_SEEDS)])
    masks = np.concatenate([seeds[:, None] == np.arange(len(rows)), family.subsets(Z, seeds)])
    best = partition
    for parts in (_best_subset(partition, component, Z, masks), family.partition(Z)):
        if parts is not None and len(partition) + parts.max() <= MAX_COMPONENTS:
            labels = partition.labels.copy()
            labels[rows] = _number_parts(parts, component, len(partition))
            best = best.improved(labels)
    return best


def _number_parts(parts: Array, component: int, first_free: int) -> Array:
    """The largest part keeps the component's label."""
    return np.where(parts == np.bincount(parts).argmax(), component, first_free + parts)


def _best_subset(partition: Partition, component: int, Z: Array, masks: Array) -> Array | None:
    """Refine the proposed subsets [P, n] of a component's rows side by side; the best, if any gains."""
    family = partition.family
    others = partition.total - partition.terms[component]
    best, best_gain = None, MIN_GAIN
    for refinement in range(REFINEMENTS + 1):
        sizes = masks.sum(axis=1)
        masks = masks[(sizes > 0) & (sizes < len(Z))]
        if len(masks) == 0:
            break
        members, n = masks.astype(np.float64), len(masks)
        inside, sizes = family.sums(Z, members), members.sum(axis=1)
        counts = np.concatenate([sizes, len(Z) - sizes])
        sums = np.concatenate([inside, partition.sums[component] - inside])
        terms, priors = family.terms(counts, sums), size_prior(counts)
        totals = others + terms[:n] + terms[n:]
        gains = partition.gains(totals, priors[:n] + priors[n:] - size_prior(partition.counts[component]), +1)
        gains -= np.minimum(np.minimum(sizes, len(Z) - sizes) - 1, MAX_MARGIN)
        ranking = np.argsort(-gains.round(6), kind="stable")
        if gains[ranking[0]] > best_gain:
            best, best_gain = masks[ranking[0]].astype(np.int64), gains[ranking[0]] + MIN_GAIN
        if refinement == REFINEMENTS:
            break
        kept = ranking[: FINALISTS if refinement else n]
        both = np.concatenate([kept, n + kept])
        scores = family.rule(counts[both], sums[both], totals[np.tile(kept, 2)]).scores(Z).T
        # A lone seed is given even odds, so that it can gather the rest of its state.
        odds = np.log(counts[kept] / counts[n + kept])[:, None] if refinement else 0
        refined = scores[: len(kept)] + odds > scores[len(kept) :]
        masks = refined[(refined != masks[kept]).any(axis=1)]
    return best
