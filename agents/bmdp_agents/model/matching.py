"""Turns a user's goal or reward function into a table over levels and states."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import splu
from scipy.spatial.distance import cdist

from bmdp_agents.experience.levels import Discriminant
from bmdp_agents.experience.observations import ObservationReader
from bmdp_agents.model.samples import Sample
from bmdp_agents.protocols import Array
from bmdp_agents.running.tracker import StateTracker

LEVEL_ACCURACY = 0.9  # on held-out rows, above which observations count as showing their level
LEVEL_ENTRIES = 2**22  # of the rows from which that is learned
HELD_OUT = 4  # one row in this many
RADIUS_QUANTILE, RADIUS_FACTOR = 0.99, 1.5  # of the distances between nearest neighbours within a cell
RIDGE = 1e-6  # settles the constant that levels and states could trade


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
            known = self._near_examples(row, levels, states)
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

    def _near_examples(self, row: Array, levels: Array, states: Array) -> Array:
        """For a decoder with no `recognises`: whether the row lies among the examples of each cell."""
        sample = self.sample
        distances = np.full(self.shape, np.inf)
        point, examples = self._features(row[None]), self._features(sample.rows)
        if self._level_reader:  # the examples of a state may all be from other levels
            offsets = _level_offsets(examples, sample, self.shape)
            point, examples = point - offsets[levels[0]], examples - offsets[sample.levels]
        np.minimum.at(distances, (sample.levels, sample.states), cdist(point, examples)[0])
        distances = np.where(np.isinf(distances), distances.min(0), distances)  # or else of its state
        return distances[levels, states] <= self._radius

    @cached_property
    def _radius(self) -> float:
        cells = self.sample.levels * self.shape[1] + self.sample.states
        order = np.argsort(cells)
        nearest = []
        for members in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1):
            if len(members) > 1:
                points = self._features(self.sample.rows[members])
                nearest.append(np.sort(cdist(points, points))[:, 1])
        return RADIUS_FACTOR * float(np.quantile(np.concatenate(nearest or [np.zeros(1)]), RADIUS_QUANTILE))


def _level_offsets(points: Array, sample: Sample, shape: tuple[int, int]) -> Array:
    """What each level adds to its observations, by least squares with one term a level and one a state."""
    rows = np.arange(len(points)).repeat(2)
    columns = np.column_stack([sample.levels, shape[0] + sample.states]).ravel()
    design = csr_array((np.ones(len(rows)), (rows, columns)), (len(points), sum(shape)))
    gram = design.T @ design + RIDGE * eye_array(sum(shape))
    return splu(gram.tocsc()).solve(design.T @ points)[: shape[0]]
