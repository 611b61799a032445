"""UCBVI: value iteration with Bernstein bonuses."""

import math
from functools import cached_property

import numpy as np

from bmdp_agents.learners.counts import Counts
from bmdp_agents.learners.episodes import first_ceiling, raised_ceiling
from bmdp_agents.learners.frontier.greedy import Policy, plan_greedy
from bmdp_agents.learners.frontier.plan import CachedPlan
from bmdp_agents.learners.model import Model
from bmdp_agents.learners.pooling import pool_levels
from bmdp_agents.protocols import Array, Episode, TabularSpec
from bmdp_agents.schema import saved


# `_greedy` comes before `counts`, since planning flushes them.
@saved("ucbvi", "spec rng confidence share_levels ceiling _greedy counts steps", resume="_plan")
class UCBVI:
    """UCBVI-BF of Azar, Osband and Munos (2017), "Minimax regret bounds for reinforcement learning".

    For a state and action that were tried n times, with outcomes y = r + γ·V′,

        Q = min(R, mean(y) + √(8·L·var(y)/n) + 14·R·L/(3·n))

    and Q = R for an untried one. R is `spec.max_return`; where that is unknown it is 1, and rises to any
    larger return that is seen. The paper's third term, which covers the error in the variance, is left out:
    at any practical n it is a Hoeffding bonus that hides the other two. The plan is renewed when a pair that
    it plays has been tried half as often again. `greedy` plans with no bonus.

    Args:
        spec: The task. Rewards are taken to be at least 0.
        rng: Breaks ties.
        confidence: L. The proof needs log(5·S·A·T/δ), about 20, which explores far longer than is useful.
        share_levels: Count all levels together, as the paper does. This is wrong where levels differ.

    Raises:
        ValueError: If `confidence` is negative or not finite.
    """

    grows = True
    _plan: CachedPlan | None = None

    def __init__(
        self,
        spec: TabularSpec,
        rng: np.random.Generator,
        *,
        confidence: float = 0.03,
        share_levels: bool = False,
    ) -> None:
        if not 0 <= confidence < math.inf:
            raise ValueError(f"confidence must be finite and at least 0, not {confidence!r}")
        self.spec, self.rng = spec, rng
        self.confidence, self.share_levels = float(confidence), bool(share_levels)
        self.ceiling = first_ceiling(spec)
        self.counts = Counts(spec)
        self.steps = 0

    def act(self, level: int, state: int) -> int:
        """The action with the highest upper bound."""
        return self._plan.act(level, state) if self._plan else int(self.rng.integers(self.spec.n_actions))

    def greedy(self, level: int, state: int) -> int:
        """The action believed best."""
        return self._greedy.act(level, state)

    def update(self, episode: Episode) -> None:
        """Learn from an episode or, on a stationary task, a segment of one."""
        self.ceiling = raised_ceiling(self.ceiling, episode, self.spec)
        self.counts.add(episode)
        self.steps += len(episode.actions)
        vars(self).pop("_greedy", None)
        if self._plan.is_due(self.steps) if self._plan else not self.counts.is_empty():
            model = self._model()
            self._plan = CachedPlan(model, self.upper_bounds(model), self.steps, self.rng, self.share_levels)

    def upper_bounds(self, model: Model) -> Array:
        """Q [actions, cells] on `model`."""
        q = np.full(model.visits.shape, self.ceiling)
        weights = self.confidence / np.maximum(model.visits, 1)
        range_terms = np.where(model.tried, 14 / 3 * abs(self.ceiling) * weights, np.inf)

        def backup(cells: slice, rows: slice, values: Array) -> Array:
            outcomes = model.outcomes(rows, values)
            means = model.total_at(rows, model.chances[rows] * outcomes, cells)
            squares = model.chances[rows] * (outcomes**2 + model.seen.variances[rows])
            variances = np.maximum(model.total_at(rows, squares, cells) - means**2, 0)
            bonuses = np.sqrt(8 * weights[:, cells] * variances) + range_terms[:, cells]
            q[:, cells] = np.minimum(means + bonuses, self.ceiling)
            return q[:, cells].max(0)

        values = model.blank_values()
        values[: model.n_cells] = self.ceiling
        model.solve(backup, values)
        return q

    @cached_property
    def _greedy(self) -> Policy:
        if self.counts.is_empty():
            return Policy.blank(self.spec)
        return plan_greedy(self._model())[0]

    def _model(self) -> Model:
        seen, horizon = self.counts.transitions(), self.spec.horizon
        return Model(pool_levels(seen, horizon) if self.share_levels and horizon else seen, self.spec)
