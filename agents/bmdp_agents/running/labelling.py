"""Follows a wrapper's running episodes: labels each observation, pays the bonus, teaches the decoder."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from bmdp_agents.experience.recording import Ending, Recording
from bmdp_agents.protocols import NONE, Array
from bmdp_agents.running.codebook import Codebook
from bmdp_agents.running.interrupts import DeferredInterrupt


class Step(NamedTuple):
    """What one copy did, and what came of it."""

    copy: int
    action: int
    reward: Any
    row: Array
    terminated: bool
    truncated: bool


@dataclass
class _Episode:
    recording: Recording
    shown: list[int] = field(default_factory=list)  # a label for each observation in the recording
    visits: Counter[int] = field(default_factory=Counter)  # by the decoder's label, whatever level and memory


class Labeller:
    """Several labellers may share a codebook. A frozen one leaves it as it is, and pays no bonus."""

    def __init__(self, codebook: Codebook, n_copies: int, frozen: bool) -> None:
        self.codebook, self.frozen = codebook, frozen
        self.evaluating = False  # frozen for now, whatever the user has set
        self.needs_reset = True
        self.running: dict[int, _Episode] = {}  # by copy
        self.labels = np.full(n_copies, codebook.spare, np.int64)  # of each copy's latest observation

    @property
    def learns(self) -> bool:
        return not (self.frozen or self.evaluating)

    @contextmanager
    def stepping(self) -> Iterator[None]:
        """Surrounds a step. One that fails leaves a gap in the episodes, which only a reset can end."""
        if self.needs_reset:
            raise gym.error.ResetNeeded("No episode is running: call reset() before step()")
        self.needs_reset = True
        yield
        self.needs_reset = False

    def abandon(self, copies: Sequence[int]) -> None:
        """End the episodes of these copies where they stand."""
        episodes = [self.running.pop(copy) for copy in copies if copy in self.running]
        self._learn([(episode, False) for episode in episodes if episode.recording.rewards])

    def start(self, copies: Sequence[int], rows: Array) -> None:
        """Begin an episode in each of these copies, given first observations [len(copies), features]."""
        for copy, row in zip(copies, rows, strict=True):
            self.running[copy] = _Episode(Recording(row.copy()))
        self._label(copies, [self.running[copy] for copy in copies])
        self.needs_reset = False

    def advance(self, steps: Sequence[Step]) -> tuple[list[float], list[Ending | None]]:
        """Take a step in some running episodes. Returns each one's bonus, and its ending."""
        book, horizon = self.codebook, self.codebook.shape.horizon
        copies = [step.copy for step in steps]
        episodes = [self.running.pop(copy) for copy in copies]  # dropped if a reward is bad
        endings = [each.recording.add(*step[1:], horizon) for each, step in zip(episodes, steps, strict=True)]
        counts = self._label(copies, episodes)
        bonuses = [book.bonus.pay(*each) if self.learns else 0.0 for each in counts]
        for step, episode, ending in zip(steps, episodes, endings, strict=True):
            if not (ending and ending.over):
                self.running[step.copy] = episode
            elif step.terminated and episode.recording.steps != horizon and self.learns:
                book.bonus.centred = True
        self._learn([(each, end.terminal) for each, end in zip(episodes, endings, strict=True) if end])
        return bonuses, endings

    def advance_vector(
        self,
        actions: Any,
        rewards: Any,
        observations: Any,
        terminated: Any,
        truncated: Any,
        finals: dict[int, Any],
    ) -> tuple[Array, Array]:
        """Follow one step of a vector environment. Returns the labels [n] and bonuses [n] of its arrivals.

        `finals` has the last observations of the copies that were reset within the step. A copy with no
        running episode has spent the step on its reset.
        """
        shape, copies = self.codebook.shape, sorted(self.running)
        rows, _ = shape.reader.read_many(observations)
        starting = [copy for copy in range(len(rows)) if copy in finals or copy not in self.running]
        indices, paid = (
            shape.actions.indices(np.asarray(actions)[copies]).tolist(),
            np.asarray(rewards).tolist(),
        )
        steps = []
        for copy, action in zip(copies, indices, strict=True):
            row = shape.reader.read(finals[copy]) if copy in finals else rows[copy].copy()
            steps.append(Step(copy, action, paid[copy], row, terminated[copy], truncated[copy]))
        bonuses = np.zeros(len(rows))
        bonuses[copies], endings = self.advance(steps)
        if any(ending and ending.cut for ending in endings):
            raise ValueError(
                f"An episode outlasts the horizon of {shape.horizon}, and a vector environment's copies "
                f"cannot be cut short. Make them with max_episode_steps={shape.horizon}."
            )
        arrivals = self.labels.copy()
        if starting:  # after the decoder has learned from the ended episodes, as with a single environment
            self.start(starting, rows[starting])
        return arrivals, bonuses

    def _label(self, copies: Sequence[int], episodes: list[_Episode]) -> list[tuple[int, int]]:
        """Label each latest observation. Returns its state's visits in the run and in the episode."""
        book, counts = self.codebook, []
        rows = [episode.recording.observations[-1] for episode in episodes]
        levels = [episode.recording.steps if book.shape.horizon else 0 for episode in episodes]
        if len(rows) == 1:
            decoded = [book.tracker.label(rows[0], levels[0])]
        else:
            decoded = book.tracker.decode(np.array(rows), np.array(levels)).tolist()
        for copy, episode, level, found in zip(copies, episodes, levels, decoded, strict=True):
            state = book.tracker.remember(episode.recording, found)
            self.labels[copy] = label = (book.visit if self.learns else book.look_up)((level, state))
            episode.shown.append(label)
            episode.visits[found] += 1
            counts.append((book.visits.get((level, state), 0), episode.visits[found]))
        return counts

    def _learn(self, ended: list[tuple[_Episode, bool]]) -> None:
        played = [(each.recording.take(terminal), each.recording, each.shown) for each, terminal in ended]
        for episode, _ in ended:
            episode.shown = [NONE]
        if played and self.learns:
            with DeferredInterrupt():
                self.codebook.learn(played)
