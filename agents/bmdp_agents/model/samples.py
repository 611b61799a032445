"""A few observations of every state, and how they are given back in the environment's own form."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bmdp_agents.experience.observations import ObservationReader
from bmdp_agents.experience.subsets import ranks_within
from bmdp_agents.protocols import Array
from bmdp_agents.running.tracker import StateTracker
from bmdp_agents.schema import saved

PER_STATE = 64  # observations, taken from its levels in turn
PER_CELL = 8  # and this many of each level and state, for what depends on the level
SAMPLE_BYTES = 32 * 2**20  # unless one observation of each cell takes more


@dataclass(frozen=True)
class Sample:
    """Observations as the reader's rows [n, features], so ordered that the first few of any state or cell
    are spread over time and levels. `texts` holds each row's strings, where observations have any."""

    rows: Array
    levels: Array
    states: Array
    texts: list[tuple[str, ...]]

    def observations(self, reader: ObservationReader, chosen: Array) -> Any:
        """The rows with these indices as a batch: an array, a list of strings, or dicts and tuples."""
        return reader.observations(
            self.rows[chosen], [self.texts[row] for row in chosen] if self.texts else []
        )


@saved("gallery", "rows levels texts room")
class Gallery:
    """Gives a `Sample`. It keeps observations itself only where the log holds features or hashed text."""

    def __init__(self) -> None:
        self.rows: list[Array] = []
        self.levels: list[Array] = []
        self.texts: list[tuple[str, ...]] = []
        self.room = 0  # rows until the next pruning

    def add(self, rows: Array, tracker: StateTracker, reader: ObservationReader) -> None:
        """Note the rows of a trajectory. Any whose strings the reader has forgotten are left out."""
        if not (tracker.encoder or reader.has_text):
            return
        levels = np.arange(len(rows)) * bool(tracker.horizon)
        if reader.has_text:
            texts = [reader.recall(row) for row in rows]
            recalled = np.array([each is not None for each in texts])
            rows, levels = rows[recalled], levels[recalled]
            self.texts += [each for each in texts if each is not None]
        self.rows.append(rows)
        self.levels.append(levels)
        self.room -= len(rows)
        if self.room < 0:
            kept = self.sample(tracker)
            self.rows, self.levels, self.texts = [kept.rows], [kept.levels], kept.texts[:]
            self.room = len(kept.rows)

    def sample(self, tracker: StateTracker) -> Sample:
        """A few observations of each of the tracker's present states."""
        if self.rows:
            rows, levels = np.concatenate(self.rows), np.concatenate(self.levels)
            states = tracker.decode(rows, levels)
        else:
            log = tracker.log.experience()
            rows, levels, states = log.observations, log.levels, log.labels
        kept = _spread(levels, states, rows[:1].nbytes)
        texts = [self.texts[row] for row in kept] if self.texts else []
        return Sample(rows[kept], levels[kept], states[kept], texts)


def _spread(levels: Array, states: Array, row_bytes: int) -> Array:
    """The indices of the rows to keep, with the first of every cell at the front, then the second."""
    shuffled = np.random.default_rng(0).permutation(len(levels))  # fixed, so the agent's own draws are spared
    in_cell = ranks_within(levels * (states.max(initial=0) + 1) + states, shuffled)
    order = shuffled[np.argsort(in_cell[shuffled], kind="stable")]
    wanted = (in_cell < PER_CELL) | (ranks_within(states, order) < PER_STATE)
    return order[wanted[order]][: max(SAMPLE_BYTES // max(row_bytes, 1), int((in_cell == 0).sum()))]
