"""The policy believed best on the empirical model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmdp_agents.learners.model import Model
from bmdp_agents.protocols import Array, TabularSpec
from bmdp_agents.schema import saved

TIE = 1e-9  # relative to the values: above rounding error, below any real difference
HASTE = (
    1e-6  # of equal policies the quickest wins, since its spare steps can make up for mishaps not yet seen
)


@saved("ranked-policy")
@dataclass(frozen=True)
class Policy:
    """The actions of every level and state, best first.

    Attributes:
        keys: `state * n_levels + level` of each known cell, [cells].
        rankings: A row for each of those, then one for the other states of each level, [cells + levels, A].
    """

    keys: Array
    rankings: Array

    _unsaved = ("_rows",)

    @classmethod
    def blank(cls, spec: TabularSpec) -> "Policy":
        """That of a learner with no experience."""
        return cls(np.zeros(0, np.int64), np.tile(np.arange(spec.n_actions), (spec.horizon or 1, 1)))

    def act(self, level: int, state: int, mask: Array | None = None) -> int:
        """The best action at `level` in `state` that `mask` allows."""
        known = len(self.keys)
        row = self._rows.get(state * (len(self.rankings) - known) + level, known + level)
        return self.rankings.item(row, 0 if mask is None else mask[self.rankings[row]].argmax())

    @cached_property
    def _rows(self) -> dict[int, int]:
        return dict(zip(self.keys.tolist(), range(len(self.keys)), strict=True))


def plan_greedy(model: Model, after_end: float = 0.0) -> tuple[Policy, Array]:
    """The quickest of the policies believed best, among the actions tried. And its values.

    Ties that remain, and states that a level has not shown, go to the actions that the level plays most.
    `after_end` is as in `model.blank_values`.
    """
    scores = np.full(model.visits.shape, -np.inf)
    discount = model.spec.discount * (1 - HASTE)
    unusable = np.where(model.tried & model.allowed, 0, -np.inf)

    def backup(cells: slice, rows: slice, values: Array) -> Array:
        outcomes = model.seen.rewards[rows] + discount * values[model.targets[rows]]
        means = model.total_at(rows, model.chances[rows] * outcomes, cells)
        scores[:, cells] = q = means + unusable[:, cells]
        best = np.maximum.reduce(q)
        known = best > -np.inf
        return np.where(known, best, best[known].min() if known.any() else 0)

    values = model.solve(backup, model.blank_values(after_end, discount))
    usable = scores > -np.inf
    scale = np.abs(scores[usable]).max(initial=0) or 1.0
    plays = np.array([np.bincount(model.levels, row, model.n_levels) for row in model.visits])
    shares = plays / np.maximum(plays.sum(0), 1)
    merits = np.where(usable, scores / scale, model.allowed - 3) + TIE * shares[:, model.levels]
    rankings = np.argsort(-np.hstack([merits, shares]).T, kind="stable")
    return Policy(model.keys, rankings.astype(np.min_scalar_type(model.spec.n_actions))), values
