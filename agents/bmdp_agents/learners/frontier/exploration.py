"""The plan that ignores rewards, and heads for the step most likely to show something new."""

import numpy as np

from bmdp_agents.learners.counts import END
from bmdp_agents.learners.model import Model
from bmdp_agents.protocols import Array

SEARCH_DISCOUNT = 0.97  # without a horizon, novelty counts for half at a distance of 23 steps
RETRY = 0.6  # the novelty of a second try that is in full doubt, beside that of a first
FULL_DOUBT = 0.03  # outcomes that vary this often are not trusted; a task has many steps that could mislead
MOST_REPEATS = 4  # so that the few pairs which are played all the time do not speak for all the others


def doubt(model: Model) -> Array:
    """How far each pair's outcomes so far may mislead, from 0 to 1, [actions, cells].

    It follows the rate at which repeated tries have differed, among the tries that led to the same states as
    this pair's. Chance and wrong decoding raise it. With neither, it falls like 1/steps.
    """
    seen, repeats = model.seen, model.tries - 1
    weights = model.chances * np.minimum(repeats, MOST_REPEATS)
    differing = weights * (model.tries - seen.counts) / np.maximum(repeats, 1)
    labels = seen.successors - END
    if model.spec.horizon:  # last steps all end alike, which says nothing: their own state stands in
        last = slice(seen.levels.searchsorted(model.n_levels - 1), None)
        labels[last], weights[last] = seen.states[last] - END, 0
    overall = differing.sum() / (weights.sum() + 1)
    rates = (np.bincount(labels, differing) + overall) / (np.bincount(labels, weights) + 1)
    return np.minimum((model.total(model.chances * rates[labels]) + 1 / seen.counts.sum()) / FULL_DOUBT, 1)


def plan_search(model: Model, unpooled: Model | None = None) -> tuple[Array, float]:
    """Score actions by the most novel step that they lead to. A sum would favour long, well-known paths.

    Args:
        model: What to plan on.
        unpooled: Where `model` shares counts between levels, the same data without sharing. A pair seen at
            L levels then keeps 1/L² of its novelty at each other level, which might yet differ.

    Returns:
        Scores [actions, cells], and the novelty that an episode can expect to reach, from 0 to 1.
    """
    doubts = doubt(model)
    visits = model.visits
    novelties = _novelty(model, visits, doubts)
    if unpooled is not None:
        order, visits = model.keys.argsort(), np.zeros_like(model.visits)
        visits[:, order[model.keys.searchsorted(unpooled.keys, sorter=order)]] = unpooled.visits
        spread = np.array([np.bincount(model.states, tried) for tried in visits > 0])[:, model.states]
        own = _novelty(model, visits, doubts) / np.maximum(spread, 1) ** 2
        only_own = (model.levels == model.n_levels - 1) & model.tried  # the last level shares no counts
        novelties = np.where(only_own, own, np.maximum(novelties, own))
    # Squared chances keep the search from chasing flukes, such as wrongly decoded steps.
    chances = model.chances**2
    chances *= (1 if model.spec.horizon else SEARCH_DISCOUNT) / model.total(chances).take(model.pairs)
    at_hand, targets = novelties.max(0), model.targets

    def backup(cells: slice, rows: slice, values: Array) -> Array:
        onward = model.total_at(rows, chances[rows] * values[targets[rows]], cells)
        return np.maximum(np.maximum.reduce(onward), at_hand[cells])

    values = model.solve(backup, np.concatenate([at_hand, np.zeros(model.n_levels)]))
    scores = np.maximum(model.total(chances * values[targets]), novelties)
    first = model.layers[0][0]
    return scores, float(np.average(values[first], weights=visits[:, first].sum(0)))


def _novelty(model: Model, visits: Array, doubts: Array) -> Array:
    """In (0, 1]. It falls with visits to the action, to its state, and to all states of the next level."""
    cell_visits = visits.sum(0)
    explored = np.bincount(model.levels, cell_visits / (1 + cell_visits), model.n_levels)
    unexplored = 1 - explored / np.count_nonzero(np.bincount(model.states))
    ahead = unexplored.take(model.levels + 1, mode="clip")
    of_action = np.where(visits > 0, RETRY * ahead * doubts / np.maximum(visits, 1), np.sqrt(ahead))
    return of_action / np.sqrt(1 + cell_visits)
