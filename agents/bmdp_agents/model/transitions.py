"""The decoded steps of a log, counted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bmdp_agents.learners.counts import END, Transitions, step_columns
from bmdp_agents.learners.pooling import rewards_agree, successors_agree
from bmdp_agents.protocols import NONE, Array, Episode

N_KEYS = 5  # the columns that tell one kind of step from another


class Steps(NamedTuple):
    """The distinct steps seen, as columns [n], sorted by the first five.

    Unlike a learner's counts, these keep the state in which an episode ends, since that may be a goal.
    """

    levels: Array
    states: Array
    actions: Array
    successors: Array
    ended: Array  # the task ended the episode before its horizon
    counts: Array
    paid: Array  # how many of those had their reward logged
    rewards: Array  # their mean
    variances: Array

    def where(self, rows: Array | slice) -> "Steps":
        return Steps(*(column[rows] for column in self))

    def merged(self) -> "Steps":
        """Sorted, with equal steps joined."""
        if not len(self.counts):
            return self
        steps = self.where(np.lexsort(self[N_KEYS - 1 :: -1]))
        fresh = np.append(True, np.any([keys[1:] != keys[:-1] for keys in steps[:N_KEYS]], axis=0))
        group, first = fresh.cumsum() - 1, steps.where(fresh)
        paid = np.bincount(group, steps.paid)

        def mean(terms: Array) -> Array:
            return np.bincount(group, steps.paid * terms) / np.maximum(paid, 1)

        # As differences, so that equal rewards have a variance of exactly 0.
        rewards = first.rewards + mean(steps.rewards - first.rewards[group])
        variances = mean(steps.variances + (steps.rewards - rewards[group]) ** 2)
        counts = np.bincount(group, steps.counts)
        return first._replace(counts=counts, paid=paid, rewards=rewards, variances=variances)

    def pooled(self) -> "Steps":
        """The steps of all levels, as those of level 0."""
        return self._replace(levels=np.zeros_like(self.levels)).merged()

    def pairs(self) -> Array:
        """For each step, the number of its level, state and action."""
        return np.append(0, np.any([keys[1:] != keys[:-1] for keys in self[:3]], axis=0).cumsum())

    def at(self, level: int) -> "Steps":
        return self.where(slice(*self.levels.searchsorted([level, level + 1])))

    def same_at_all_levels(self, rewards_too: bool = False) -> bool:
        """Whether other levels predict a step's outcome as well as its own level does."""
        steps = self._replace(successors=np.where(self.ended, END, self.successors)).merged()
        seen = Transitions(*steps[:4], steps.counts, steps.rewards, steps.variances)
        return successors_agree(seen) and (not rewards_too or rewards_agree(seen))


def count_steps(episodes: Sequence[Episode], horizon: int | None, unrewarded: int = 0) -> Steps:
    """Count the steps of episodes, the first `unrewarded` of which were logged with no rewards."""
    episodes = episodes or [Episode(np.array([NONE, NONE]), np.zeros(1, np.int64), np.zeros(1), False)]
    levels, states, actions, successors, rewards, terminated = step_columns(episodes, horizon)
    ended = terminated & (levels + 1 != (horizon or 0))
    paid = (np.arange(len(levels)) >= sum(len(each.actions) for each in episodes[:unrewarded])).astype(float)
    steps = Steps(levels, states, actions, successors, ended, np.ones_like(paid), paid, rewards, 0 * paid)
    return steps.where((states != NONE) & (successors != NONE)).merged()
