"""Everything an agent has lived through: all steps as integers, and a bounded share of the observations."""

import math

import numpy as np

from bmdp_agents.arguments import finite_number
from bmdp_agents.experience.columns import Column
from bmdp_agents.experience.recording import SEGMENT_STEPS, Recording
from bmdp_agents.experience.step_log import EPISODE, StepLog
from bmdp_agents.experience.subsets import balanced_rows
from bmdp_agents.protocols import NONE, Array, Experience, Trajectory
from bmdp_agents.schema import saved

DEFAULT_MEMORY_MB = 256
DEFAULT_ROWS = 65_536  # more observations than this rarely improve a decoder, and slow each refit
LEAST_TRAJECTORIES = 3  # thinning must leave room for one more
THINNED_SHARE = 0.6  # thinning leaves this much, so that it is needed only now and then
SPLIT_SHARE = 0.1  # a cell counts as split when this much of it leaves the majority
MATERIAL_SHARE = 0.02  # when less than this of every cell moves, the decoder has only drifted


@saved("log", "memory_mb shape capacity _rows _row_steps")
class Log(StepLog):
    """The steps, with observations for as many as fit. A cell is a level and a label.

    When the observations reach their bound, the fullest cells lose some, so rare states keep all of theirs.
    """

    def __init__(
        self, horizon: int | None, memory_mb: float | None = None, shape: tuple[int, ...] | None = None
    ) -> None:
        if memory_mb is not None and finite_number("memory_mb", memory_mb) <= 0:
            raise ValueError(f"memory_mb must be a positive number or None, not {memory_mb!r}")
        super().__init__(horizon)
        self.memory_mb = memory_mb
        self.shape = shape  # of a row as a picture
        self.capacity = DEFAULT_ROWS
        self._rows = Column(np.float32)
        self._row_steps = Column(np.int64)  # the step that each kept observation belongs to

    @property
    def observations(self) -> Array:
        """The kept rows [n, features], in the type that they came in."""
        return self._rows.values

    def has_room(self, n: int) -> bool:
        """Whether n more observations fit without thinning."""
        return len(self._rows) + n <= self.capacity

    def add(self, trajectory: Trajectory, labels: Array, recording: Recording | None = None) -> None:
        """As for `StepLog`, and keep the observations."""
        rows, first = trajectory.observations, len(self._labels)
        n = len(rows)
        if not first:
            self.capacity = self.capacity_for(rows[0].nbytes, self.horizon)
            self._rows = Column(rows.dtype, rows.shape[1:], self.capacity)
        self._rows.grow(n)[:] = rows
        self._row_steps.grow(n)[:] = np.arange(first, first + n)
        super().add(trajectory, labels, recording)

    def experience(self) -> Experience:
        """The kept observations, with what happened around each."""
        steps = self._row_steps.values
        actions = self._actions.values[steps]
        followed = (actions != NONE) & (np.diff(steps, append=0) == 1)
        successors = np.where(followed, np.arange(1, len(steps) + 1), NONE)
        rewards, labels = self._rewards.values[steps], self._labels.values[steps]
        levels = self.levels(steps)
        return Experience(self.observations, levels, actions, rewards, successors, labels, self.shape)

    def kept_episodes(self) -> Array:
        """A number [n] for the episode of each kept observation."""
        return self._trajectories.values[self.trajectories_of(self._row_steps.values), EPISODE]

    def relabel(self, labels: Array) -> bool:
        """Give the kept observations new labels, and return whether the change is material.

        A step whose observation was dropped follows its cell's majority, or gets NONE if the cell was split.
        """
        steps, all_labels = self._row_steps.values, self._labels.values
        old, levels = all_labels[steps], self.levels(steps)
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
            self._relabel_dropped(_majorities(cells, labels, sizes, width))
        all_labels[steps] = labels
        return bool((np.maximum(left, joined) > MATERIAL_SHARE * sizes).any())

    def thin(self) -> None:
        """Keep the same number from each full cell, with the observations that followed them."""
        # A hash of the trajectory's index keeps whole trajectories, evenly spread over time.
        priorities = self.trajectories_of(self._row_steps.values) * 2654435761 % 2**32
        survivors = balanced_rows(self.experience(), max(1, int(THINNED_SHARE * self.capacity)), priorities)
        self._rows.keep(survivors)
        self._row_steps.keep(survivors)

    def capacity_for(self, row_bytes: int, horizon: int | None) -> int:
        """How many rows of this size are kept. Raises `ValueError` if three trajectories do not fit."""
        needed = LEAST_TRAJECTORIES * ((horizon or SEGMENT_STEPS) + 1)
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

    def _relabel_dropped(self, majorities: Array) -> None:
        for start in range(0, self.n_steps, DEFAULT_ROWS):
            labels = self._labels.values[start : start + DEFAULT_ROWS]
            levels = self.levels(np.arange(start, start + len(labels)))
            labels[:] = np.where(labels == NONE, NONE, majorities[levels, labels])


def _majorities(cells: Array, labels: Array, sizes: Array, width: int) -> Array:
    """The label [levels, width] that each old cell passes on, or NONE if it has no clear majority."""
    pairs, counts = np.unique(cells * width + labels, return_counts=True)
    cell, label = np.divmod(pairs, width)
    clear = counts >= (1 - SPLIT_SHARE) * sizes[cell]
    majorities = np.full(len(sizes), NONE)
    majorities[cell[clear]] = label[clear]
    return majorities.reshape(-1, width)
