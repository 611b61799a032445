"""The default learner: model-based, pressing on to new states first, at any scale of reward."""

import math
from collections.abc import Iterable

import numpy as np

from bmdp_agents.learners.counts import Counts
from bmdp_agents.learners.plans import TIE, Model, plan_greedy, plan_optimistic, plan_search
from bmdp_agents.protocols import Array, Episode, TabularSpec
from bmdp_agents.saving.schema import saved

FRONTIER_NOVELTY = 0.2  # an untried action in a state seen 24 times; above it, searching comes first
LEAST_EARNING = 0.03  # the share of episodes that earn even then
MEMORY = 0.7  # the weight of the past in running means over episodes
SETTLED_VISITS = 8  # one more visit to a pair tried this often does not call for a new plan
REPLAN_GROWTH = 1.1  # a plan is renewed anyway once the data have grown by this factor


@saved("frontier-route", "scores visits steps choices counts fewest_visits")
class Route:
    """A plan being followed, which notes how well known its steps were."""

    def __init__(self, scores: Array, visits: Array, steps: int, rng: np.random.Generator) -> None:
        scale = np.abs(scores).max() or 1.0
        self.scores = scores + TIE * scale * rng.random(scores.shape)
        self.visits = visits.copy()
        self.steps = steps  # how much data it was planned on
        choices = self.scores.argmax(2)
        self.choices: list[list[int]] = choices.tolist()
        self.counts: list[list[float]] = np.take_along_axis(visits, choices[..., None], 2)[..., 0].tolist()
        self.fewest_visits = math.inf

    def move_on(self, level: int, state: int) -> None:
        """Take the next best action here from now on, as a new plan probably would."""
        scores, action = self.scores[level, state], self.choices[level][state]
        self.visits[level, state, action] += 1
        scores[action] = np.nextafter(scores.min(), -np.inf)
        self.choices[level][state] = action = int(scores.argmax())
        self.counts[level][state] = self.visits.item(level, state, action)


@saved(
    "frontier-learner",
    "spec rng counts steps _route _earning_route _earning_values _searching _stint_steps "
    "_reachable_novelty _search_yield _earning_yield _earning_credit _best_return",
)
class FrontierLearner:
    """Alternates between two plans on counts: a search for novelty, and optimistic earning.

    Searching takes nearly every episode while new states are in reach, half while untried actions are, and
    then a share that falls like 1/√episodes. Earning takes half for as long as it teaches something too.
    `greedy` follows a third plan, with no optimism. Without a horizon, a stint of 1/(1 − discount) steps
    stands in for an episode.
    """

    grows = True  # it takes states beyond spec.n_states, and skips steps with the state NONE
    _unsaved = ("_greedy",)
    _greedy: list[list[int]] | None = None

    def __init__(self, spec: TabularSpec, rng: np.random.Generator) -> None:
        if spec.horizon is None and not 0 < spec.discount < 1:
            raise ValueError(f"With no horizon, discount must lie between 0 and 1, not {spec.discount!r}")
        self.spec, self.rng = spec, rng
        self.counts = Counts(spec)
        self.steps = 0
        self._route: Route | None = None  # None: choose one at the next step
        self._earning_route: Route | None = None
        self._earning_values: Array | None = None
        self._searching = True
        self._stint_steps = 0
        self._reachable_novelty = 1.0
        self._search_yield = 1.0
        self._earning_yield = 0.0
        self._earning_credit = 0.0
        self._best_return = -math.inf

    def act(self, level: int, state: int) -> int:
        route = self._route or self._choose_route()
        choices = route.choices[level]
        if state >= len(choices):
            route.fewest_visits = 0
            return int(self.rng.integers(self.spec.n_actions))
        action, visits = choices[state], route.counts[level][state]
        if visits < route.fewest_visits:
            route.fewest_visits = visits
        if visits == 0:
            route.move_on(level, state)
        return action

    def greedy(self, level: int, state: int) -> int:
        if self._greedy is None:
            self._greedy = plan_greedy(Model(self.counts, self.spec.discount)).tolist()
        choices = self._greedy[level]
        return choices[state + 1 if state + 1 < len(choices) else 0]

    def update(self, episode: Episode) -> None:
        self.counts.add(episode)
        self.steps += len(episode.actions)
        self._stint_steps += len(episode.actions)
        self._greedy = None
        route, self._route = self._route, None
        if route is not None:
            self._review(route, episode)

    def relearn(self, episodes: Iterable[Episode]) -> None:
        """Swap all experience for a relabelled copy, and keep the balance of searching and earning."""
        counts = Counts(self.spec)
        for episode in episodes:
            counts.add(episode)
        self.counts = counts
        self._route = self._earning_route = self._earning_values = self._greedy = None

    def _review(self, route: Route, episode: Episode) -> None:
        """Note what the route just followed taught, and decide which kind comes next."""
        fewest, route.fewest_visits = route.fewest_visits, math.inf
        if self._searching:
            self._search_yield += (1 - MEMORY) * (1 / (1 + fewest) - self._search_yield)
        else:
            self._earning_yield += (1 - MEMORY) * ((fewest == 0) - self._earning_yield)
            if fewest < SETTLED_VISITS:
                self._earning_route = None
        if self._searching and fewest == 0:
            self._earning_route = None
        total = float(episode.rewards.sum())
        if total > self._best_return:
            self._earning_yield = float(self._best_return > -math.inf)
            self._best_return, self._earning_route = total, None
        stationary = self.spec.horizon is None
        if stationary and not episode.terminated and self._stint_steps * (1 - self.spec.discount) < 1:
            return
        self._stint_steps = 0
        self._earning_credit += self._earning_share()
        self._searching = self._earning_credit < 1
        self._earning_credit -= not self._searching

    def _earning_share(self) -> float:
        if self._reachable_novelty > FRONTIER_NOVELTY:
            return max(LEAST_EARNING, self._earning_yield / 2)
        return 1 - self._search_yield / 2

    def _choose_route(self) -> Route:
        route = self._earning_route
        if self._searching or route is None or self.steps > REPLAN_GROWTH * route.steps:
            model = Model(self.counts, self.spec.discount)
            if self._searching:
                scores, values = plan_search(model)
                visits = model.visits[0].sum(1)
                self._reachable_novelty = float(visits @ values / visits.sum()) if visits.any() else 1.0
            else:
                scores, self._earning_values = plan_optimistic(model, self._earning_values)
            route = Route(scores, model.visits, self.steps, self.rng)
            if not self._searching:
                self._earning_route = route
        self._route = route
        return route
