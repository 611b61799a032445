"""Every step that an agent has taken, with a label in place of each observation."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from bmdp_agents.experience.columns import Column
from bmdp_agents.experience.history import History, for_learner
from bmdp_agents.experience.recording import Recording
from bmdp_agents.protocols import NONE, Array, Episode, Trajectory
from bmdp_agents.schema import saved

END, TERMINATED, EPISODE, START = range(4)  # what is noted of each trajectory


@saved("step-log", "horizon _labels _actions _rewards _trajectories", optional="_masked")
class StepLog:
    """One step for each observation seen. Trajectories are linked into episodes, so `horizon` may change."""

    _unsaved = ("_counted",)
    _counted: tuple[int, Counter[int]] = 0, Counter()  # of cells, when the log had this many steps
    _masked: Column | None = None  # true where an action was not allowed; there once one has not been

    def __init__(self, horizon: int | None) -> None:
        self.horizon = horizon
        self._labels, self._actions = Column(np.int32), Column(np.int32)
        self._rewards = Column(np.float64)
        # The step after its last; whether it terminated; its episode's first trajectory; the steps since.
        self._trajectories = Column(np.int64, (4,))

    @property
    def n_steps(self) -> int:
        """How many observations have been seen, kept or not."""
        return len(self._labels)

    @property
    def n_trajectories(self) -> int:
        """How many episodes and segments have been added."""
        return len(self._trajectories)

    @property
    def n_labels(self) -> int:
        """Every label is below this."""
        return int(self._labels.values.max(initial=0)) + 1

    def add(self, trajectory: Trajectory, labels: Array, recording: Recording | None = None) -> None:
        """Keep a trajectory, with the labels [T + 1] of its observations.

        A segment continues the last one that came with the same `recording` or, with none, the last of all.
        """
        n, episode, start = len(labels), len(self._trajectories), 0
        if trajectory.start:
            logged = recording.logged if recording else self._last_episode()
            if logged and logged[1] == trajectory.start:  # or else some of the episode was not logged
                episode, start = logged
        if recording:
            recording.logged = episode, start + n - 1
        if self._masked is None and trajectory.masks is not None:
            self._masked = Column(np.bool_, trajectory.masks.shape[1:])
            self._masked.grow(self.n_steps)
        if self._masked is not None:
            self._masked.grow(n)[:] = False if trajectory.masks is None else ~trajectory.masks
        self._labels.grow(n)[:] = labels
        actions = self._actions.grow(n)
        actions[:-1], actions[-1] = trajectory.actions, NONE
        self._rewards.grow(n)[:-1] = trajectory.rewards
        self._trajectories.grow(1)[0] = len(self._labels), trajectory.terminated, episode, start

    def set_labels(self, labels: Array) -> bool:
        """Give every step a new label, and return whether any differs."""
        differs = not np.array_equal(self._labels.values, labels)
        self._labels.values[:] = labels
        return differs

    def visits(self, levels: Array, labels: Array) -> Array:
        """How often each of these labels has come up at the level beside it."""
        if self._counted[0] != self.n_steps:
            cells = self._cells(self.levels(np.arange(self.n_steps)), self._labels.values)
            self._counted = self.n_steps, Counter(cells)
        return np.array([self._counted[1][cell] for cell in self._cells(levels, labels)])

    def _cells(self, levels: Array, labels: Array) -> list[int]:
        return (labels.astype(np.int64) * ((self.horizon or 0) + 1) + levels).tolist()

    def history(self, first: int = 0, most_steps: int | None = None) -> History:
        """The trajectories from the `first` on, or the latest of them that hold about `most_steps`."""
        table = self._trajectories.values
        if most_steps:
            first = max(first, int(table[:, END].searchsorted(self.n_steps - most_steps)))
        return self._joined(first + table[first:, EPISODE].argsort(kind="stable"))

    def episodes(self) -> Iterator[Episode]:
        """All episodes as learners take them, with labels as states."""
        for episode in self.history().episodes():
            yield from for_learner(episode, self.horizon)

    def in_own_order(self, values: Array) -> Array:
        """A value for each row of `history()`, as one for each step in the order of logging."""
        table = self._trajectories.values
        chosen, lengths = table[:, EPISODE].argsort(kind="stable"), np.diff(table[:, END], prepend=0)
        rows = lengths[chosen] - (np.diff(table[chosen, EPISODE], append=NONE) == 0)
        firsts = np.zeros(len(table), np.int64)
        firsts[chosen] = rows.cumsum() - rows
        return values[np.arange(self.n_steps) + (firsts + lengths - table[:, END]).repeat(lengths)]

    def latest_episode(self) -> History:
        """What has been logged of the episode that the last trajectory belongs to."""
        episodes = self._trajectories.values[:, EPISODE]
        return self._joined(np.flatnonzero(episodes == episodes[-1]))

    def levels(self, steps: Array) -> Array:
        """The level of each of these steps."""
        if not self.horizon:
            return np.zeros(len(steps), np.int64)
        table = self._trajectories.values
        origins = np.append(0, table[:-1, END]) - table[:, START]
        return steps - origins[self.trajectories_of(steps)]

    def trajectories_of(self, steps: Array) -> Array:
        """The index of the trajectory that holds each of these steps."""
        return self._trajectories.values[:, END].searchsorted(steps, side="right")

    def _joined(self, chosen: Array) -> History:
        table = self._trajectories.values
        firsts = np.append(0, table[:, END])[chosen]
        last = np.diff(table[chosen, EPISODE], append=NONE) != 0  # any other's last row begins the next too
        lengths = table[chosen, END] - firsts - ~last
        stops = lengths.cumsum()
        steps = np.arange(lengths.sum()) + (firsts + lengths - stops).repeat(lengths)
        return History(
            self._labels.values[steps].astype(np.int64),
            self._actions.values[steps].astype(np.int64),
            self._rewards.values[steps],
            np.append(0, stops[last]),
            table[chosen[last], TERMINATED].astype(bool),
            None if self._masked is None else ~self._masked.values[steps],
        )

    def _last_episode(self) -> tuple[int, int] | None:
        """As `Recording.logged`."""
        if not (table := self._trajectories.values[-2:].tolist()):
            return None
        n = table[-1][END] - (table[0][END] if len(table) > 1 else 0)
        return table[-1][EPISODE], table[-1][START] + n - 1
