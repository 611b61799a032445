"""Finds merged and split states, and lays each loss of value to decoding or to exploration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bmdp_agents.diagnostics.report import LevelReport
from bmdp_agents.protocols import NONE, Array
from bmdp_gym import LatentMDP, planning

NOTABLE_SHARE = 0.2  # less than this is a stray error, not a merge, a split or a cause
LEAST_SAMPLES = 5  # a state seen less often at a level is not judged, unless none is seen so often


@dataclass(frozen=True)
class LevelSample:
    """One level of the episodes that last so long. The greedy episodes come first."""

    states: Array
    labels: Array
    familiar: Array  # whether training had seen the state at this level
    greedy_actions: Array


class Contingency:
    """How often each state of a sample has each label."""

    def __init__(self, sample: LevelSample) -> None:
        self.states, first, self.rows = np.unique(sample.states, return_index=True, return_inverse=True)
        self.familiar = sample.familiar[first]
        self.columns = np.unique(sample.labels, return_inverse=True)[1]
        self.counts = np.zeros((len(self.states), self.columns.max() + 1), np.int64)
        np.add.at(self.counts, (self.rows, self.columns), 1)
        self.sizes = self.counts.sum(axis=1)
        self.judged = self.sizes >= np.clip(self.sizes.max(), 2, LEAST_SAMPLES)
        self.notable = (self.counts >= NOTABLE_SHARE * self.sizes[:, None]) & self.judged[:, None]
        # For each observation, the states of the others with its label. Leaving itself out denies credit to
        # a decoder that gives every observation a label of its own.
        self.votes = self.counts.T[self.columns]
        self.votes[np.arange(len(self.rows)), self.rows] -= 1

    def share_by_state(self, flags: Array) -> Array:
        return np.bincount(self.rows, flags) / self.sizes

    def accuracy(self) -> float | None:
        if not self.judged.any():  # any labels would fit states that were each seen once
            return None
        read_as = np.where(self.votes.any(axis=1), self.votes.argmax(axis=1), NONE)
        return float(self.share_by_state(read_as == self.rows)[self.judged].mean())

    def merged(self) -> tuple[tuple[int, ...], ...]:
        groups = {tuple(self.states[members].tolist()) for members in self.notable.T if members.sum() > 1}
        return tuple(sorted(groups))

    def split(self) -> tuple[int, ...]:
        scattered = self.counts.max(axis=1) < (1 - NOTABLE_SHARE) * self.sizes
        return tuple(self.states[self.judged & scattered].tolist())

    def confused(self, q: Array) -> Array:
        """For each state: is its label often unique, or shared with a familiar state of other values `q`?"""
        kinds = np.unique(q[self.states].round(9), axis=0, return_inverse=True)[1].ravel()
        rivals = (kinds != kinds[self.rows, None]) & self.familiar
        flags = (self.notable.T[self.columns] & rivals).any(axis=1) | ~self.votes.any(axis=1)
        flags |= (self.votes * rivals).sum(axis=1) > NOTABLE_SHARE * self.votes.sum(axis=1)
        return (self.share_by_state(flags) > NOTABLE_SHARE) & self.judged & self.familiar


def judge(
    samples: list[LevelSample], mdp: LatentMDP, names: Sequence[Any], alike: Array
) -> tuple[LevelReport, ...]:
    """The losses V*(s) − Q*(s, a) along a policy's episodes add up to its gap to the optimum.

    One is laid to decoding if the optimal path from its state on is likely to meet a confused state, since
    an agent that cannot tell a later state from a dead end has no reason to go there. `names` has each
    state as the environment gives it; a state beyond them stands for an ended episode. Labels are
    not asked to part the states that `alike` maps to one.
    """
    all_q, reachable, reports = planning.optimal_q(mdp), planning.reachable_states(mdp), []
    meets_confusion, episodes = np.zeros(mdp.n_states), len(samples[0].greedy_actions)
    for level in reversed(range(len(samples))):
        sample, q = samples[level], all_q[level]
        table, shown = Contingency(sample), Contingency(replace(sample, states=alike[sample.states]))
        ahead = mdp.expected_next(level, meets_confusion)
        meets_confusion = ahead[np.arange(mdp.n_states), q.argmax(axis=1)]
        meets_confusion[table.states[table.confused(q)]] = 1
        states = sample.states[: len(sample.greedy_actions)]
        losses = q[states].max(axis=1) - q[states, sample.greedy_actions]
        to_decoding = meets_confusion[states] > NOTABLE_SHARE
        report = LevelReport(
            level=level,
            reachable=int(reachable[level, : len(names)].sum()),
            reached=len(np.unique(states)),
            accuracy=shown.accuracy(),
            merged=tuple(tuple(names[state] for state in group) for group in shown.merged()),
            split=tuple(names[state] for state in shown.split()),
            lost_to_decoding=float(np.sum(losses * to_decoding) / episodes),
            lost_to_exploration=float(np.sum(losses * ~to_decoding) / episodes),
        )
        reports.append(report)
    return tuple(reversed(reports))
