"""Subsets of experience that keep rare states whole."""

import numpy as np

from bmdp_agents.protocols import NONE, Array, Experience


def balanced_rows(experience: Experience, size: int, priorities: Array) -> Array:
    """At most `size` rows, in order: equally many from each full cell, with the rows that followed them.

    A cell is a level and a label. Within one, actions take turns, since the rarely taken ones are what tells
    states apart once a policy has settled. Then rows with lower `priorities` are preferred.
    """
    n = len(experience.labels)
    if n <= size:
        return np.arange(n)
    cells = experience.levels * (int(experience.labels.max()) + 2) + experience.labels
    by_priority = np.argsort(priorities, kind="stable")
    turns = ranks_within(cells * (int(experience.actions.max()) + 2) + experience.actions, by_priority)
    ranks = ranks_within(cells, by_priority[np.argsort(turns[by_priority], kind="stable")]).astype(float)
    followed = np.flatnonzero(experience.successors != NONE)
    successors = experience.successors[followed]
    ranks[successors] = np.minimum(ranks[successors], ranks[followed] + 0.5)
    return np.sort(by_priority[np.argsort(ranks[by_priority], kind="stable")[:size]])


def ranks_within(groups: Array, order: Array) -> Array:
    """Each row's place within its group, when the rows are taken in this order."""
    order = order[np.argsort(groups[order], kind="stable")]
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
