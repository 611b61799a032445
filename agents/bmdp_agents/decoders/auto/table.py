"""Observations with no noise: each distinct one is a state."""

import numpy as np

from bmdp_agents.decoders.auto.arrays import squared_norms
from bmdp_agents.decoders.auto.grouping import MAX_STATES
from bmdp_agents.protocols import NONE, Array, Experience
from bmdp_agents.saving.schema import saved

REPEATED_SHARE = 0.3  # the least share of observations that were seen before
PREDICTABLE_SHARE = 0.25  # how often the same observation and action must lead to the same observation


def is_noise_free(experience: Experience, ids: Array) -> bool:
    """Whether observations repeat, and so do their successors. Rows of a small data set only do the first."""
    if ids.max() >= min((1 - REPEATED_SHARE) * len(ids), MAX_STATES):
        return False
    steps = np.flatnonzero(experience.successors != NONE)
    pairs = ids[steps] * (experience.actions.max() + 1) + experience.actions[steps]
    order = np.lexsort((experience.levels[steps], pairs))
    again = np.diff(pairs[order]) == 0
    same = np.diff(ids[experience.successors[steps]][order]) == 0
    return bool(again.any() and same[again].mean() >= PREDICTABLE_SHARE)


@saved("auto-table", "backdrops rows")
class Table:
    """Looks observations up. One that was never seen goes to the nearest that was."""

    separated = clean = True
    _unsaved = ("_index",)
    _index: dict[bytes, int] | None = None

    def __init__(self, backdrops: Array) -> None:
        self.backdrops = backdrops  # [levels, d] what is taken off first, so that levels share states
        self.rows = np.zeros((0, backdrops.shape[1]))

    @property
    def n_states(self) -> int:
        return len(self.rows)

    def _keys(self, observations: Array, levels: Array | int) -> Array:
        return observations - self.backdrops.take(levels, 0, mode="clip") + 0.0  # adding 0 turns −0 into 0

    def _find(self, key: Array) -> int | None:
        if self._index is None:
            self._index = {row.tobytes(): label for label, row in enumerate(self.rows)}
        return self._index.get(key.tobytes())

    def _label(self, key: Array) -> int:
        label = self._find(key)
        return int(squared_norms(self.rows - key).argmin()) if label is None else label

    def decode_one(self, observation: Array, level: int) -> int:
        return self._label(self._keys(observation, level))

    def decode(self, observations: Array, levels: Array) -> Array:
        return np.array(list(map(self.decode_one, observations, levels)), np.int64)

    def watch(self, observations: Array, levels: Array) -> Array:
        """Like `decode`, but a new observation becomes a new state."""
        fresh: dict[bytes, Array] = {}
        for key in map(self._keys, observations, levels):
            if self._find(key) is None and self.n_states + len(fresh) < MAX_STATES:
                fresh[key.tobytes()] = key
        if fresh:
            self.rows, self._index = np.vstack([self.rows, *fresh.values()]), None
        return self.decode(observations, levels)
