"""Stops exploring while a policy is seen to reach the best possible return."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from bmdp_agents.learners.frontier.greedy import Policy
from bmdp_agents.protocols import Episode
from bmdp_agents.schema import saved

# Gives the greedy policy, unless the model expects it to return less than the argument.
Nominate = Callable[[float], Policy | None]

PROMISE = 0.1  # of the range of returns: a policy expected to fall further short is not tried
SHORT_PAUSE = 1.02  # nor is the model asked again until the data have grown by this factor
LENIENCE = 3.0  # standard errors by which a policy's mean return may fall short; it is tested many times
PAUSE = 1.1  # after a failed trial, the next waits until the data have grown by this factor
TOLERANCE = 1e-6  # of the range of returns: sums of single-precision rewards are no more exact
ROUNDING = 1e-14  # of the size of returns


@saved("policy-trial")
@dataclass
class Trial:
    """An episode that reaches `max_return` puts the greedy policy on trial, to play until it falls short.

    Attributes:
        max_return: The best possible return, undiscounted.
        policy: The policy on trial, or None while exploring.
    """

    max_return: float
    policy: Policy | None = None
    episodes: int = 0  # of this trial, with the sums of their shortfalls and of the squares
    shortfalls: float = 0.0
    squares: float = 0.0
    largest_shortfall: float = 0.0
    steps: int = 0
    paused_until: float = 0.0
    running_return: float | None = None  # of a stationary episode that has not ended

    def record(self, episode: Episode, whole: bool, nominate: Nominate) -> None:
        """Note a `whole` episode, or else a segment of one."""
        if self.running_return is not None and not episode.start:  # a time limit has cut the last episode
            self._judge(nominate)
        self.steps += len(episode.actions)
        self.running_return = math.fsum([self.running_return or 0.0, *episode.rewards.tolist()])
        if whole or episode.terminated:
            self._judge(nominate)

    def _judge(self, nominate: Nominate) -> None:
        shortfall, self.running_return = self.max_return - (self.running_return or 0.0), None
        self.largest_shortfall = max(self.largest_shortfall, shortfall)
        tolerance = TOLERANCE * (self.largest_shortfall or abs(shortfall)) + ROUNDING * abs(self.max_return)
        if self.policy is None:
            if shortfall <= tolerance and self.steps >= self.paused_until:
                self.policy = nominate(self.max_return - PROMISE * self.largest_shortfall - tolerance)
                self.episodes, self.shortfalls, self.squares = 0, 0.0, 0.0
                self.paused_until = SHORT_PAUSE * self.steps
            return
        self.episodes += 1
        self.shortfalls += shortfall
        self.squares += shortfall**2
        mean = self.shortfalls / self.episodes
        error = math.sqrt(max(self.squares / self.episodes - mean**2, 0) / self.episodes)
        if mean > LENIENCE * error + tolerance:
            self.policy, self.paused_until = None, PAUSE * self.steps
