"""Observations with no noise: each distinct one is a state."""

import numpy as np

from bmdp_agents.decoders.auto.arrays import combine, distinct_rows, group_sizes, squared_norms
from bmdp_agents.decoders.auto.model import MOST_STATES
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

REPEATED_SHARE = 0.3  # the least share of observations that were seen before
FEW_ROWS, MOST_INDICES = 200, 3  # until rows have had time to repeat, a few one-hots are taken at their word
PREDICTABLE_SHARE = 0.25  # how often the same observation and action must lead to the same observation


def is_noise_free(rows: Array, steps: Steps) -> bool:
    """Whether rows repeat, and so do their successors. Rows of a small data set only do the first."""
    on = rows.sum(1)
    if len(rows) < FEW_ROWS and on.min() == on.max() <= MOST_INDICES and np.isin(rows, (0, 1)).all():
        return True
    labels = distinct_rows(rows)
    if labels.max() >= (1 - REPEATED_SHARE) * len(labels):
        return False
    tries = combine(labels, steps.actions, steps.levels)[steps.taken]
    again, same = (
        group_sizes(each) @ (group_sizes(each) - 1)
        for each in (tries, combine(tries, steps.following(labels)[steps.taken]))
    )
    return bool(again and same >= PREDICTABLE_SHARE * again)


@saved("auto-table", "columns rows")
class Table:
    """Looks observations up by some of their columns. One that is new goes to the nearest that is not."""

    eager = True
    _unsaved = ("_index",)
    _index: dict[bytes, int] | None = None

    def __init__(self, columns: Array) -> None:
        self.columns = columns
        self.rows: list[Array] = []

    @property
    def n_states(self) -> int:
        return max(1, len(self.rows))

    def _key(self, observation: Array) -> Array:
        return observation[self.columns].astype(np.float32) + np.float32(0)  # adding 0 turns −0 into 0

    def _known(self) -> dict[bytes, int]:
        if self._index is None:
            self._index = {row.tobytes(): label for label, row in enumerate(self.rows)}
        return self._index

    def predict_one(self, observation: Array, level: int) -> int:
        label = self._known().get((key := self._key(observation)).tobytes())
        return int(squared_norms(np.array(self.rows or [key]) - key).argmin()) if label is None else label

    def predict(self, observations: Array, levels: Array) -> Array:
        return np.array(list(map(self.predict_one, observations, levels)), np.int64)

    def recognises(self, observations: Array, levels: Array) -> Array:
        return np.array([self._key(observation).tobytes() in self._known() for observation in observations])

    def watch(self, observations: Array, levels: Array) -> Array:
        known = self._known()
        for key in map(self._key, observations):
            if len(known) < MOST_STATES and known.setdefault(key.tobytes(), len(known)) == len(self.rows):
                self.rows.append(key)
        return self.predict(observations, levels)
