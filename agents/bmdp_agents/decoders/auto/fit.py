"""What every way of finding states gives: labels for the sample, and a model that labels other rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from bmdp_agents.decoders.auto.arrays import canonical
from bmdp_agents.decoders.auto.prediction import Predictions
from bmdp_agents.decoders.auto.space import Space
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.protocols import Array

MOST_STATES = 16_384
FIRM_OVERLAP = 0.002  # over a horizon of ten, a higher error loses more than a fiftieth of the return
FULL_OVERLAP = 0.01  # at which geometry vouches for nothing


class Model(Protocol):
    """A fitted decoder of observations [n, features] at levels [n]."""

    origin: str  # the name of its view
    joined: Array  # the state of each cluster
    adds_states: bool  # whether `watch` gives a state a label at its first observation

    @property
    def is_full(self) -> bool: ...

    def predict(self, observations: Array, levels: Array) -> Array: ...

    def predict_one(self, observation: Array, level: int) -> int: ...

    def recognises(self, observations: Array, levels: Array) -> Array: ...

    def watch(self, observations: Array, levels: Array) -> Array: ...

    def overlooks(self, observations: Array, levels: Array) -> bool:
        """Whether they vary in a column that was ignored because it never had."""


@dataclass(frozen=True, eq=False)
class Fit:
    """States for the rows of a sample.

    Attributes:
        clusters: [n] groups of rows that look alike, counted from 0.
        states: [n] as the observations alone give them, counted from 0.
        by_distance: whether geometry alone may start a cluster. If not, the dynamics vouch for each.
        overlap: the chance of taking a new row for another state's.
        scaled_overlap: from 0, if geometry alone keeps the clusters apart, to 1.
        space: the rows in units of their noise, for a fit that estimates it.
    """

    name: str
    steps: Steps
    clusters: Array
    states: Array
    build: Callable[[], Model]
    by_distance: bool = True
    overlap: float = 0.0
    scaled_overlap: float = 0.0
    space: Space | None = None

    @cached_property
    def model(self) -> Model:
        """Built only for a fit that is kept."""
        return self.build()

    @cached_property
    def predictions(self) -> Predictions | None:
        """None if the sample has no whole step. Fits with the same states share them."""
        if (key := canonical(self.states).tobytes()) not in self.steps.memo and len(self.steps.taken):
            self.steps.memo[key] = Predictions(self.steps, self.states)
        return self.steps.memo.get(key)

    @property
    def is_firm(self) -> bool:
        """Whether geometry alone keeps the states apart."""
        return self.by_distance and self.scaled_overlap <= FIRM_OVERLAP / FULL_OVERLAP
