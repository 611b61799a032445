"""The default learner: model-based, pressing on to new states first, at any scale of reward."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from bmdp_agents.learners.counts import Counts, Transitions
from bmdp_agents.learners.frontier.exploitation import plan_exploitation
from bmdp_agents.learners.frontier.exploration import plan_exploration
from bmdp_agents.learners.frontier.greedy import Policy, plan_greedy
from bmdp_agents.learners.frontier.plan import CachedPlan
from bmdp_agents.learners.frontier.schedule import Schedule
from bmdp_agents.learners.frontier.trial import Trial
from bmdp_agents.learners.model import Model
from bmdp_agents.learners.pooling import compare_levels, pool_levels
from bmdp_agents.protocols import Array, Episode, TabularSpec
from bmdp_agents.schema import saved

COMPARE_GROWTH = 1.2  # levels are compared anew once the data have grown by this factor


@saved(
    "frontier-learner",
    "spec rng reward_free _greedy counts steps",  # in this order, since planning flushes the counts
    resume="_agreement _compared_at _schedule _trial _novelty _plan _exploration _exploitation _values",
)
class FrontierLearner:
    """Alternates between two plans on counts: one explores for novelty, and one exploits with optimism.

    Exploration takes nearly every episode while new states are in reach, and then a share that falls with the
    novelty left and with the return that it loses. `greedy` follows a third plan, with no optimism. Levels
    share their counts while the data say that they are alike. With a horizon, neither a constant added to
    every reward nor a positive factor makes a difference.

    Args:
        spec: The task. With a `max_return`, exploring stops while a policy is seen to reach it.
        rng: Breaks ties.
        reward_free: Only explore, so as to try every reachable state and action. Rewards then play no part
            in `act`, and `greedy` still plans for them.

    Raises:
        ValueError: If there is no horizon and the discount is not below 1, or `max_return` is not finite.
    """

    grows = True  # it takes states beyond spec.n_states, and skips steps with the state NONE
    takes_masks = True
    _plan: CachedPlan | None  # the one in use; None: choose at the next step
    _compared_at: int  # the steps at which levels were last compared

    def __init__(self, spec: TabularSpec, rng: np.random.Generator, *, reward_free: bool = False) -> None:
        if spec.horizon is None and not 0 < spec.discount < 1:
            raise ValueError(f"With no horizon, discount must lie between 0 and 1, not {spec.discount!r}")
        if spec.max_return is not None and not math.isfinite(spec.max_return):
            raise ValueError(f"max_return must be finite, not {spec.max_return!r}")
        self.spec, self.rng, self.reward_free = spec, rng, bool(reward_free)
        self.counts = Counts(spec)
        self.steps = 0
        self._restart()

    def act(self, level: int, state: int, mask: Array | None = None) -> int:
        """The action to take while learning, which `mask` allows."""
        plan = self._plan
        if plan is None:
            if self._trial and self._trial.policy:
                return self._trial.policy.act(level, state, mask)
            plan = self._plan = (
                self._exploration_plan() if self._schedule.exploring else self._exploitation_plan()
            )
            if plan is None:
                return int(self.rng.choice(self.spec.n_actions if mask is None else np.flatnonzero(mask)))
        return plan.act(level, state, mask)

    def greedy(self, level: int, state: int, mask: Array | None = None) -> int:
        """The action believed best, of those that `mask` allows."""
        return self._greedy.act(level, state, mask)

    def update(self, episode: Episode) -> None:
        """Learn from an episode or, on a stationary task, a segment of one."""
        if not len(episode.actions):
            return
        self.counts.add(episode)
        self.steps += len(episode.actions)
        vars(self).pop("_greedy", None)
        if self.steps > COMPARE_GROWTH * self._compared_at:
            self._agreement, self._compared_at = compare_levels(self.counts), self.steps
        plan, self._plan = self._plan, None
        if plan is not None:
            self._review(plan, episode)
        if self._trial:
            self._trial.record(episode, bool(self.spec.horizon), self._nominate)

    def relearn(self, episodes: Iterable[Episode]) -> None:
        """Swap all experience for a relabelled copy, and keep the balance of exploring and exploiting."""
        counts, steps = Counts(self.spec), 0
        for episode in episodes:
            counts.add(episode)
            steps += len(episode.actions)
        self.counts, self.steps = counts, steps
        vars(self).pop("_greedy", None)
        self._drop_plans()
        if self._trial and self._trial.policy:
            self._trial.policy = self._greedy

    def _restart(self) -> None:
        """Set all that the counts do not hold."""
        best = self.spec.max_return
        self._trial = None if best is None or self.reward_free else Trial(float(best))
        self._schedule = Schedule()
        self._drop_plans()

    def _drop_plans(self) -> None:
        self._agreement, self._compared_at = compare_levels(self.counts), self.steps
        self._novelty = 1.0  # that the latest exploration plan expects to reach
        self._plan = None
        self._exploration: CachedPlan | None = None
        self._exploitation: CachedPlan | None = None
        self._values: Array | None = None  # by state, where exploitation's value iteration resumes

    def _review(self, plan: CachedPlan, episode: Episode) -> None:
        """Note what the plan just followed taught, and decide which kind comes next."""
        if plan.lost or plan.first_try:
            for each in filter(None, (self._exploration, self._exploitation)):
                each.outdated = True
            plan.outdated = not (plan is self._exploration and plan.met_dead_end(episode))
            plan.lost, plan.first_try = False, None
        if not self.reward_free and self._schedule.record(episode, self.spec):
            self._exploration_plan()  # for its estimate of novelty
            self._schedule.advance(self._novelty)

    def _exploration_plan(self) -> CachedPlan | None:
        if self._is_due(self._exploration):
            seen = self.counts.transitions()
            shared = self._agreement.successors if self.reward_free else self._agreement.rewards
            model = self._model(seen, shared)
            scores, self._novelty = plan_exploration(model, Model(seen, self.spec) if shared else None)
            self._exploration = CachedPlan(model, scores, self.steps, self.rng, shared)
        return self._exploration

    def _exploitation_plan(self) -> CachedPlan | None:
        if self._is_due(self._exploitation):
            model, after_end = self._reward_model()
            values = model.blank_values(after_end)
            if self._values is not None:
                values[: model.n_cells] = self._values.take(model.states, mode="clip")
            shared = self._agreement.rewards or not self.spec.horizon
            scores, values = plan_exploitation(model, values, shared)
            if not self.spec.horizon:
                self._values = np.bincount(model.states, values[: model.n_cells])
            self._exploitation = CachedPlan(model, scores, self.steps, self.rng, shared)
        return self._exploitation

    def _is_due(self, plan: CachedPlan | None) -> bool:
        return plan.is_due(self.steps) if plan else not self.counts.is_empty()

    def _model(self, seen: Transitions, shared: bool) -> Model:
        return Model(
            pool_levels(seen, self.spec.horizon or 1) if shared else seen, self.spec, self.counts.allowed
        )

    def _reward_model(self) -> tuple[Model, float]:
        """The model with rewards whose range is 1, and what a step after an episode's end pays in it."""
        unit = self.counts.reward_range() or 1.0
        model = self._model(self.counts.transitions(self.counts.origin, unit), self._agreement.rewards)
        return model, -self.counts.origin / unit

    def _nominate(self, least_return: float) -> Policy | None:
        """The greedy policy, unless the model expects less of it. Discounted values cannot tell."""
        if not self.spec.horizon or self.spec.discount < 1 or self.counts.is_empty():
            return self._greedy
        model, after_end = self._reward_model()
        (policy, values), seen = plan_greedy(model, after_end), self.counts.transitions()
        first = seen.levels == seen.levels[0]
        starts = model.states[model.layers[0][0]].searchsorted(seen.states[first])
        value = np.average(values[starts], weights=seen.counts[first]) * self.counts.reward_range()
        return policy if value + self.spec.horizon * self.counts.origin >= least_return else None

    @cached_property
    def _greedy(self) -> Policy:
        return Policy.blank(self.spec) if self.counts.is_empty() else plan_greedy(*self._reward_model())[0]
