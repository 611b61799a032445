"""The steps whose outcome may depend on history, and the evidence that it does."""

from dataclasses import replace
from typing import Any

import numpy as np

from bmdp_agents.experience.history import History
from bmdp_agents.memory.evidence import combined, log_bayes_factors
from bmdp_agents.memory.questions import MIXER, candidates
from bmdp_agents.protocols import NONE, Array, Experience

SAMPLE_ROWS = 8_192  # on which questions are compared


class Trials:
    """A *trial* is a cell and an action. Its *outcome* is the next label, and whether the reward is above the
    trial's mean.

    Attributes:
        steps: The rows at which a whole step begins.
        rows: Those of them whose trial has had several outcomes.
    """

    def __init__(self, history: History, cells: Array) -> None:
        after = np.append(history.labels[1:], NONE)
        self.steps = self.rows = steps = np.flatnonzero(
            (history.actions != NONE) & (cells >= 0) & (after != NONE)
        )
        if not len(steps):
            return
        actions, rewards = history.actions[steps], history.rewards[steps]
        trials = _numbered(cells[steps] * (actions.max() + 1) + actions)
        above = rewards > (np.bincount(trials, rewards) / np.bincount(trials))[trials]
        outcomes = _numbered((trials * (after.max() + 1) + after[steps]) * 2 + above)
        varies = np.bincount(outcomes)[outcomes] < np.bincount(trials)[trials]
        self.rows, self.outcomes = steps[varies], outcomes[varies]
        self.trials = _numbered(trials[varies]) if varies.any() else self.rows

    def thin(self) -> None:
        """Drop some of the common outcomes. That favours no answer, so the test stays fair."""
        if len(self.rows) > SAMPLE_ROWS:
            draws = np.random.default_rng(0).random(len(self.rows))  # fixed, to spare the agent's own draws
            kept = np.argpartition(draws * np.bincount(self.outcomes)[self.outcomes], SAMPLE_ROWS)[
                :SAMPLE_ROWS
            ]
            self.rows, self.outcomes, self.trials = (
                self.rows[kept],
                self.outcomes[kept],
                _numbered(self.trials[kept]),
            )

    def answers(self, questions: list[Any], history: History) -> Array:
        """[questions, rows]."""
        return np.array([question.answers(history, self.rows) for question in questions], np.int64)

    def factors(self, answers: Array) -> Array:
        """The log Bayes factors [questions, trials] of `answers`."""
        return log_bayes_factors(self.trials, self.outcomes, answers)


def cells_of(history: History, states: Array, levels: Array) -> Array:
    """A number for each row's state and, only where it tells something, its level."""
    trials = Trials(history, states)
    trials.thin()
    evidence = np.zeros(states.max() + 2)  # the extra entry is for NONE
    if len(trials.rows):
        owners = np.zeros(trials.trials.max() + 1, np.int64)
        owners[trials.trials] = states[trials.rows]
        np.add.at(evidence, owners, trials.factors(levels[None, trials.rows])[0])
    return states * (levels.max() + 1) + levels * (evidence > 0)[states]


def evidence_for_finer(
    experience: Experience, episodes: Array, rows: Array, labels: Array, finer: Array
) -> float:
    """`Experience.history_evidence`, given the episode of each of the experience's rows."""
    order = np.argsort(episodes[rows], kind="stable")
    rows, labels, finer = rows[order], labels[order], finer[order]
    actions = np.where(experience.successors[rows] == np.append(rows[1:], -2), experience.actions[rows], NONE)
    bounds = np.flatnonzero(np.diff(episodes[rows], prepend=NONE, append=NONE))
    coarse = History(labels, actions, experience.rewards[rows], bounds, np.zeros(len(bounds) - 1, bool))
    fine, trials = (
        replace(coarse, labels=finer),
        Trials(coarse, cells_of(coarse, labels, experience.levels[rows])),
    )
    if not len(trials.rows):
        return 0.0
    present = finer[trials.rows]
    both = combined(trials.factors(trials.answers(candidates(fine), fine) * MIXER + present)).max()
    if both <= 0:
        return 0.0
    either = np.vstack([present, trials.answers(candidates(coarse), coarse)])
    return float(both - combined(trials.factors(either)).max(initial=0))


def _numbered(keys: Array) -> Array:
    """Equal keys get equal numbers, counted from 0."""
    if keys.max() > 8 * len(keys):  # a table would be slower than sorting
        return np.unique(keys, return_inverse=True)[1]
    return ((np.bincount(keys) > 0).cumsum() - 1)[keys]
