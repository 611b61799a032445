"""Shares rollouts between exploration and exploitation."""

import math
from dataclasses import dataclass, field

from bmdp_agents.protocols import Episode, TabularSpec
from bmdp_agents.schema import saved

EXPLORATION = 2.0  # times novelty² / cost is the share of the rollouts that explore
LEAST_EXPLOITATION = 0.03  # the share that exploit however much is new, so that the cost gets measured
PRIOR_ROLLOUTS = 8  # exploring is taken to cost at least (8 / (8 + n))² after n rollouts that exploit
ROUNDING = 1e-5  # of the range of returns: a smaller loss may be rounding error in shifted rewards


@saved("recent-mean")
@dataclass
class RecentMean:
    """A mean in which the k-th value has weight k, so that early ones fade."""

    count: int = 0
    mean: float = 0.0

    def add(self, value: float) -> None:
        """Note one more value."""
        self.count += 1
        self.mean += 2 / (self.count + 1) * (value - self.mean)


@saved("exploration-schedule")
@dataclass
class Schedule:
    """Explores more, the more is new and the less it costs. No scale of reward is assumed.

    A *rollout* is the steps that one plan is given: an episode or, without a horizon, the steps until the
    task ends or 1/(1 − discount) have passed.
    """

    exploring: bool = True
    credit: float = 0.0  # a rollout exploits whenever this has reached 1
    best: float = -math.inf  # of the rollouts' returns
    worst: float = math.inf
    explored: RecentMean = field(default_factory=RecentMean)
    exploited: RecentMean = field(default_factory=RecentMean)
    steps: int = 0  # of the running rollout, with their rewards
    total: float = 0.0

    def record(self, episode: Episode, spec: TabularSpec) -> bool:
        """Add an episode or a segment to the running rollout. Returns whether that is over."""
        total = self.total + sum(episode.rewards.tolist())
        steps = self.steps + len(episode.actions)
        if not (spec.horizon or episode.terminated or steps * (1 - spec.discount) >= 1):
            self.steps, self.total = steps, total
            return False
        self.steps, self.total = 0, 0.0
        (self.explored if self.exploring else self.exploited).add(total)
        if not self.worst <= total <= self.best:
            self.worst, self.best = min(self.worst, total), max(self.best, total)
        return True

    def advance(self, novelty: float) -> None:
        """Decide whether the next rollout explores, given the `novelty` that it could reach."""
        share = EXPLORATION * novelty**2 / self.cost() if self.best > self.worst else 1.0
        self.credit += max(1 - share, LEAST_EXPLOITATION)
        self.exploring = self.credit < 1
        self.credit -= not self.exploring

    def cost(self) -> float:
        """The share of exploitation's gain over the worst return that exploration loses."""
        exploited = self.exploited
        least = (PRIOR_ROLLOUTS / (PRIOR_ROLLOUTS + exploited.count)) ** 2
        loss = exploited.mean - self.explored.mean
        if not exploited.count or loss <= ROUNDING * (self.best - self.worst):
            return least
        return max(loss / max(exploited.mean - self.worst, loss), least)
