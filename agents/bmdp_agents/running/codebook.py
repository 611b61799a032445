"""The labels that the decoding wrappers show, and how often each state has come up."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from bmdp_agents.experience.columns import Column
from bmdp_agents.experience.labels import match_labels
from bmdp_agents.experience.recording import Recording
from bmdp_agents.protocols import NONE, Trajectory
from bmdp_agents.running.bonus import CountBonus
from bmdp_agents.running.envs import EnvShape
from bmdp_agents.running.tracker import StateTracker
from bmdp_agents.schema import saved

LABEL = "decoded_state"  # its key in `info`, and in an observation that shows both
Cell = tuple[int, int]  # a level and a state
KeepObservation = bool | Literal["both"]


@saved(
    "codebook",
    "shape tracker spare labels visits bonus keep_observation warned n_given retired shown n_stale "
    "n_relabellings lent",
)
class Codebook:
    """Numbers each cell as it first comes up. The last label is for whatever has no number.

    A network cannot be relabelled, so a label means the steps for which it was shown. When the decoder
    changes, each label goes to the cell that now holds most of those steps. A cell that is told apart
    only in hindsight is lent an unused label until its next visit, so that a passing fit uses up none.
    """

    def __init__(
        self,
        shape: EnvShape,
        tracker: StateTracker,
        max_states: int,
        bonus: CountBonus,
        keep_observation: KeepObservation,
    ) -> None:
        self.shape, self.tracker = shape, tracker
        self.bonus, self.keep_observation = bonus, keep_observation
        self.spare = max_states - 1
        self.labels: dict[Cell, int] = {}
        self.visits: dict[Cell, int] = {}  # of the cells in use
        self.n_given = 0  # the labels from this one on have never been shown
        self.retired: list[int] = []  # labels that have lost their cells, to reuse when no other is left
        self.lent: dict[Cell, int] = {}  # from the top down; each holds until `n_given` reaches it
        self.shown = Column(np.int32)  # at the log's latest steps; NONE where a segment repeats a step
        self.n_stale = 0  # how many of those labels the decoder would no longer give
        self.n_relabellings = 0
        self.warned = False

    @property
    def n_in_use(self) -> int:
        return len(self.visits.keys() & self.labels.keys())

    def look_up(self, cell: Cell) -> int:
        """The label of a cell. Changes nothing."""
        lent = self.lent.get(cell, self.spare)
        return self.labels.get(cell, lent if lent >= self.n_given else self.spare)

    def look_up_alone(self, level: int, decoded: int) -> int:
        """The label of an observation with no history: that of the first state that it may be in."""
        cells = [(level, state) for state in self.tracker.memory.states_of(decoded)]
        shown = [cell for cell in cells if cell in self.labels]
        return next((label for label in map(self.look_up, shown or cells) if label != self.spare), self.spare)

    def visit(self, cell: Cell) -> int:
        """Count an arrival in a cell, and return its label."""
        self.visits[cell] = self.visits.get(cell, 0) + 1
        if cell not in self.labels:
            self._number(cell)
        return self.labels.get(cell, self.spare)

    def learn(self, played: Sequence[tuple[Trajectory, Recording, Sequence[int]]]) -> None:
        """Teach the decoder some trajectories, each with its recording and the labels shown along it."""
        relabelled = False
        for count, (trajectory, recording, shown) in enumerate(played, 1):
            relabelled |= self.tracker.add(trajectory, recording, more=count < len(played))
            self.shown.grow(len(shown))[:] = shown
            states = enumerate(self.tracker.latest.states.tolist(), trajectory.start)
            self._lend((level if self.shape.horizon else 0, state) for level, state in states)
        if relabelled:
            self._follow_the_log()

    def _follow_the_log(self) -> None:
        """Count the visits again, and give each label to the cell that holds most of its steps."""
        states, log = self.tracker.logged_states(), self.tracker.log
        shown = np.append(np.full(log.n_steps - len(self.shown), self.spare), self.shown.values)
        steps, width = np.flatnonzero((states != NONE) & (shown != NONE)), int(states.max()) + 1
        keys = log.levels(steps) * width + states[steps]
        keys, indices, counts = np.unique(keys, return_inverse=True, return_counts=True)
        cells = [divmod(key, width) for key in keys.tolist()]
        self.visits = dict(zip(cells, counts.tolist(), strict=True))

        labelled = shown[steps] != self.spare
        shown, indices = shown[steps][labelled], indices[labelled]
        table = match_labels(shown, indices)
        agrees = table[indices] == shown
        logged = set(np.unique(shown).tolist())  # the others belong to episodes that are still running
        self.labels = {cell: label for cell, label in self.labels.items() if label not in logged}
        self.labels |= {cells[index]: table.item(index) for index in np.unique(indices[agrees]).tolist()}
        self.retired = sorted(set(range(self.n_given)) - set(self.labels.values()))
        self.lent = {}
        self._lend(cells)
        self.n_stale = int((~agrees).sum())
        self.n_relabellings += 1

    def _lend(self, cells: Iterable[Cell]) -> None:
        for cell in cells:
            if cell not in self.labels:
                self.lent.setdefault(cell, self.spare - 1 - len(self.lent))

    def _number(self, cell: Cell) -> None:
        if self.n_given < self.spare:
            self.labels[cell] = self.n_given
            self.n_given += 1
        elif self.retired:
            self.labels[cell] = self.retired.pop(0)
        elif not self.warned:
            self.warned = True
            warnings.warn(
                f"DecodeObservation has run out of labels: further states all share the last one, "
                f"{self.spare}. Raise max_states above {self.spare + 1}.",
                stacklevel=2,
            )
