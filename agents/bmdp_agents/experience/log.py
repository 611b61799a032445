"""Everything an agent has lived through: all steps as integers, and a bounded share of the observations."""

import math
from collections.abc import Iterator

import numpy as np

from bmdp_agents.arguments import finite_number
from bmdp_agents.experience.recording import SEGMENT_STEPS
from bmdp_agents.experience.subsets import balanced_rows
from bmdp_agents.protocols import NONE, Array, Episode, Experience, Trajectory
from bmdp_agents.schema import saved

DEFAULT_MEMORY_MB = 256
DEFAULT_ROWS = 65_536  # more observations than this rarely improve a decoder, and slow each refit
LEAST_TRAJECTORIES = 3  # thinning must leave room for one more
THINNED_SHARE = 0.6  # thinning leaves this much, so that it is needed only now and then
SPLIT_SHARE = 0.1  # a cell counts as split when this much of it leaves the majority
MATERIAL_SHARE = 0.02  # when less than this of every cell moves, the decoder has only drifted


@saved("column", "_buffer _size _limit")
class Column:
    """An array that grows at its end."""

    def __init__(self, dtype: type | np.dtype, width: tuple[int, ...] = (), limit: float = np.inf) -> None:
        self._buffer: Array = np.zeros((0, *width), dtype)
        self._size, self._limit = 0, limit

    def __len__(self) -> int:
        return self._size

    @property
    def values(self) -> Array:
        """A view of the entries."""
        return self._buffer[: self._size]

    def grow(self, n: int) -> Array:
        """Add n entries and return them, to be filled in."""
        size = self._size + n
        if size > len(self._buffer):
            room = max(size, int(min(1.5 * size, self._limit)))
            old, self._buffer = self.values, np.zeros((room, *self._buffer.shape[1:]), self._buffer.dtype)
            self._buffer[: self._size] = old
        self._size = size
        return self._buffer[size - n : size]

    def keep(self, indices: Array) -> None:
        """Keep these entries, given in rising order. Moves them in blocks, to need no second copy."""
        for start in range(0, len(indices), 1024):
            block = indices[start : start + 1024]
            self._buffer[start : start + len(block)] = self._buffer[block]
        self._size = len(indices)


