"""Turns a user's goal or reward function into a table over levels and states."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from bmdp_agents.experience.levels import Discriminant
from bmdp_agents.experience.observations import ObservationReader
from bmdp_agents.model.means import StateMeans
from bmdp_agents.model.samples import Sample
from bmdp_agents.protocols import Array
from bmdp_agents.running.tracker import StateTracker

LEVEL_ACCURACY = 0.9  # on held-out rows, above which observations count as showing their level
LEVEL_ENTRIES = 2**22  # of the rows from which that is learned
OWN_MEANS = 0.5  # labels differ by level if a mean for each cell leaves under this share of the variance
HELD_OUT = 4  # one row in this many


class Matcher:
    """Relates observations to cells, each a level and a state, through a frozen decoder and a sample."""

    def __init__(self, tracker: StateTracker, reader: ObservationReader, sample: Sample) -> None:
        self.tracker, self.reader, self.sample = tracker, reader, sample
        self.shape = (tracker.horizon or 0) + 1, tracker.n_labels

    def goal_cells(self, row: Array, level: int | None, pooled: bool) -> Array:
        """Marks [levels + 1, S] the cells in which the goal `row` is reached; all False if it is unknown.

        If levels are `pooled`, a state is the same at all of them, whichever level the row shows.
        """
        shown = int(self._level_reader.nearest(row[None])[0][0]) if self._level_reader else None
        if not pooled or shown is None:
            return self._matching_cells(row, shown if level is None else level)
        cells = np.zeros(self.shape, bool)
        cells[slice(None) if level is None else level] = self._matching_cells(row, shown)[shown]
        return cells

    def _matching_cells(self, row: Array, level: int | None) -> Array:
        levels = np.arange(self.shape[0]) if level is None else np.array([level])
        rows = np.broadcast_to(row, (len(levels), len(row))).copy()
        states = self.tracker.decode(rows, levels)
        if hasattr(self.tracker.decoder, "recognises"):
            known = np.asarray(self.tracker.decoder.recognises(self._features(rows), levels), bool)
        else:
            known = self._covers(self._features(row[None]), levels, states)
        cells = np.zeros(self.shape, bool)
        cells[levels[known], states[known]] = True
        return cells

    def mean_rewards(self, reward: Callable[[Any], Any]) -> Array:
        """The mean [levels + 1, S] of a function over the examples of each state, or each cell if they show
        their level. States with no example get the lowest mean."""
        sample, n = self.sample, len(self.sample.rows)
        try:
            given = reward(sample.observations(self.reader, np.arange(n)))
        except Exception as error:
            error.add_note(
                f"reward was given a batch of {n} observations, and must return a number for each."
            )
            raise
        try:
            values = np.asarray(given, float).reshape(n)
        except (TypeError, ValueError):
            raise ValueError(
                f"reward is given a batch of observations and must return a number for each, but for {n} "
                f"it returned {given!r:.80}"
            ) from None
        if not np.isfinite(values).all():
            raise ValueError("reward returned NaN or infinite values")
        sizes, sums = np.zeros(self.shape), np.zeros(self.shape)
        np.add.at(sizes, (sample.levels, sample.states), 1)
        np.add.at(sums, (sample.levels, sample.states), values)
        seen = sizes.any(0)
        means = sums.sum(0) / np.maximum(sizes.sum(0), 1)
        means[~seen] = means[seen].min()
        by_cell = (sizes > 0) & (self._level_reader is not None)
        return np.where(by_cell, sums / np.maximum(sizes, 1), means)

    @cached_property
    def _level_reader(self) -> Discriminant | None:
        """Reads the level, the last one included, or is None if observations do not show it."""
        n = max(LEVEL_ENTRIES // self.sample.rows.shape[1], HELD_OUT * self.shape[0])
        rows, levels = self.sample.rows[:n], self.sample.levels[:n]
        held_out = np.arange(len(rows)) % HELD_OUT == HELD_OUT - 1
        if self.shape[0] == 1 or not held_out.any():
            return None
        guesses, _ = Discriminant.fit(rows[~held_out], levels[~held_out]).nearest(rows[held_out])
        shown = np.mean(guesses == levels[held_out]) >= LEVEL_ACCURACY
        return Discriminant.fit(rows, levels) if shown else None

    def _features(self, rows: Array) -> Array:
        return self.tracker.encoder.encode(rows) if self.tracker.encoder else rows

    @cached_property
    def _covers(self) -> Callable[[Array, Array, Array], Array]:
        """Stands in for a decoder's `recognises`."""
        sample, (n_levels, n_states) = self.sample, self.shape
        points = self._features(sample.rows)
        shared = StateMeans(points, sample.levels, sample.states, self.shape, bool(self._level_reader))
        cells, own_states = np.unique(sample.levels * n_states + sample.states, return_inverse=True)
        own = StateMeans(points, sample.levels, own_states, (n_levels, len(cells) + 1), by_level=False)
        if own.variance >= OWN_MEANS * shared.variance:
            return shared.covers
        numbers = np.full(n_levels * n_states, len(cells))
        numbers[cells] = np.arange(len(cells))
        return lambda point, levels, states: own.covers(point, levels, numbers[levels * n_states + states])
