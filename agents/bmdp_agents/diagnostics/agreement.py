"""How well labels agree with true states. Labels are compared only within a level."""

from collections.abc import Sequence

import numpy as np

from bmdp_agents.protocols import Array


def contingency_tables(states: Array, labels: Array, levels: Array) -> list[Array]:
    """For each level, how often each of its states has each of its labels, [states, labels]."""
    tables = []
    for level in np.unique(levels):
        rows, columns = (
            np.unique(each[levels == level], return_inverse=True)[1] for each in (states, labels)
        )
        table = np.zeros((rows.max() + 1, columns.max() + 1), np.int64)
        np.add.at(table, (rows, columns), 1)
        tables.append(table)
    return tables


def matched_accuracy(tables: Sequence[Array]) -> float:
    """The share of observations that the best one-to-one pairing of labels with states gets right."""
    from scipy.optimize import linear_sum_assignment

    right = sum(table[linear_sum_assignment(table, maximize=True)].sum() for table in tables)
    return float(right / sum(table.sum() for table in tables))


def adjusted_rand_index(tables: Sequence[Array]) -> float:
    """Hubert and Arabie's (1985) index, over the pairs of observations that share a level.

    It is 1 where labels and states agree and about 0 for unrelated labels. Counting pairs across levels
    would give credit for knowing the level.
    """
    together = by_chance = most = 0.0
    for table in tables:
        same_state, same_label = _pairs(table.sum(axis=1)), _pairs(table.sum(axis=0))
        together += _pairs(table)
        by_chance += same_state * same_label / max(_pairs(table.sum()), 1)
        most += (same_state + same_label) / 2
    return (together - by_chance) / (most - by_chance) if most > by_chance else 1.0


def _pairs(counts: Array) -> float:
    return float(np.sum(counts * (counts - 1) / 2))
