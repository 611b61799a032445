"""Posterior sampling: draw a model from the posterior, and play its best policy."""

import math

import numpy as np

from bmdp_agents.learners.episodes import first_ceiling, raised_ceiling, steps
from bmdp_agents.protocols import NONE, Array, Episode, TabularSpec
from bmdp_agents.schema import saved

OUTCOMES_PER_STEP = 100  # a model of n outcomes is drawn at most every n/100 steps, so time stays linear
TOLERANCE = 1e-4  # value iteration stops once no value moves by this share of the largest
MAX_SWEEPS = 1_000  # bounds value iteration on stationary tasks whose discount is near 1


@saved("psrl", "spec rng prior_weight ceiling nodes outcomes steps_since_draw drawn_q greedy_q")
class PSRL:
    """Posterior sampling with a sparse prior, so that its cost follows the data and not the table's size.

    The outcomes of a state and action have a Dirichlet posterior over the successors seen, plus one unseen
    outcome that counts as `prior_weight` visits and whose return is uniform from 0 to the largest return.
    The mean reward of each outcome is drawn from a normal distribution with its standard error.
    A model is drawn for each episode or, on a stationary task, every 1/(1 − discount) steps.
    `greedy` plans on the observed frequencies alone. The method is that of Osband, Russo and Van Roy (2013).

    Args:
        spec: The task's size.
        rng: Draws the models.
        prior_weight: The visits that the unseen outcome counts as.

    Raises:
        ValueError: If a number is out of range.
    """

    grows = True

    def __init__(self, spec: TabularSpec, rng: np.random.Generator, *, prior_weight: float = 1.0) -> None:
        if not 0 < prior_weight < math.inf:
            raise ValueError(f"prior_weight must be finite and above 0, not {prior_weight!r}")
        self.spec = spec
        self.rng = rng
        self.prior_weight = float(prior_weight)
        self.ceiling = first_ceiling(spec)
        self.nodes: dict[tuple[int, int], int] = {}  # (level, state) -> row of a Q table
        # (node * n_actions + action, next node or NONE) -> [visits, sum of rewards, sum of their squares]
        self.outcomes: dict[tuple[int, int], list[float]] = {}
        self.steps_since_draw = 0
        self.drawn_q = np.zeros((0, spec.n_actions))
        self.greedy_q: Array | None = None  # planned when first asked for

    def act(self, level: int, state: int) -> int:
        """The best action in the model that was drawn last."""
        if self.steps_since_draw >= max(self._commitment(), len(self.outcomes) / OUTCOMES_PER_STEP):
            self.drawn_q, self.steps_since_draw = self._plan_on_draw(), 0
        node = self.nodes.get((level, state))
        if node is None or node >= len(self.drawn_q):
            return int(self.rng.integers(self.spec.n_actions))
        return int(self.drawn_q[node].argmax())

    def greedy(self, level: int, state: int) -> int:
        """The action believed best."""
        node = self.nodes.get((level, state))
        if node is None:
            return 0
        if self.greedy_q is None:
            self.greedy_q = self._plan_on_frequencies()
        return int(self.greedy_q[node].argmax())

    def update(self, episode: Episode) -> None:
        """Count the episode's steps."""
        self.ceiling = raised_ceiling(self.ceiling, episode, self.spec)
        self.steps_since_draw += len(episode.actions)
        self.greedy_q = None
        for level, state, action, reward, successor in steps(episode, self.spec):
            pair = self._node((level, state)) * self.spec.n_actions + action
            outcome = pair, NONE if successor is None else self._node(successor)
            visits, total, squares = self.outcomes.get(outcome, (0.0, 0.0, 0.0))
            self.outcomes[outcome] = [visits + 1, total + reward, squares + reward**2]

    def _node(self, place: tuple[int, int]) -> int:
        return self.nodes.setdefault(place, len(self.nodes))

    def _commitment(self) -> float:
        """The fewest steps for which a drawn model is followed."""
        return 1 if self.spec.horizon else 1 / max(1 - self.spec.discount, 1 / MAX_SWEEPS)

    def _columns(self) -> tuple[Array, ...]:
        """Per outcome: its pair, its successor, its visits, and the mean and variance of its reward."""
        pairs, successors = np.array(list(self.outcomes)).T
        visits, totals, squares = np.array(list(self.outcomes.values())).T
        means = totals / visits
        return pairs, successors, visits, means, np.maximum(squares / visits - means**2, 0)

    def _plan_on_draw(self) -> Array:
        pairs, successors, visits, means, variances = self._columns()
        n_pairs = len(self.nodes) * self.spec.n_actions
        weights = self.rng.gamma(visits)  # normalised gamma variables are a Dirichlet draw
        unseen = self.rng.gamma(self.prior_weight, size=n_pairs) + np.finfo(float).tiny
        chances = weights / (unseen + np.bincount(pairs, weights, n_pairs))[pairs]
        rewards = self.rng.normal(means, np.sqrt(variances / visits))
        unseen_returns = self.ceiling * self.rng.random(n_pairs)
        unseen_payoffs = (1 - np.bincount(pairs, chances, n_pairs)) * unseen_returns
        return self._plan(pairs, successors, chances, rewards, unseen_payoffs)

    def _plan_on_frequencies(self) -> Array:
        pairs, successors, visits, means, _ = self._columns()
        tries = np.bincount(pairs, visits, len(self.nodes) * self.spec.n_actions)
        by_node = tries.reshape(len(self.nodes), -1)
        shunned = (by_node == 0) & by_node.any(axis=1, keepdims=True)  # prefer any action that was tried
        penalties = np.where(shunned, -np.inf, 0).ravel()
        return self._plan(pairs, successors, visits / tries[pairs], means, penalties)

    def _plan(self, pairs: Array, successors: Array, chances: Array, rewards: Array, extra: Array) -> Array:
        """Q [nodes, actions] by value iteration over the outcomes, with `extra` [pairs] added to rewards."""
        immediate = extra + np.bincount(pairs, chances * rewards, len(extra))
        discounted = self.spec.discount * chances
        values = np.zeros(len(self.nodes) + 1)  # the last entry, which NONE indexes, stays 0
        for _ in range(self.spec.horizon or MAX_SWEEPS):
            q = immediate + np.bincount(pairs, discounted * values[successors], len(extra))
            q = q.reshape(len(self.nodes), -1)
            before, values = values, np.append(q.max(axis=1), 0)
            if self.spec.horizon is None and abs(values - before).max() <= TOLERANCE * abs(values).max():
                break
        return q
