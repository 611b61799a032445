"""A few observations of every state, and how they are given back in the environment's own form."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bmdp_agents.experience.columns import Column, blocks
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


@saved("gallery", "observed features levels texts room")
class Gallery:
    """Gives a `Sample`. It keeps observations itself only where the log holds features or hashed text.

    A row is kept in two parts, since the features' type would make a picture four times as large.
    """

    def __init__(self) -> None:
        self.observed: Column | None = None
        self.features, self.levels = Column(np.float32), Column(np.int64)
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
        observed = self.keep(rows, levels, reader)
        self.room -= len(rows)
        if self.room < 0:
            kept = np.sort(self._chosen(observed, tracker)[0])
            for column in observed, self.features, self.levels:
                column.keep(kept)
            self.texts = [self.texts[row] for row in kept] if self.texts else []
            self.room = len(kept) // 2 if observed.values.nbytes > SAMPLE_BYTES else len(kept)

    def keep(self, rows: Array, levels: Array, reader: ObservationReader) -> Column:
        """Append rows, and return `observed`."""
        if self.observed is None or not len(self.observed):
            self.observed = Column(reader.dtype, (reader.size,))
            self.features = Column(rows.dtype, (rows.shape[1] - reader.size,))
        self.observed.grow(len(rows))[:], self.features.grow(len(rows))[:] = np.hsplit(rows, [reader.size])
        self.levels.grow(len(rows))[:] = levels
        return self.observed

    def sample(self, tracker: StateTracker) -> Sample:
        """A few observations of each of the tracker's present states."""
        if self.observed is None:
            log = tracker.log.experience()
            kept = _spread(log.levels, log.labels, log.observations[:1].nbytes)
            return Sample(log.observations[kept], log.levels[kept], log.labels[kept], [])
        kept, states = self._chosen(self.observed, tracker)
        texts = [self.texts[row] for row in kept] if self.texts else []
        return Sample(self._rows(self.observed, kept), self.levels.values[kept], states[kept], texts)

    def _rows(self, observed: Column, chosen: Array | slice) -> Array:
        return np.hstack([observed.values[chosen], self.features.values[chosen]])

    def _chosen(self, observed: Column, tracker: StateTracker) -> tuple[Array, Array]:
        """The indices of the rows worth keeping, and the state of every row."""
        levels, first = self.levels.values, self._rows(observed, slice(1))
        states = np.zeros(len(levels), np.int64)
        for block in blocks(first, len(levels)):
            states[block] = tracker.decode(self._rows(observed, block), levels[block])
        return _spread(levels, states, first.nbytes), states


def _spread(levels: Array, states: Array, row_bytes: int) -> Array:
    """The indices of the rows to keep, with the first of every cell at the front, then the second."""
    shuffled = np.random.default_rng(0).permutation(len(levels))  # fixed, so the agent's own draws are spared
    in_cell = ranks_within(levels * (states.max(initial=0) + 1) + states, shuffled)
    order = shuffled[np.argsort(in_cell[shuffled], kind="stable")]
    wanted = (in_cell < PER_CELL) | (ranks_within(states, order) < PER_STATE)
    return order[wanted[order]][: max(SAMPLE_BYTES // max(row_bytes, 1), int((in_cell == 0).sum()))]
