"""Finds the questions to split labels by. docs/memory.md explains how."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bmdp_agents.experience.history import History
from bmdp_agents.memory.automaton import Memory, Split
from bmdp_agents.memory.evidence import combined
from bmdp_agents.memory.questions import AllLabels, candidates
from bmdp_agents.memory.trials import Trials, cells_of
from bmdp_agents.memory.utility import Steps
from bmdp_agents.protocols import NONE, Array

FALSE_ALARM = 0.05  # the most often that one search finds evidence where history tells nothing
LEAST_GAIN = 0.1  # standard deviations of the return that a split must add to it
LEAST_INFORMATION = 0.02  # nats a step; a few wrong labels make history tell less than this
MOST_SPLITS = 6  # each may double the states
SHORTLIST = 4  # questions whose gain is worked out, which costs far more than their evidence


class Verdict(NamedTuple):
    splits: tuple[Split, ...]
    doubt: str | None  # why history still matters
    evidence: float  # for the best question left, as a share of what a split needs


def find_splits(history: History, splits: tuple[Split, ...], horizon: int | None, discount: float) -> Verdict:
    """Add to `splits` for as long as a question both tells what follows and changes what is best to do."""
    while True:
        search = _Search(history, Memory(splits).applied(history).labels, horizon, discount)
        useful = [split for split in search.shortlist if search.is_useful(split)]
        split = next((split for split in useful if not isinstance(split.question, AllLabels)), None)
        if split is None or len(splits) == MOST_SPLITS:
            return Verdict(splits, search.doubt(useful), search.evidence)
        splits += (split,)


class _Search:
    """Weighs every question on the present states. A *cell* is a state, with its level where that matters.

    Attributes:
        shortlist: The splits with enough evidence, the best first.
    """

    def __init__(self, history: History, states: Array, horizon: int | None, discount: float) -> None:
        self.history, self.discount = history, discount
        self.times = np.arange(len(states)) - history.begins
        self.cells = cells_of(history, states, self.times) if horizon else states
        self.shortlist: list[Split] = []
        self.evidence, trials = 0.0, Trials(history, self.cells)
        self.rows = trials.steps
        if len(trials.rows):
            trials.thin()
            self._weigh(trials)

    def is_useful(self, split: Split) -> bool:
        """Whether acting on the answer would add enough to the return."""
        history, rows = self.history, self.rows
        span = round(1 / (1 - self.discount)) if self.discount < 1 else len(self.times)
        returns = np.add.reduceat(history.rewards, np.flatnonzero(self.times % span == 0))
        if not returns.std():
            return False
        answers = split.question.answers(history, np.arange(len(self.cells)))
        if split.labels is not None:
            answers = answers * np.isin(history.labels, split.labels)
        discounts = np.full(len(answers), self.discount)
        discounts[history.bounds[1:][history.terminated] - 2] = 0
        steps = Steps(rows, history.actions[rows], history.rewards[rows], discounts[rows])
        return bool(steps.gain(self.cells, answers) > LEAST_GAIN * len(returns) * returns.std())

    def doubt(self, useful: list[Split]) -> str | None:
        """A sentence, if a question that is left is useful or tells much of what actions do."""
        left = useful or [
            split for split in self.shortlist[:1] if self._information(split) > LEAST_INFORMATION
        ]
        if not left:
            return None
        return (
            f"history matters: {left[0].question} still tells what follows, and no split captures it. One "
            "observation may not show the state: try gymnasium.wrappers.FrameStackObservation."
        )

    def _information(self, split: Split) -> float:
        """In nats a step, from the cells in which the action matters. Elsewhere it shows time passing."""
        history = self.history
        pooled = Trials(replace(history, actions=np.minimum(history.actions, 0)), self.cells)
        steered = (pooled.factors(history.actions[None, pooled.rows])[0] > -np.log(FALSE_ALARM))[
            pooled.trials
        ]
        trials = Trials(
            history, np.where(np.isin(self.cells, self.cells[pooled.rows[steered]]), self.cells, NONE)
        )
        if not len(trials.rows):
            return 0.0
        return combined(trials.factors(trials.answers([split.question], history)))[0] / len(self.rows)

    def _weigh(self, trials: Trials) -> None:
        questions: list[Any] = [*candidates(self.history), AllLabels()]
        factors = trials.factors(trials.answers(questions, self.history))
        priors = 1 / np.arange(1, len(questions) + 1)  # the simpler the question, the less evidence it needs
        totals = combined(factors)
        evidence = totals / np.log(priors.sum() / priors / FALSE_ALARM)
        self.evidence = float(evidence.max())
        labels = np.zeros(factors.shape[1], np.int64)
        labels[trials.trials] = self.history.labels[trials.rows]
        ranked = np.unique(-totals.round(6), return_index=True)[1]  # of equals, the simplest
        for index in ranked[evidence[ranked] > 1][:SHORTLIST].tolist():
            by_label = np.bincount(labels, np.logaddexp(factors[index], 0) - np.log(2))
            telling = tuple(np.flatnonzero(by_label >= min(1, by_label.max())).tolist())
            self.shortlist.append(Split(questions[index], None if questions[index].lasts else telling))
