"""Three plans on the empirical model: to find what is new, to earn optimistically, and the best guess."""

from collections.abc import Callable

import numpy as np

from bmdp_agents.learners.counts import Counts
from bmdp_agents.protocols import Array

Backup = Callable[[int, Array], tuple[Array, Array]]  # (level, successor values) -> scores [S, A], values [S]

SEARCH_DISCOUNT = 0.97  # without a horizon, novelty counts for half at a distance of 23 steps
TOLERANCE = 1e-4  # value iteration stops at changes this small, relative to the values' spread
MAX_SWEEPS = 2_000
CAUTION = 1.0  # standard errors taken off an action's value before it is recommended
HOPE = 2.0  # standard errors added to it while learning
RETRY = 0.6  # the novelty of a second try, beside that of a first
TIE = 1e-9  # the relative size of a tie-break: above rounding error, below any real difference


class Model:
    """A snapshot of `Counts` in the form that backups need."""

    def __init__(self, counts: Counts, discount: float) -> None:
        counts.flush()
        self.counts, self.discount = counts, discount
        self.visits = counts.visits
        self.n_levels, self.n_states, self.n_actions = self.visits.shape
        self.tried = self.visits > 0
        self.rewards = counts.reward_sums / np.maximum(self.visits, 1)
        pairs, self._successors = np.divmod(counts.edges, self.n_states + 1)
        self._chances = counts.edge_counts / self.visits.reshape(-1)[pairs]
        self._width = self.n_states * self.n_actions
        self._bounds = np.searchsorted(pairs, np.arange(self.n_levels + 1) * self._width).tolist()
        self._pairs = pairs % self._width

    def expect(self, level: int, values: Array) -> Array:
        """The mean [S, A] of `values` [1 + S] over each pair's successors; 0 for untried pairs."""
        start, stop = self._bounds[level], self._bounds[level + 1]
        weighted = values[self._successors[start:stop]] * self._chances[start:stop]
        means = np.bincount(self._pairs[start:stop], weighted, self._width)
        return means.reshape(self.n_states, self.n_actions)

    def novelty(self) -> Array:
        """In (0, 1]. It falls with visits to the state too, so a new state outranks an untried action."""
        of_action = np.where(self.tried, RETRY / np.maximum(self.visits, 1), 1)
        return of_action / np.sqrt(1 + self.visits.sum(2, keepdims=True))

    def standard_errors(self, level: int, values: Array, onward: Array) -> Array:
        """Of each pair's mean outcome [S, A], with variances pooled over the state and then the level."""
        visits = self.visits[level]
        squares = self.counts.reward_squares[level] + visits * (
            self.expect(level, values**2) - onward**2 - self.rewards[level] ** 2
        )
        squares, freedom = np.maximum(squares.sum(1), 0), (visits - self.tried[level]).sum(1)
        pooled = (squares + squares.sum() / max(freedom.sum(), 1)) / (freedom + 1)
        return np.sqrt(pooled[:, None] / np.maximum(visits, 1))

    def solve(self, backup: Backup, start: Array | None = None) -> tuple[Array, Array]:
        """Scores [levels, S, A] and first values [S], by backward induction or value iteration."""
        scores = np.empty(self.visits.shape)
        values = np.zeros(1 + self.n_states)
        if self.counts.horizon:
            for level in reversed(range(self.n_levels)):
                scores[level], values[1:] = backup(level, values)
            return scores, values[1:]
        if start is not None:
            values[1 : 1 + len(start)] = start
        for _ in range(MAX_SWEEPS):
            scores[0], updated = backup(0, values)
            change = np.abs(updated - values[1:]).max()
            values[1:] = updated
            if change <= TOLERANCE * np.ptp(values):
                break
        return scores, values[1:]


def _best(scores: Array) -> Array:
    """The largest of each row; quicker than `max(1)` for many short rows."""
    return np.maximum.reduce(scores, 1) if len(scores) < 16 else np.maximum.reduce(scores.T.copy(), 0)


def plan_search(model: Model) -> tuple[Array, Array]:
    """Ignores rewards. A path is worth its most novel step: a sum would favour long, well-known paths."""
    novelty = model.novelty()

    def backup(level: int, values: Array) -> tuple[Array, Array]:
        onward = model.expect(level, values if model.counts.horizon else SEARCH_DISCOUNT * values)
        scores = np.maximum(onward, novelty[level])
        return scores, _best(scores)

    return model.solve(backup)


def plan_optimistic(model: Model, start: Array | None) -> tuple[Array, Array]:
    """Moves each value towards the best one at its level by its novelty, so no reward scale is assumed."""
    novelty = model.novelty()
    known = np.where(model.tried, model.rewards, -np.inf)

    def backup(level: int, values: Array) -> tuple[Array, Array]:
        onward = model.expect(level, model.discount * values)
        plain = known[level] + onward
        tried = model.tried[level]
        seen = plain[tried]
        if not len(seen):
            return np.zeros_like(plain), np.zeros(len(plain))
        plain = np.where(tried, plain, np.maximum(_best(plain), seen.min())[:, None])
        scores = plain + novelty[level] * (seen.max() - plain)
        best = _best(scores)
        if model.counts.horizon:
            # Bad luck in a few tries must not bury an action. Summed along paths, this would swamp values.
            scores += HOPE * model.standard_errors(level, values, onward)
        return scores, best

    return model.solve(backup, start)


def plan_greedy(model: Model) -> Array:
    """The action [levels, 1 + S] believed best; column 0 is for a state that was never seen."""
    counts, states = model.counts, np.arange(model.n_states)
    known = np.where(model.tried, model.rewards, -np.inf)

    def backup(level: int, values: Array) -> tuple[Array, Array]:
        onward = model.expect(level, model.discount * values)
        plain = scores = known[level] + onward
        if counts.horizon:
            # One lucky or wrongly decoded step must not outrank an action that was tried many times.
            scores = plain - CAUTION * model.standard_errors(level, values, onward)
        chosen = plain[states, scores.argmax(1)]
        visited = chosen > -np.inf
        return scores, np.where(visited, chosen, chosen[visited].min() if visited.any() else 0)

    scores, _ = model.solve(backup)
    # A state with no preference may be a wrongly decoded one, so it follows the rest of its level.
    worst = np.where(model.tried, scores, np.inf).min(2, keepdims=True)
    advantages = np.subtract(scores, worst, out=np.zeros_like(scores), where=model.tried)
    advice = (advantages * model.visits).sum(1, keepdims=True)
    advice /= np.maximum(advice.max(2, keepdims=True), np.finfo(float).tiny)
    scale = np.abs(scores[model.tried]).max(initial=0) or 1.0
    indifferent = advantages.max(2, keepdims=True) <= TIE * scale
    indifferent &= model.tried.all(2, keepdims=True) | ~model.tried.any(2, keepdims=True)
    scores = np.where(indifferent, 0, scores)
    return np.concatenate([advice, scores + TIE * scale * advice], 1).argmax(2)
