"""The plan that ignores rewards, and heads for the step most likely to show something new."""

import numpy as np

from bmdp_agents.learners.model import Model
from bmdp_agents.protocols import Array

DISCOUNT = 0.93  # without a horizon, novelty counts for half at a distance of 10 steps
RETRY = 0.6  # the novelty of a second try under full uncertainty, beside that of a first
STATE_DECAY = 0.25  # novelty falls with this power of a state's visits; more would favour unlikely states
ON_THE_WAY = 0.05  # of a step's own novelty is added to its score, so that one path takes in many new steps
FLUKE_POWER = 2  # chances are raised to this, so as not to chase flukes such as wrongly decoded steps


def plan_exploration(model: Model, unpooled: Model | None = None) -> tuple[Array, float]:
    """Score actions by the most novel step that they lead to. A sum would favour long, well-known paths.

    Args:
        model: What to plan on.
        unpooled: Where `model` shares counts between levels, the same data without sharing. A pair seen at
            L levels then keeps 1/L² of its novelty at each other level, which might yet differ.

    Returns:
        Scores [actions, cells], and the novelty that an episode can expect to reach, from 0 to 1.
    """
    visits = model.visits
    novelties = _novelty(model, visits)
    if unpooled is not None:
        visits = np.zeros_like(visits)
        visits[:, model.find(unpooled.keys)[0]] = unpooled.visits
        n_levels = np.array([np.bincount(model.states, tried) for tried in visits > 0])[:, model.states]
        own = _novelty(model, visits) / np.maximum(n_levels, 1) ** 2
        only_own = (model.levels == model.n_levels - 1) & model.tried  # the last level shares no counts
        novelties = np.where(only_own, own, np.maximum(novelties, own))
    novelties *= model.allowed
    chances = model.chances**FLUKE_POWER
    chances *= (1 if model.spec.horizon else DISCOUNT) / model.total(chances).take(model.pairs)
    chances *= model.allowed.take(model.pairs)
    at_hand, targets = novelties.max(0), model.targets

    def backup(cells: slice, rows: slice, values: Array) -> Array:
        onward = model.total_at(rows, chances[rows] * values[targets[rows]], cells)
        return np.maximum(np.maximum.reduce(onward), at_hand[cells])

    values = model.solve(backup, np.concatenate([at_hand, np.zeros(model.n_levels)]))
    scores = np.maximum(model.total(chances * values[targets]), novelties) + ON_THE_WAY * novelties
    first = model.layers[0][0]
    starts = visits[:, first].sum(0)
    return scores, float(values[first] @ starts / max(starts.sum(), 1))


def _novelty(model: Model, visits: Array) -> Array:
    """In (0, 1]. It falls with visits to the action, to its state, and to all states of the next level."""
    cell_visits = visits.sum(0)
    ahead = _unexplored_ahead(model, cell_visits)
    retries = RETRY * model.uncertainty * ahead / np.maximum(visits, 1)
    return np.where(visits > 0, retries, np.sqrt(ahead)) / (1 + cell_visits) ** STATE_DECAY


def _unexplored_ahead(model: Model, cell_visits: Array) -> Array:
    """For each cell, about the share of the known states that the next level has not shown."""
    explored = np.bincount(model.levels, cell_visits / (1 + cell_visits), model.n_levels)
    return 1 - explored.take(model.levels + 1, mode="clip") / np.count_nonzero(np.bincount(model.states))
