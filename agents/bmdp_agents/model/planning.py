"""Cautious dynamic programming on counted steps.

Each state and action counts as if it had been tried a little more often, and those tries had given the worst
outcome seen at its level. The fewer the real tries, the more that weighs. An action that was never tried is
never chosen. This is pessimism in the sense of Rashidinejad et al. (2021).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmdp_agents.model.transitions import Steps
from bmdp_agents.protocols import Array

BAD_TRIES = 2.0  # added where outcomes are left to chance, as in Agresti and Coull's (1998) interval
TOLERANCE = 1e-7  # value iteration stops when no value changes by this share of itself
MAX_SWEEPS = 5_000


@dataclass(frozen=True)
class Objective:
    """What to maximise: the logged rewards, or rewards [levels + 1, S] for arriving in a state."""

    discount: float
    arrivals: Array | None = None
    stops: bool = False  # whether the first rewarded arrival is the last, as at a goal

    def payoffs(self, steps: Steps, level: int) -> tuple[Array, Array]:
        """For each step taken at a level, its reward and whether more can be earned after it."""
        if self.arrivals is None:
            return steps.rewards, ~steps.ended
        rewards = self.arrivals[min(level + 1, len(self.arrivals) - 1), steps.successors]
        return rewards, ~steps.ended & ~(self.stops & (rewards > 0))


@dataclass(frozen=True)
class Dynamics:
    """Counted steps to plan on. If `pooled`, they are all at level 0 and stand for every level."""

    steps: Steps
    n_states: int
    n_actions: int
    horizon: int | None
    pooled: bool

    def plan(self, objective: Objective) -> Array:
        """The best actions [levels, S]."""
        values, known = np.zeros(self.n_states), np.ones(self.n_states, bool)
        actions = np.zeros((self.horizon or 1, self.n_states), np.int64)
        for level, steps in self._backwards():
            if not self.horizon:
                known = np.bincount(steps.states, minlength=self.n_states) > 0
            before = values
            values, actions[level], known = self._backup(steps, level, objective, values, known)
            if not self.horizon and np.allclose(values, before, TOLERANCE, 0):
                break
        return actions

    def evaluate(self, objective: Objective, actions: Array | None = None) -> Array:
        """The plain value [S] of each first state under actions [levels or 1, S], or else under the best."""
        values = np.zeros(self.n_states)
        for level, steps in self._backwards():
            rewards, going_on = objective.payoffs(steps, level)
            outcomes = rewards + objective.discount * going_on * values[steps.successors]
            means = self._totals(steps, outcomes) / np.maximum(self._totals(steps, 1), 1)
            chosen = means.argmax(1) if actions is None else actions[min(level, len(actions) - 1)]
            before, values = values, means[np.arange(self.n_states), chosen]
            if not self.horizon and np.allclose(values, before, TOLERANCE, 0):
                break
        return values

    @cached_property
    def _bad_tries(self) -> float:
        """Scaled by the share of repeated pairs whose outcome varied, so a sure task costs little caution."""
        steps, pairs = self.steps, self.steps.pairs()
        varied = np.bincount(pairs, 1.0 + (steps.variances > 0)) > 1
        return BAD_TRIES * (varied.sum() + 2) / ((np.bincount(pairs, steps.counts) > 1).sum() + 2)

    @cached_property
    def _reward_slack(self) -> float:
        """How far a logged reward might fall below the lowest mean: to 0, or by the range if that is less."""
        rewards = self.steps.rewards
        return float(np.clip(rewards.min(), 0, max(np.ptp(rewards), np.sqrt(self.steps.variances.max()))))

    def _backwards(self) -> Iterator[tuple[int, Steps]]:
        for level in reversed(range(self.horizon)) if self.horizon else [0] * MAX_SWEEPS:
            yield level, self.steps if self.pooled else self.steps.at(level)

    def _totals(self, steps: Steps, terms: Array | float) -> Array:
        pairs = steps.states * self.n_actions + steps.actions
        totals = np.bincount(pairs, steps.counts * terms, self.n_states * self.n_actions)
        return totals.reshape(self.n_states, self.n_actions)

    def _backup(
        self, steps: Steps, level: int, objective: Objective, values: Array, known: Array
    ) -> tuple[Array, Array, Array]:
        """A level's values and actions [S], and whether anything was tried in each state."""
        if not len(steps.counts):
            return np.zeros(self.n_states), np.zeros(self.n_states, np.int64), np.zeros(self.n_states, bool)
        rewards, going_on = objective.payoffs(steps, level)
        outcomes = rewards + objective.discount * going_on * values[steps.successors]
        grounded = known[steps.successors] | ~going_on  # the value of any other successor is itself a guess
        worst = outcomes[grounded].min() if grounded.any() else outcomes.min()
        if objective.arrivals is None:
            worst -= self._reward_slack
        tries = self._totals(steps, 1)
        gains = self._totals(steps, outcomes - worst) / (tries + self._bad_tries)
        gains[tries == 0] = -np.inf
        best = gains.max(1)
        # Among equals the most tried action wins, and a state with none tried takes its level's favourite.
        preference = np.where(gains == best[:, None], tries, -1) + tries.sum(0) / (1 + tries.sum())
        tried = tries.sum(1) > 0
        return worst + np.where(tried, best, 0), preference.argmax(1), tried
