"""What memory has learned: its splits, and the states that they make of labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bmdp_agents.experience.history import History
from bmdp_agents.memory.questions import Question, Register
from bmdp_agents.protocols import NONE, Array
from bmdp_agents.schema import saved

Registers = tuple[Register, ...]  # one for each split
Key = tuple[int, Registers]  # a label, and the registers of the splits that apply to it


@saved("split")
@dataclass(frozen=True)
class Split:
    """A question, and the labels that it divides; None stands for all."""

    question: Question
    labels: tuple[int, ...] | None = None

    def divides(self, label: int) -> bool:
        return self.labels is None or label in self.labels

    def __str__(self) -> str:
        if self.labels is None:
            return f"every state remembers {self.question}"
        listed = ", ".join(map(str, self.labels))
        return f"the states of label{'s' * (len(self.labels) > 1)} {listed} remember {self.question}"


@saved("memory", "splits _keys")
class Memory:
    """Turns labels into states. With no split they are the same; else states are numbered as they come.

    Attributes:
        splits: Each reads as a sentence. Other splits make another `Memory`.
    """

    _unsaved = ("_numbers", "_moves", "_by_label")

    def __init__(self, splits: Sequence[Split] = ()) -> None:
        self.splits = tuple(splits)
        self._keys: list[Key] = []

    def __repr__(self) -> str:
        return f"Memory({'; '.join(self.describe()) or 'no split'})"

    @property
    def blank(self) -> Registers:
        """The registers before an episode's first label."""
        return tuple(split.question.blank for split in self.splits)

    @property
    def n_states(self) -> int:
        """How many states the splits have made."""
        return len(self._keys)

    @property
    def labels(self) -> Array:
        """The label of each state that the splits have made."""
        return np.array([label for label, _ in self._keys], np.int64)

    def describe(self) -> list[str]:
        """What each split remembers, in a sentence."""
        return [str(split) for split in self.splits]

    def words(self, state: int) -> str:
        """A state's label, and what it remembers."""
        label, registers = self.key(state)
        questions = [split.question for split in self.splits if split.divides(label)]
        return "; ".join([f"label {label}", *(q.words(r) for q, r in zip(questions, registers, strict=True))])

    def key(self, state: int) -> Key:
        """What a state stands for, in a form that outlasts its number."""
        return self._keys[state] if self.splits else (state, ())

    def states_of(self, label: int) -> list[int]:
        """The states that have been made of a label."""
        return self._by_label.get(label, []) if self.splits else [label]

    def stand_in(self, label: int) -> int:
        """A state for a label whose history is not known, or has never come up."""
        return (self.states_of(label) or [0])[0]

    def step(
        self, registers: Registers, action: int, label: int, grow: bool = False
    ) -> tuple[Registers, int]:
        """The registers and the state once `action` has led to `label`. Only with `grow` may that be new."""
        move = registers, action, label
        if found := self._moves.get(move):
            return found
        pairs = [
            (split, split.question.advance(register, action, label))
            for split, register in zip(self.splits, registers, strict=True)
        ]
        registers = tuple(register for _, register in pairs)
        key = label, tuple(register for split, register in pairs if split.divides(label))
        if key not in self._numbers:
            if not grow:
                return registers, self.stand_in(label)
            self._by_label.setdefault(label, []).append(len(self._keys))
            self._numbers[key] = len(self._keys)
            self._keys.append(key)
        self._moves[move] = found = registers, self._numbers[key]
        return found

    def run(
        self, labels: Array, actions: Array, registers: Registers = (), action: int = NONE
    ) -> tuple[Array, Registers]:
        """The states [n] of labels [n] with actions between them, and the last registers. Adds new states.

        An action of NONE ends an episode. `registers` and `action` are what came before the first label.
        Once a label is NONE, lasting answers are unknown, and so are the episode's further states.
        """
        blank, moves, states, lost = self.blank, self._moves, [], False
        lasts = any(split.question.lasts for split in self.splits)
        for taken, label in zip([action, *actions.tolist()], labels.tolist(), strict=False):
            if taken == NONE:
                registers, lost = blank, False
            if lost or label == NONE:
                state, lost = NONE, lasts
            else:
                move = registers, taken, label
                registers, state = moves.get(move) or self.step(*move, grow=True)
            states.append(state)
        return np.array(states, np.int64), registers

    def applied(self, history: History) -> History:
        """The same episodes, with states in place of labels. Adds new states."""
        return (
            replace(history, labels=self.run(history.labels, history.actions)[0]) if self.splits else history
        )

    def copy(self) -> "Memory":
        """One that gives the same states, and gains none when this does."""
        twin = Memory(self.splits)
        twin._keys = self._keys[:]
        return twin

    @cached_property
    def _numbers(self) -> dict[Key, int]:
        return {key: state for state, key in enumerate(self._keys)}

    @cached_property
    def _by_label(self) -> dict[int, list[int]]:
        by_label: dict[int, list[int]] = {}
        for state, (label, _) in enumerate(self._keys):
            by_label.setdefault(label, []).append(state)
        return by_label

    @cached_property
    def _moves(self) -> dict[tuple[Registers, int, int], tuple[Registers, int]]:
        return {}
