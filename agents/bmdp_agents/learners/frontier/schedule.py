"""Shares episodes between searching and earning."""

import math
from dataclasses import dataclass, field

from bmdp_agents.protocols import Episode, TabularSpec
from bmdp_agents.schema import saved

LEAST_EARNING = 0.03  # the share of episodes that earn however much is new
MOST_EARNING = 0.5  # the share that they may claim by meeting untried actions themselves
PRIOR_EPISODES = 8  # searching is taken to cost at least (8 / (8 + n))² after n episodes of earning
COST_MARGIN = 1.5  # standard errors taken off the measured cost, so that noise does not stop the search
FAINT = 0.1  # less novelty than this counts by its square: it is mostly retries, which earning makes too
YIELD_MEMORY = 0.7  # the weight of the past in how often earning meets an untried action
ROUNDING = 1e-5  # of the range of returns: a smaller gain may be rounding error in shifted rewards


@saved("recent-returns")
@dataclass
class Returns:
    """The mean and variance of a plan's returns. The k-th has weight k, so early ones fade."""

    count: int = 0
    mean: float = 0.0
    variance: float = 0.0

    def add(self, total: float) -> None:
        """Note one more return."""
        self.count += 1
        weight, gap = 2 / (self.count + 1), total - self.mean
        self.mean += weight * gap
        self.variance = (1 - weight) * (self.variance + weight * gap**2)


@saved("stint")
@dataclass
class Stint:
    """The steps that one plan is given: an episode or, without a horizon, at most 1/(1 − discount) steps.

    Rewards count from the first ever seen, `origin`, so that a large constant costs no digits.
    """

    origin: float | None = None
    steps: int = 0
    total: float = 0.0
    met_untried: bool = False

    def extend(self, episode: Episode, met_untried: bool, spec: TabularSpec) -> bool:
        """Add an episode or a segment. Returns whether the stint is over."""
        if self.origin is None:
            self.origin = float(episode.rewards[0]) if spec.horizon else 0.0
        self.steps += len(episode.actions)
        self.total += sum([reward - self.origin for reward in episode.rewards.tolist()])
        self.met_untried |= met_untried
        if spec.horizon:
            self.total -= self.origin * (spec.horizon - self.steps)
        return bool(spec.horizon or episode.terminated or self.steps * (1 - spec.discount) >= 1)


@saved("search-schedule")
@dataclass
class Schedule:
    """Searching gets about the share novelty / cost of the episodes. No scale of reward is assumed.

    Earning gets up to half for as long as it teaches something too.
    """

    searching: bool = True
    credit: float = 0.0  # an episode earns whenever this has reached 1
    earning_yield: float = 0.0
    best: float = -math.inf
    worst: float = math.inf
    searches: Returns = field(default_factory=Returns)
    earnings: Returns = field(default_factory=Returns)

    def record(self, stint: Stint) -> bool:
        """Note the stint just played. Returns whether its return is the best so far."""
        (self.searches if self.searching else self.earnings).add(stint.total)
        if not self.searching:
            self.earning_yield += (1 - YIELD_MEMORY) * (stint.met_untried - self.earning_yield)
        self.worst = min(self.worst, stint.total)
        improved = stint.total > self.best + ROUNDING * (stint.total - self.worst)
        if improved:
            self.earning_yield, self.best = float(self.best > -math.inf), stint.total
        return improved

    def advance(self, novelty: float) -> None:
        """Decide whether the next stint searches, given the `novelty` that it could reach."""
        least_cost = (PRIOR_EPISODES / (PRIOR_EPISODES + self.earnings.count)) ** 2
        search_share = (
            novelty**2 / (novelty + FAINT) / max(self._cost(), least_cost) if self.best > self.worst else 1.0
        )
        self.credit += max(1 - search_share, LEAST_EARNING, MOST_EARNING * self.earning_yield)
        self.searching = self.credit < 1
        self.credit -= not self.searching

    def _cost(self) -> float:
        """The share of earning's gain over the worst return that searching loses."""
        earnings, searches = self.earnings, self.searches
        if not earnings.count:
            return 0.0
        error = math.sqrt(earnings.variance / earnings.count + searches.variance / searches.count)
        loss = earnings.mean - searches.mean - COST_MARGIN * error
        return loss / (earnings.mean - self.worst) if loss > ROUNDING * (self.best - self.worst) else 0.0