@saved("log", "horizon memory_mb shape capacity _labels _actions _rewards _ends _terminated _rows _row_steps")
class Log:
    """One step for each observation seen. A cell is a level and a label.

    When the observations reach their bound, the fullest cells lose some, so rare states keep all of theirs.
    """

    def __init__(
        self, horizon: int | None, memory_mb: float | None = None, shape: tuple[int, ...] | None = None
    ) -> None:
        if memory_mb is not None and finite_number("memory_mb", memory_mb) <= 0:
            raise ValueError(f"memory_mb must be a positive number or None, not {memory_mb!r}")
        self.horizon, self.memory_mb = horizon, memory_mb
        self.shape = shape  # of a row as a picture
        self.capacity = DEFAULT_ROWS
        self._labels, self._actions = Column(np.int32), Column(np.int32)
        self._rewards = Column(np.float64)
        self._ends, self._terminated = Column(np.int64), Column(np.bool_)  # one entry a trajectory
        self._rows = Column(np.float32)
        self._row_steps = Column(np.int64)  # the step that each kept observation belongs to

    @property
    def n_steps(self) -> int:
        """How many observations have been seen, kept or not."""
        return len(self._labels)

    @property
    def n_labels(self) -> int:
        """Every label is below this."""
        return int(self._labels.values.max(initial=0)) + 1

    @property
    def observations(self) -> Array:
        """The kept rows [n, features], in the type that they came in."""
        return self._rows.values

    def has_room(self, n: int) -> bool:
        """Whether n more observations fit without thinning."""
        return len(self._rows) + n <= self.capacity

    def add(self, trajectory: Trajectory, labels: Array) -> None:
        """Keep a trajectory, with the labels [T + 1] of its observations."""
        rows, first = trajectory.observations, self.n_steps
        n = len(rows)
        if not first:
            self._start(rows)
        self._rows.grow(n)[:] = rows
        self._row_steps.grow(n)[:] = np.arange(first, first + n)
        self._labels.grow(n)[:] = labels
        actions = self._actions.grow(n)
        actions[:-1], actions[-1] = trajectory.actions, NONE
        self._rewards.grow(n)[:-1] = trajectory.rewards
        self._ends.grow(1)[0] = first + n
        self._terminated.grow(1)[0] = trajectory.terminated

    def episodes(self, first: int = 0) -> Iterator[Episode]:
        """The trajectories from the `first` on. A step whose label is not trusted has the state NONE."""
        ends = self._ends.values
        for index in range(len(ends))[first:]:
            start, end = ends.item(index - 1) if index else 0, ends.item(index)
            yield Episode(
                self._labels.values[start:end].astype(np.int64),
                self._actions.values[start : end - 1].astype(np.int64),
                self._rewards.values[start : end - 1].copy(),
                self._terminated.values.item(index),
            )

    def experience(self) -> Experience:
        """The kept observations, with what happened around each."""
        steps = self._row_steps.values
        actions = self._actions.values[steps]
        followed = (actions != NONE) & (np.diff(steps, append=0) == 1)
        successors = np.where(followed, np.arange(1, len(steps) + 1), NONE)
        rewards, labels = self._rewards.values[steps], self._labels.values[steps]
        levels = self._levels(steps)
        return Experience(self.observations, levels, actions, rewards, successors, labels, self.shape)

    def relabel(self, labels: Array) -> bool:
        """Give the kept observations new labels, and return whether the change is material.

        A step whose observation was dropped follows its cell's majority, or gets NONE if the cell was split.
        """
        steps, all_labels = self._row_steps.values, self._labels.values
        old, levels = all_labels[steps], self._levels(steps)
        moved = old != labels
        if not moved.any():
            return False
        width = int(max(all_labels.max(), labels.max())) + 1
        cells, new_cells = levels * width + old, levels * width + labels
        n_cells = ((self.horizon or 0) + 1) * width
        sizes = np.bincount(cells, minlength=n_cells)
        left = np.bincount(cells, moved, n_cells)
        joined = np.bincount(new_cells, moved, n_cells)
        if len(steps) < self.n_steps and (left > SPLIT_SHARE * sizes).any():
            self._relabel_dropped(_heirs(cells, labels, sizes, width))
        all_labels[steps] = labels
        return bool((np.maximum(left, joined) > MATERIAL_SHARE * sizes).any())

    def set_labels(self, labels: Array) -> None:
        """Give every step a new label, for a caller that still has all the observations."""
        self._labels.values[:] = labels

    def thin(self) -> None:
        """Keep the same number from each full cell, with the observations that followed them."""
        # A hash of the trajectory's index keeps whole trajectories, evenly spread over time.
        luck = np.searchsorted(self._ends.values, self._row_steps.values, side="right") * 2654435761 % 2**32
        survivors = balanced_rows(self.experience(), max(1, int(THINNED_SHARE * self.capacity)), luck)
        self._rows.keep(survivors)
        self._row_steps.keep(survivors)

    def capacity_for(self, row_bytes: int) -> int:
        """How many rows of this size are kept. Raises `ValueError` if three trajectories do not fit."""
        needed = LEAST_TRAJECTORIES * ((self.horizon or SEGMENT_STEPS) + 1)
        fitting = int((self.memory_mb or DEFAULT_MEMORY_MB) * 2**20 / row_bytes)
        if fitting < needed:
            least = needed * row_bytes / 2**20
            size = f"{math.ceil(least)}" if least > 1 else f"{least * 1.01:.3g}"
            if self.memory_mb:
                raise ValueError(f"memory_mb is too small to hold three trajectories; give at least {size}")
            raise ValueError(
                f"Three trajectories of these observations would need {size} MB, and the agent keeps "
                f"{DEFAULT_MEMORY_MB} MB. Shorten the horizon, shrink the observations with features=, or "
                f"allow that much with memory_mb={size}."
            )
        return fitting if self.memory_mb else min(fitting, max(DEFAULT_ROWS, needed))

    def _start(self, rows: Array) -> None:
        self.capacity = self.capacity_for(rows[0].nbytes)
        self._rows = Column(rows.dtype, rows.shape[1:], self.capacity)

    def _levels(self, steps: Array) -> Array:
        if not self.horizon:
            return np.zeros(len(steps), np.int64)
        ends = self._ends.values
        return steps - np.append(0, ends)[np.searchsorted(ends, steps, side="right")]

    def _relabel_dropped(self, heirs: Array) -> None:
        for start in range(0, self.n_steps, DEFAULT_ROWS):
            labels = self._labels.values[start : start + DEFAULT_ROWS]
            levels = self._levels(np.arange(start, start + len(labels)))
            labels[:] = np.where(labels == NONE, NONE, heirs[levels, labels])


def _heirs(cells: Array, labels: Array, sizes: Array, width: int) -> Array:
    """The label [levels, width] that each old cell passes on, or NONE if it has no clear majority."""
    pairs, counts = np.unique(cells * width + labels, return_counts=True)
    cell, label = np.divmod(pairs, width)
    clear = counts >= (1 - SPLIT_SHARE) * sizes[cell]
    heirs = np.full(len(sizes), NONE)
    heirs[cell[clear]] = label[clear]
    return heirs.reshape(-1, width)
