"""Questions about the episode so far. None is about rewards, since `predict` is not given them.

Each keeps a few integers, its *register*, which `advance` updates with the action just taken and the label
that it led to. `answers` gives many logged rows a number each, equal where their registers are.
"""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.experience.history import History
from bmdp_agents.protocols import NONE, Array
from bmdp_agents.schema import saved

Register = tuple[int, ...]

DEPTH = 3  # of changes of label that one question looks at; longer sequences seldom recur
EVENTS = 12  # labels, and as many pairs of label and action, that are asked about in one search
EVENT_ROWS = 2**14  # from which they are chosen
MIXER = 1_000_003  # a prime, to make one number of several labels


@saved("first-labels")
@dataclass(frozen=True)
class FirstLabels:
    """With which n labels did the episode begin? A repeat of a label does not count."""

    n: int
    lasts = True  # the answer holds for the rest of the episode, so every label must carry it

    @property
    def blank(self) -> Register:
        return (NONE,) * self.n

    def advance(self, register: Register, action: int, label: int) -> Register:
        known = register[: register.index(NONE)] if NONE in register else register
        return register if known[-1:] == (label,) else (*known, label, *self.blank)[: self.n]

    def answers(self, history: History, rows: Array) -> Array:
        labels, places = history.changes
        first, last = places[history.begins[rows]], places[rows]
        return _mixed([labels[np.minimum(first + k, last)] for k in range(self.n)])

    def __str__(self) -> str:
        return "the label that began the episode" if self.n == 1 else f"the episode's first {self.n} labels"

    def words(self, register: Register) -> str:
        return f"began with {_listed(register)}"


@saved("recent-labels")
@dataclass(frozen=True)
class RecentLabels:
    """Which n labels came before the present one? A repeat of a label does not count."""

    n: int
    lasts = False

    @property
    def blank(self) -> Register:
        return (NONE,) * (self.n + 1)

    def advance(self, register: Register, action: int, label: int) -> Register:
        return register if register[-1] == label else (*register[1:], label)

    def answers(self, history: History, rows: Array) -> Array:
        labels, places = history.changes
        first, last = places[history.begins[rows]], places[rows]
        return _mixed([labels[np.maximum(last - k, first)] for k in range(self.n + 1)])

    def __str__(self) -> str:
        return "the label before this one" if self.n == 1 else f"the {self.n} labels before this one"

    def words(self, register: Register) -> str:
        return f"came after {_listed(register[:-1])}"


@saved("last-action")
@dataclass(frozen=True)
class LastAction:
    """Which action led here?"""

    lasts, blank = False, (NONE,)

    def advance(self, register: Register, action: int, label: int) -> Register:
        return (action,)

    def answers(self, history: History, rows: Array) -> Array:
        return history.actions[rows - 1]  # NONE on the last row of the episode before

    def __str__(self) -> str:
        return "the last action"

    def words(self, register: Register) -> str:
        return "at the start" if register == self.blank else f"after action {register[0]}"


@saved("has-happened")
@dataclass(frozen=True)
class HasHappened:
    """Has this label been seen or, given an action, has that been taken at this label?"""

    label: int
    action: int = NONE
    lasts, blank = True, (0, 0)  # whether it has, and whether the action would now count

    def advance(self, register: Register, action: int, label: int) -> Register:
        here = int(label == self.label)
        if register[0] or (here if self.action == NONE else register[1] and action == self.action):
            return 1, 0
        return 0, here

    def answers(self, history: History, rows: Array) -> Array:
        events = history.labels == self.label
        if self.action != NONE:
            events = np.append(False, (events & (history.actions == self.action))[:-1])
        places = np.flatnonzero(events)
        return places.searchsorted(rows, side="right") > places.searchsorted(history.begins[rows])

    def __str__(self) -> str:
        return f"whether {self._event()}"

    def words(self, register: Register) -> str:
        return self._event("" if register[0] else " not")

    def _event(self, negation: str = "") -> str:
        if self.action == NONE:
            return f"label {self.label} was{negation} seen"
        return f"action {self.action} was{negation} taken at label {self.label}"


class AllLabels:
    """How often has each label come up? That has too many answers to split by, but can raise a doubt."""

    lasts = True

    def answers(self, history: History, rows: Array) -> Array:
        labels, places = history.changes
        totals = np.append(0, ((labels + 2) * MIXER % 8191) ** 3).cumsum()  # sums of these seldom coincide
        return totals[places[rows] + 1] - totals[places[history.begins[rows]]]

    def __str__(self) -> str:
        return "the episode's labels, taken together,"


Question = FirstLabels | RecentLabels | LastAction | HasHappened


def candidates(history: History) -> list[Question]:
    """The questions worth asking of these episodes, the simplest first."""
    rows = np.arange(max(0, len(history.labels) - EVENT_ROWS), len(history.labels))
    rows = rows[(history.actions[rows] != NONE) & (history.labels[rows] != NONE)]
    width = int(history.actions.max()) + 1
    labels, pairs = history.labels[rows], history.labels[rows] * width + history.actions[rows]
    return [
        FirstLabels(1),
        *(HasHappened(label) for label in _most_varied(history, rows, labels)),
        LastAction(),
        *(RecentLabels(n) for n in range(1, DEPTH + 1)),
        *(FirstLabels(n) for n in range(2, DEPTH + 1)),
        *(HasHappened(*divmod(pair, width)) for pair in _most_varied(history, rows, pairs)),
    ]


def _most_varied(history: History, rows: Array, events: Array) -> list[int]:
    """The events that have happened in nearest to half of the episodes, and of the rows."""
    episodes = history.bounds.searchsorted(rows, side="right")
    firsts = np.unique(episodes * (events.max(initial=0) + 1) + events, return_index=True)[1]
    of_episodes = np.bincount(events[firsts]) / (np.ptp(episodes) + 1)
    of_rows = np.bincount(events[firsts], history.bounds[episodes[firsts]] - 1 - rows[firsts]) / len(rows)
    variety = of_episodes * (1 - of_episodes) + of_rows * (1 - of_rows)
    chosen = np.argsort(-variety, kind="stable")[:EVENTS]
    return chosen[variety[chosen] > 0].tolist()


def _mixed(columns: list[Array]) -> Array:
    mixed = columns[0]
    for column in columns[1:]:
        mixed = mixed * MIXER + column
    return mixed


def _listed(labels: Register) -> str:
    known = [str(label) for label in labels if label != NONE]
    return f"label{'s' * (len(known) > 1)} {', '.join(known)}" if known else "no label"
