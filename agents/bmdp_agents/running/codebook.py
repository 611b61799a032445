"""The labels that `DecodeObservation` shows, and how often each state has come up."""

import warnings
from collections import Counter

from bmdp_agents.protocols import NONE, Array, Trajectory
from bmdp_agents.running.envs import EnvShape
from bmdp_agents.running.tracker import StateTracker
from bmdp_agents.schema import saved

Cell = tuple[int, int]  # a level and a cluster


@saved("codebook", "shape tracker spare labels visits bonus keep_observation warned")
class Codebook:
    """Numbers each cell as it first comes up. The last label is for whatever has no number.

    A cell that the decoder has dropped keeps its number, in case it comes back, until numbers run out.
    """

    def __init__(
        self, shape: EnvShape, tracker: StateTracker, max_states: int, bonus: float, keep_observation: bool
    ) -> None:
        self.shape, self.tracker = shape, tracker
        self.spare = max_states - 1
        self.labels: dict[Cell, int] = {}
        self.visits: dict[Cell, int] = {}  # of the cells in use
        self.bonus, self.keep_observation = bonus, keep_observation
        self.warned = False

    @property
    def n_in_use(self) -> int:
        return len(self.visits.keys() & self.labels.keys())

    def look_up(self, row: Array, level: int) -> int:
        """The label of an observation. Changes nothing."""
        return self.labels.get((level, self.tracker.label(row, level)), self.spare)

    def visit(self, row: Array, level: int) -> tuple[int, int]:
        """Count an observation. Returns its label, and its cell's visits with this one."""
        cell = level, self.tracker.label(row, level)
        self.visits[cell] = visits = self.visits.get(cell, 0) + 1
        if cell not in self.labels:
            self._number(cell)
        return self.labels.get(cell, self.spare), visits

    def learn(self, trajectory: Trajectory) -> None:
        """Teach the decoder. If it relabels the past, the visits follow."""
        if self.tracker.add(trajectory):
            self._recount()

    def _after_load(self) -> None:
        if not self.visits:  # format 1 kept none
            self._recount()

    def _recount(self) -> None:
        visits: Counter[Cell] = Counter()
        for episode in self.tracker.episodes(gaps=True):
            states = episode.states.tolist()
            # Without a horizon, the last state of one segment is the first of the next.
            visits.update(enumerate(states) if self.shape.horizon else ((0, state) for state in states[1:]))
        self.visits = {cell: count for cell, count in visits.items() if cell[1] != NONE}

    def _number(self, cell: Cell) -> None:
        if len(self.labels) < self.spare:
            self.labels[cell] = len(self.labels)
        elif dropped := next((other for other in self.labels if other not in self.visits), None):
            self.labels[cell] = self.labels.pop(dropped)
        elif not self.warned:
            self.warned = True
            warnings.warn(
                f"DecodeObservation has run out of labels: further states all share the last one, "
                f"{self.spare}. Raise max_states above {self.spare + 1}.",
                stacklevel=6,
            )
