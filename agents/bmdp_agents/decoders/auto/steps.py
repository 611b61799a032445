"""What happened around each row of a sample: all that the decoder knows of the dynamics."""

from dataclasses import replace
from typing import Any

import numpy as np

from bmdp_agents.decoders.auto.arrays import combine, compact
from bmdp_agents.experience.subsets import balanced_rows
from bmdp_agents.protocols import NONE, Array, Experience

MOST_REWARDS = 8  # with more distinct rewards than this, only which side of the median counts


class Steps:
    """At most `size` rows of the experience, among which rare states keep all of theirs.

    Attributes:
        rows: where in the experience each row is.
        episodes: a label for the trajectory of each row.
        before, after: the neighbouring rows in the sample, or NONE.
        rewards: a class for the reward of each row's action.
        paths: a label for the sequence of actions that led to each row.
    """

    def __init__(self, experience: Experience, size: int, rng: np.random.Generator) -> None:
        n = len(experience.levels)
        episodes = np.append(0, np.cumsum(experience.successors[:-1] == NONE))
        labels = np.maximum(experience.labels, 0)
        # With more cells than it can hold steps of, the sample is of whole episodes.
        known = replace(experience, labels=labels * (2 * combine(experience.levels, labels).max() < size))
        self.rows = rows = balanced_rows(known, size, rng.random(episodes[-1] + 1)[episodes])
        places = np.full(n + 1, NONE)  # the extra entry maps NONE to itself
        places[rows] = np.arange(len(rows))
        self.levels, self.actions = experience.levels[rows], experience.actions[rows].astype(np.int64)
        self.episodes, self.after = compact(episodes[rows]), places[experience.successors[rows]]
        self.taken = np.flatnonzero(self.after != NONE)  # the rows whose step is whole
        self._next = np.where(
            (self.levels == experience.levels.max() - 1) & (self.after != NONE), len(rows), self.after
        )
        self.is_start = (self.levels == 0) & self.levels.any()
        self.remembers = experience.history_splits > 0
        self.before = np.full(len(rows), NONE)
        self.before[self.after[self.taken]] = self.taken
        self.rewards = _reward_classes(experience.rewards[rows])
        self.paths = _paths(experience.actions, episodes, rng)[rows]
        self.memo: dict[bytes, Any] = {}  # by labelling

    def __len__(self) -> int:
        return len(self.rows)

    def previous(self, values: Array) -> Array:
        """The value of the row before each, or NONE."""
        return np.append(values, NONE)[self.before]

    def following(self, values: Array) -> Array:
        """The value of the row after each, or NONE. All that follow a last step count as one."""
        return np.append(values, [values.max() + 1, NONE])[self._next]

    def groupings(self, states: Array) -> list[Array]:
        """Ways of grouping the rows by their past or their future, none of which looks at the row itself."""
        came_from, went_to = self.previous(states), combine(self.following(states), self.rewards)
        way_in, way_out = combine(came_from, self.previous(self.actions)), combine(self.actions, went_to)
        groupings = [came_from, way_in, way_out]
        if self.levels.any():
            groupings += [combine(way_in, self.levels), combine(way_out, self.levels), self.paths]
        return groupings


def _reward_classes(rewards: Array) -> Array:
    values, classes = np.unique(rewards, return_inverse=True)
    return classes if len(values) <= MOST_REWARDS else (rewards > np.median(rewards)).astype(np.int64)


def _paths(actions: Array, episodes: Array, rng: np.random.Generator) -> Array:
    """Hashes each row's earlier actions, as a sum of one random number for each place and action."""
    firsts = np.searchsorted(episodes, episodes)
    places = np.arange(len(actions)) - firsts
    numbers = rng.integers(2**30, size=places.max() + 1)[places] * (actions.astype(np.int64) + 2)
    sums = np.cumsum(numbers) - numbers
    return np.unique(sums - sums[firsts], return_inverse=True)[1]
