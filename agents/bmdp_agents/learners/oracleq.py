"""OracleQ: optimistic Q-learning, as in the experiments of Feng et al. 2020."""

import math

import numpy as np

from bmdp_agents.learners.episodes import (
    any_best,
    first_ceiling,
    raised_ceiling,
    require_fraction,
    steps,
    table_shape,
)
from bmdp_agents.protocols import Episode, TabularSpec
from bmdp_agents.schema import saved


@saved("oracleq", "spec rng learning_rate confidence ceiling q visits")
class OracleQ:
    """Q starts at the largest return R. After each episode, for each step in order,

        Q ← min(R, (1 − α)·Q + α·(r + γ·V′ + c·√(H/n)))

    where n counts the visits of the state and action, as in the experiments of Feng et al. (2020). The
    defaults are those of the authors' code. H is 1 on a stationary task. R is `spec.max_return`; where that
    is unknown it is 1, and rises to any larger return that is seen.

    Args:
        spec: The task's size.
        rng: Breaks ties.
        learning_rate: α.
        confidence: c.

    Raises:
        ValueError: If a number is out of range.
    """

    def __init__(
        self,
        spec: TabularSpec,
        rng: np.random.Generator,
        *,
        learning_rate: float = 0.03,
        confidence: float = 0.03,
    ) -> None:
        if not 0 <= confidence < math.inf:
            raise ValueError(f"confidence must be finite and at least 0, not {confidence!r}")
        self.spec = spec
        self.rng = rng
        self.learning_rate = require_fraction("learning_rate", learning_rate)
        self.confidence = float(confidence)
        self.ceiling = first_ceiling(spec)
        self.q = np.full(table_shape(spec), self.ceiling)
        self.visits = np.zeros(table_shape(spec), dtype=np.int64)

    def act(self, level: int, state: int) -> int:
        """An action of the highest Q, with ties broken at random."""
        return any_best(self.q[level, state], self.rng)

    def greedy(self, level: int, state: int) -> int:
        """The action believed best."""
        return int(self.q[level, state].argmax())

    def update(self, episode: Episode) -> None:
        """Update Q for each step in order."""
        ceiling = raised_ceiling(self.ceiling, episode, self.spec)
        if ceiling > self.ceiling:
            self.q += ceiling - self.ceiling  # what has not been tried must stay at the top
            self.ceiling = ceiling
        for level, state, action, reward, successor in steps(episode, self.spec):
            pair = level, state, action
            self.visits[pair] = visits = self.visits.item(pair) + 1
            future = 0.0 if successor is None else max(self.q[successor].tolist())
            bonus = self.confidence * math.sqrt(len(self.q) / visits)
            target = reward + self.spec.discount * future + bonus
            value = self.q.item(pair)
            self.q[pair] = min(ceiling, value + self.learning_rate * (target - value))
