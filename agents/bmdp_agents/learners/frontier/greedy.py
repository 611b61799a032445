"""The policy believed best on the empirical model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmdp_agents.learners.model import Model
from bmdp_agents.protocols import Array, TabularSpec
from bmdp_agents.schema import saved

TIE = 1e-9  # relative to the values: above rounding error, below any real difference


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


def plan_greedy(model: Model, values: Array) -> Policy:
    """The policy believed best, among the actions tried. `values` are `model.blank_values`.

    Ties, and states that a level has not shown, go to the actions that the level plays most.
    """
    scores = np.full(model.visits.shape, -np.inf)
    unusable = np.where(model.tried & model.allowed, 0, -np.inf)

    def backup(cells: slice, rows: slice, values: Array) -> Array:
        means = model.total_at(rows, model.chances[rows] * model.outcomes(rows, values), cells)
        scores[:, cells] = q = means + unusable[:, cells]
        best = np.maximum.reduce(q)
        known = best > -np.inf
        return np.where(known, best, best[known].min() if known.any() else 0)

    model.solve(backup, values)
    usable = scores > -np.inf
    scale = np.abs(scores[usable]).max(initial=0) or 1.0
    plays = np.array([np.bincount(model.levels, row, model.n_levels) for row in model.visits])
    shares = plays / np.maximum(plays.sum(0), 1)
    merits = np.where(usable, scores / scale, model.allowed - 3) + TIE * shares[:, model.levels]
    rankings = np.argsort(-np.hstack([merits, shares]).T, kind="stable")
    return Policy(model.keys, rankings.astype(np.min_scalar_type(model.spec.n_actions)))
