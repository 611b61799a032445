"""The decoded steps of a log, counted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bmdp_agents.learners.counts import END, Transitions
from bmdp_agents.learners.pooling import rewards_agree, successors_agree
from bmdp_agents.protocols import NONE, Array, Episode

N_KEYS = 5  # the columns that tell one kind of step from another
FALSE_ALARM = 0.01  # the most often that levels which are alike are taken to differ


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

    def at(self, level: int) -> "Steps":
        return self.where(slice(*self.levels.searchsorted([level, level + 1])))

    def same_at_all_levels(self, horizon: int, rewards_too: bool = False) -> bool:
        """Whether other levels predict a step's outcome as well as its own level does."""
        if not len(self.counts) or self._rare_tries_differ():
            return False
        steps = self._replace(successors=np.where(self.ended, END, self.successors)).merged()
        seen = Transitions(*steps[:4], steps.counts, steps.rewards, steps.variances)
        return successors_agree(seen, horizon) and (not rewards_too or rewards_agree(seen))

    def _rare_tries_differ(self) -> bool:
        """Whether outcomes are more surprising, by the pooled frequencies, where an action was seldom tried.

        A learner drops an action at the levels where it fails, so that pooled it looks safe at all of them.
        Here each level, state and action weighs the same. The limit is Bernstein's inequality.
        """

        def sums(terms: Array, *keys: Array) -> Array:
            flat = np.ravel_multi_index(keys, [key.max() + 1 for key in keys])
            groups = np.unique(flat, return_inverse=True)[1]
            return np.bincount(groups, terms)[groups]

        pair, counts = (self.states, self.actions), self.counts
        here, anywhere = sums(counts, self.levels, *pair), sums(counts, *pair)
        surprise = np.log(anywhere / sums(counts, *pair, self.successors))
        surprise -= sums(counts * surprise, *pair) / anywhere
        variance = (counts / here**2) @ (sums(counts * surprise**2, *pair) / anywhere)
        excess, largest = (counts / here) @ surprise, surprise.max()
        return bool(excess > 0 and excess**2 > -2 * np.log(FALSE_ALARM) * (variance + largest * excess / 3))


def count_steps(episodes: Sequence[Episode], horizon: int | None, unrewarded: int = 0) -> Steps:
    """Count the steps of episodes, the first `unrewarded` of which were logged with no rewards."""
    episodes = episodes or [Episode(np.array([NONE, NONE]), np.zeros(1, np.int64), np.zeros(1), False)]
    lengths = np.array([len(episode.actions) for episode in episodes])
    ends = lengths.cumsum()
    states = np.concatenate([episode.states[:-1] for episode in episodes])
    successors = np.concatenate([episode.states[1:] for episode in episodes])
    actions = np.concatenate([episode.actions for episode in episodes])
    rewards = np.concatenate([episode.rewards for episode in episodes])
    levels = (np.arange(ends[-1]) - np.repeat(ends - lengths, lengths)) * bool(horizon)
    ended = np.zeros(ends[-1], bool)
    ended[ends - 1] = [episode.terminated and len(episode.actions) != horizon for episode in episodes]
    paid = np.repeat(np.arange(len(episodes)) >= unrewarded, lengths).astype(float)
    steps = Steps(levels, states, actions, successors, ended, np.ones_like(paid), paid, rewards, 0 * paid)
    return steps.where((states != NONE) & (successors != NONE)).merged()
