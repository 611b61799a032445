"""A reward for reaching states that are still rare."""

import math

from bmdp_agents.arguments import finite_number
from bmdp_agents.schema import saved

COUNTS = ("run", "episode", "both")
# The mean bonus is of about the last tenth of the steps. One over a fixed window would lag behind the quickly
# falling bonus of the first episodes, make every step cost, and so teach the agent to give up.
RECENCY = 10


@saved("count-bonus", "weight counts centred mean n_paid")
class CountBonus:
    """Pays `weight` / √n for the nth arrival in a state, as in MBIE-EB (Strehl and Littman 2008).

    Where the agent can end an episode, a bonus that is always positive would pay it not to. A `centred` bonus
    has its recent mean taken off, so that one more ordinary step is worth nothing.

    Args:
        weight: The bonus for a first arrival.
        counts: n counts arrivals in the "run" or in the "episode", or is the product of "both".
        centred: Whether to start so.

    Raises:
        ValueError: If the weight is negative, or `counts` is none of the three.
    """

    def __init__(self, weight: float, counts: str = "run", centred: bool = False) -> None:
        if not isinstance(counts, str) or counts not in COUNTS:
            raise ValueError(f"bonus_counts must be one of {COUNTS}, not {counts!r}")
        self.weight, self.counts, self.centred = finite_number("bonus", weight, least=0), counts, centred
        self.mean, self.n_paid = 0.0, 0

    def pay(self, in_run: int, in_episode: int) -> float:
        """The bonus for an arrival, given the state's two counts with this arrival."""
        n = (1 if self.counts == "episode" else in_run) * (1 if self.counts == "run" else in_episode)
        bonus = self.weight / math.sqrt(n)
        self.n_paid += 1
        self.mean += (bonus - self.mean) * RECENCY / (self.n_paid + RECENCY - 1)
        return bonus - self.mean if self.centred else bonus
