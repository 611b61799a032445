"""Finds the questions to split labels by. docs/memory.md explains how."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bmdp_agents.experience.history import History
from bmdp_agents.memory.automaton import Memory, Split
from bmdp_agents.memory.evidence import combined, log_bayes_factors
from bmdp_agents.memory.questions import AllLabels, candidates
from bmdp_agents.memory.utility import Steps
from bmdp_agents.protocols import NONE, Array

FALSE_ALARM = 0.05  # the most often that one search finds evidence where history tells nothing
LEAST_GAIN = 0.1  # standard deviations of the return that a split must add to it
LEAST_INFORMATION = 0.05  # nats a step; a few wrong labels make history tell less than this
MOST_SPLITS = 6  # each may double the states
SHORTLIST = 4  # questions whose gain is worked out, which costs far more than their evidence
SAMPLE_ROWS = 8_192  # on which questions are compared


class Verdict(NamedTuple):
    splits: tuple[Split, ...]
    doubt: str | None  # why history still matters
    evidence: float  # for the best question left, as a share of what a split needs


def find_splits(history: History, splits: tuple[Split, ...], horizon: int | None, discount: float) -> Verdict:
    """Add to `splits` for as long as a question both tells what follows and changes what is best to do."""
    while True:
        search = _Search(history, Memory(splits).applied(history).labels, horizon, discount)
        useful = [split for split in search.shortlist() if search.is_useful(split)]
        split = next((split for split in useful if not isinstance(split.question, AllLabels)), None)
        if split is None or len(splits) == MOST_SPLITS:
            return Verdict(splits, search.doubt(useful), search.evidence)
        splits += (split,)


class _Search:
    """A *trial* is a level, a state and an action. Its *outcome* is the next label, and whether the reward
    is above the trial's mean. Only trials whose outcome varies can depend on history."""

    def __init__(self, history: History, states: Array, horizon: int | None, discount: float) -> None:
        self.history, self.discount = history, discount
        self.times = np.arange(len(states)) - history.begins
        self.cells = states * (horizon + 1) + self.times if horizon else states
        after = np.append(history.labels[1:], NONE)
        discounts = np.full(len(states), discount)
        discounts[history.bounds[1:][history.terminated] - 2] = 0
        rows = np.flatnonzero((history.actions != NONE) & (states != NONE) & (after != NONE))
        actions, rewards = history.actions[rows], history.rewards[rows]
        self.steps, self.evidence = Steps(rows, actions, rewards, discounts[rows]), 0.0
        self.found: list[
            tuple[Any, Array]
        ] = []  # questions with enough evidence, and the labels that hold it
        if not len(rows):
            return
        trials = _numbered(self.cells[rows] * (actions.max() + 1) + actions)
        above = rewards > (np.bincount(trials, rewards) / np.bincount(trials))[trials]
        outcomes = _numbered((trials * (after.max() + 1) + after[rows]) * 2 + above)
        repeats = np.bincount(outcomes)[outcomes]
        varies = repeats < np.bincount(trials)[trials]
        self.rows, self.trials, self.outcomes = rows[varies], trials[varies], outcomes[varies]
        if varies.any():
            self._weigh(self._sample(repeats[varies]))

    def shortlist(self) -> Iterator[Split]:
        """The splits with the most evidence. One by a passing answer divides only the labels that hold it."""
        for question, labels in self.found[:SHORTLIST]:
            yield Split(question, None if question.lasts else tuple(labels.tolist()))

    def is_useful(self, split: Split) -> bool:
        """Whether acting on the answer would add enough to the return."""
        history = self.history
        answers = split.question.answers(history, np.arange(len(self.cells)))
        if split.labels is not None:
            answers = answers * np.isin(history.labels, split.labels)
        gain = self.steps.gain(self.cells, answers)
        span = round(1 / (1 - self.discount)) if self.discount < 1 else len(self.times)
        returns = np.add.reduceat(history.rewards, np.flatnonzero(self.times % span == 0))
        return bool(gain > LEAST_GAIN * len(returns) * returns.std() > 0)

    def doubt(self, useful: list[Split]) -> str | None:
        """A sentence, if a question that is left is useful or tells much."""
        left = [split.question for split in useful]
        for question, _ in self.found[:1]:
            factors = self._factors([question], slice(None))
            left += [question] * bool(combined(factors)[0] > LEAST_INFORMATION * len(self.steps.rows))
        if not left:
            return None
        return (
            f"history matters: {left[0]} still tells what follows, and no split captures it. One observation "
            "may not show the state: try gymnasium.wrappers.FrameStackObservation, or show more of the task"
        )

    def _sample(self, repeats: Array) -> Array | slice:
        """Common outcomes are thinned and rare ones kept. That favours no answer, so the test stays fair."""
        if len(repeats) <= SAMPLE_ROWS:
            return slice(None)
        draws = np.random.default_rng(0).random(len(repeats))  # fixed, so the agent's own draws are spared
        return np.argpartition(draws * repeats, SAMPLE_ROWS)[:SAMPLE_ROWS]

    def _factors(self, questions: list[Any], chosen: Array | slice) -> Array:
        answers = np.array([question.answers(self.history, self.rows[chosen]) for question in questions])
        return log_bayes_factors(
            _numbered(self.trials[chosen]), self.outcomes[chosen], answers.astype(np.int64)
        )

    def _weigh(self, chosen: Array | slice) -> None:
        questions = [*candidates(self.history), AllLabels()]
        factors = self._factors(questions, chosen)
        priors = 1 / np.arange(1, len(questions) + 1)  # the simpler the question, the less evidence it needs
        totals = combined(factors)
        evidence = totals / np.log(priors.sum() / priors / FALSE_ALARM)
        self.evidence = float(evidence.max())
        labels = np.zeros(factors.shape[1], np.int64)
        labels[_numbered(self.trials[chosen])] = self.history.labels[self.rows[chosen]]
        for index in np.unique(-totals.round(6), return_index=True)[1].tolist():  # of equals, the simplest
            if evidence[index] > 1:
                by_label = np.bincount(labels, np.logaddexp(factors[index], 0) - np.log(2))
                self.found.append((questions[index], np.flatnonzero(by_label >= min(1, by_label.max()))))


def _numbered(keys: Array) -> Array:
    """Equal keys get equal numbers, counted from 0."""
    if keys.max() > 8 * len(keys):  # a table would be slower than sorting
        return np.unique(keys, return_inverse=True)[1]
    return ((np.bincount(keys) > 0).cumsum() - 1)[keys]
