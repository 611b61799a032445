"""The default learner: model-based, pressing on to new states first, at any scale of reward."""

import math
from collections.abc import Iterable

import numpy as np

from bmdp_agents.learners.counts import Counts
from bmdp_agents.learners.frontier.exploitation import plan_earning
from bmdp_agents.learners.frontier.exploration import plan_search
from bmdp_agents.learners.frontier.greedy import Policy, plan_greedy
from bmdp_agents.learners.frontier.plan import Route
from bmdp_agents.learners.frontier.schedule import Schedule, Stint
from bmdp_agents.learners.frontier.trial import Trial
from bmdp_agents.learners.model import Model
from bmdp_agents.learners.pooling import Agreement, compare_levels, pool_levels
from bmdp_agents.protocols import Array, Episode, TabularSpec
from bmdp_agents.schema import saved

COMPARE_GROWTH = 1.2  # levels are compared anew once the data have grown by this factor
COMMON = 1 / 3  # a largest reward that this share of the transitions pay is only the absence of a cost
NO_PRIZE = 3.0  # novelty then counts this many times, since the reward that matters may be yet to find


@saved(
    "frontier-learner",
    "spec rng reward_free counts steps _agreement _compared_at _schedule _stint _trial _novelty "
    "_route _search_route _earning_route _earning_values",
)
class FrontierLearner:
    """Alternates between two plans on counts: a search for novelty, and optimistic earning.

    Searching takes nearly every episode while new states are in reach, and then a share that falls with the
    novelty left and with the return that it loses. `greedy` follows a third plan, with no optimism. Levels
    share their counts while the data say that they are alike. With a horizon, neither a constant added to
    every reward nor a positive factor makes a difference.

    Args:
        spec: The task. With a `max_return`, exploring stops while a policy is seen to reach it.
        rng: Breaks ties.
        reward_free: Only search, so as to try every reachable state and action. Rewards then play no part
            in `act`, and `greedy` still plans for them.

    Raises:
        ValueError: If there is no horizon and the discount is not below 1, or `max_return` is not finite.
    """

    grows = True  # it takes states beyond spec.n_states, and skips steps with the state NONE
    _unsaved = ("_greedy",)
    _greedy: Policy | None = None

    def __init__(self, spec: TabularSpec, rng: np.random.Generator, *, reward_free: bool = False) -> None:
        if spec.horizon is None and not 0 < spec.discount < 1:
            raise ValueError(f"With no horizon, discount must lie between 0 and 1, not {spec.discount!r}")
        if spec.max_return is not None and not math.isfinite(spec.max_return):
            raise ValueError(f"max_return must be finite, not {spec.max_return!r}")
        self.spec, self.rng, self.reward_free = spec, rng, bool(reward_free)
        self.counts = Counts(spec)
        self.steps = 0
        self._agreement, self._compared_at = Agreement(), 0
        self._schedule, self._stint = Schedule(), Stint()
        self._trial = None if spec.max_return is None or reward_free else Trial(float(spec.max_return))
        self._novelty = 1.0  # that the latest search expects to reach
        self._route: Route | None = None  # the one in use; None: choose at the next step
        self._search_route: Route | None = None
        self._earning_route: Route | None = None
        self._earning_values: Array | None = None  # by state, where value iteration resumes

    def act(self, level: int, state: int) -> int:
        """The action to take while learning."""
        route = self._route
        if route is None:
            if self._trial and self._trial.policy:
                return self._trial.policy.act(level, state)
            route = self._route = self._searching() if self._schedule.searching else self._earning()
        action = route.act(level, state) if route else None
        return int(self.rng.integers(self.spec.n_actions)) if action is None else action

    def greedy(self, level: int, state: int) -> int:
        """The action believed best."""
        return self._greedy_policy().act(level, state)

    def update(self, episode: Episode) -> None:
        """Learn from an episode or, on a stationary task, a segment of one."""
        if not len(episode.actions):
            return
        self.counts.add(episode)
        self.steps += len(episode.actions)
        self._greedy = None
        if self.steps > COMPARE_GROWTH * self._compared_at:
            self._agreement, self._compared_at = compare_levels(self.counts), self.steps
        route, self._route = self._route, None
        if route is not None:
            self._review(route, episode)
        if self._trial:
            self._trial.record(episode, bool(self.spec.horizon), self._nominate)

    def relearn(self, episodes: Iterable[Episode]) -> None:
        """Swap all experience for a relabelled copy, and keep the balance of searching and earning."""
        counts, steps = Counts(self.spec), 0
        for episode in episodes:
            counts.add(episode)
            steps += len(episode.actions)
        self.counts, self.steps = counts, steps
        self._agreement, self._compared_at = compare_levels(counts), steps
        self._route = self._search_route = self._earning_route = self._earning_values = self._greedy = None
        if self._trial and self._trial.policy:
            self._trial.policy = self._greedy_policy()

    def _review(self, route: Route, episode: Episode) -> None:
        """Note what the route just followed taught, and decide which kind comes next."""
        met_untried = route.met_untried
        for each in self._search_route, self._earning_route:
            if each and met_untried:
                each.outdated = True
        if route is self._search_route and route.led_nowhere(episode):
            route.outdated = False
        route.end_episode()
        if self.reward_free or not self._stint.extend(episode, met_untried, self.spec):
            return
        if self._schedule.record(self._stint) and self._earning_route:
            self._earning_route.outdated = True
        self._stint = Stint(self._stint.origin)
        self._searching()  # for its estimate of novelty
        self._schedule.advance(self._novelty)

    def _searching(self) -> Route | None:
        if self._is_due(self._search_route):
            seen = self.counts.transitions()
            model, unpooled = Model(seen, self.spec), None
            if self._agreement.successors if self.reward_free else self._agreement.rewards:
                model, unpooled = Model(pool_levels(seen, model.n_levels), self.spec), model
            scores, self._novelty = plan_search(model, unpooled)
            if self.counts.share_paying_most() >= COMMON:
                self._novelty *= NO_PRIZE
            self._search_route = Route(model, scores, self.steps, self.rng)
        return self._search_route

    def _earning(self) -> Route | None:
        if self._is_due(self._earning_route):
            model, values = self._reward_model()
            if self._earning_values is not None:
                values[: model.n_cells] = self._earning_values.take(model.states, mode="clip")
            shared = self._agreement.rewards or not self.spec.horizon
            scores, values = plan_earning(model, values, shared)
            if not self.spec.horizon:
                self._earning_values = np.bincount(model.states, values[: model.n_cells])
            self._earning_route = Route(model, scores, self.steps, self.rng)
        return self._earning_route

    def _is_due(self, route: Route | None) -> bool:
        return route.is_due(self.steps) if route else not self.counts.is_empty()

    def _reward_model(self) -> tuple[Model, Array]:
        """The model with rewards whose range is 1, and its blank values."""
        unit = self.counts.reward_range() or 1.0
        seen = self.counts.transitions(self.counts.origin, unit)
        if self._agreement.rewards:
            seen = pool_levels(seen, self.spec.horizon or 1)
        model = Model(seen, self.spec)
        return model, model.blank_values(-self.counts.origin / unit)

    def _nominate(self, least_return: float) -> Policy | None:
        """The greedy policy, unless the model expects less of it. Discounted values cannot tell."""
        if not self.spec.horizon or self.spec.discount < 1 or self.counts.is_empty():
            return self._greedy_policy()
        model, values = self._reward_model()
        policy, seen = plan_greedy(model, values), self.counts.transitions()
        first = seen.levels == seen.levels[0]
        starts = model.states[model.layers[0][0]].searchsorted(seen.states[first])
        value = np.average(values[starts], weights=seen.counts[first]) * self.counts.reward_range()
        return policy if value + self.spec.horizon * self.counts.origin >= least_return else None

    def _greedy_policy(self) -> Policy:
        if self._greedy is None:
            blank = Policy({}, [0] * (self.spec.horizon or 1))
            self._greedy = blank if self.counts.is_empty() else plan_greedy(*self._reward_model())
        return self._greedy
