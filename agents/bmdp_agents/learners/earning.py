"""The optimistic plan that earns rewards while learning. It expects rewards whose range is 1."""

import numpy as np

from bmdp_agents.learners.model import Model
from bmdp_agents.learners.search import doubt
from bmdp_agents.protocols import Array

IMAGINED_TRIES = 0.5  # that led to the level's best outcome, for each unit of a pair's neglect
NEARBY = 0.7  # where levels are shared, this much of a tried pair's hope is for its own cell's best outcome
REWARD_HOPE = 1.5  # standard errors added to rewards, so that noise cannot hide one at the end of a path
HOPE = 0.3  # standard errors added when choosing an action; summed along paths, they would swamp the values
POOLED_TRIES = 0.5  # the weight of the state's variance in an action's own
NEGLIGIBLE = 1e-6  # a difference in value that is above rounding error, and of no practical account


def plan_earning(model: Model, values: Array, shared: bool) -> tuple[Array, Array]:
    """Plan as if each pair in doubt had also led a few times to the best outcome of its level.

    How often follows its *neglect*, log(1 + m/n) after n tries, where m is the average of the level's pairs
    or, if larger, of the cell's. As in MOSS (Audibert and Bubeck 2009), that is small on well-trodden paths
    and grows slowly everywhere else.

    Args:
        model: What to plan on.
        values: `model.blank_values`, or a better start for value iteration. They are overwritten.
        shared: Whether each level holds the whole task. Its best outcome is then a leap to the goal.

    Returns:
        Scores [actions, cells], and the values.
    """
    usual = model.level_total(model.cell_visits) / np.maximum(model.level_total(model.tried.sum(0)), 1)
    usual = np.maximum(usual, model.cell_visits / model.spec.n_actions)
    neglect = np.log1p((1 + usual) / np.maximum(model.visits, 1))
    imagined = IMAGINED_TRIES * neglect * doubt(model)
    weights = imagined / (imagined + model.visits)
    chances = model.chances * (1 - weights.take(model.pairs))
    rewards, discount, targets = model.seen.rewards, model.spec.discount, model.targets
    if model.seen.variances.any():
        rewards = rewards + REWARD_HOPE * _standard_errors(model, np.zeros(len(rewards))).take(model.pairs)
    near = shared * NEARBY * weights * model.tried
    far, scores = weights - near, np.zeros(weights.shape)

    def backup(cells: slice, rows: slice, values: Array) -> Array:
        outcomes = rewards[rows] + discount * values[targets[rows]]
        hoped = np.maximum.reduce(outcomes) * far[:, cells]
        if shared:
            hoped += np.maximum.reduceat(outcomes, model.first_rows[cells]) * near[:, cells]
        scores[:, cells] = q = model.total_at(rows, chances[rows] * outcomes, cells) + hoped
        return np.maximum.reduce(q)

    model.solve(backup, values)
    scores += HOPE * np.sqrt(neglect) * _standard_errors(model, model.outcomes(slice(None), values))
    return scores + NEGLIGIBLE * weights, values


def _standard_errors(model: Model, outcomes: Array) -> Array:
    """Of each pair's mean [actions, cells] of `outcomes` [transitions] plus the noise in its rewards.

    A pair's variance is shrunk towards its cell's, and that towards its level's.
    """
    deviations = outcomes - model.total(model.chances * outcomes).take(model.pairs)
    variances = deviations**2 + model.seen.variances
    squares = model.total(model.seen.counts * variances * (variances > NEGLIGIBLE**2))
    freedom = model.visits - model.tried
    cell_squares, cell_freedom = squares.sum(0), freedom.sum(0)
    of_level = model.level_total(cell_squares) / np.maximum(model.level_total(cell_freedom), 1)
    of_cell = (cell_squares + of_level) / (cell_freedom + 1)
    of_pair = (squares + POOLED_TRIES * of_cell) / (freedom + POOLED_TRIES)
    return np.sqrt(of_pair / np.maximum(model.visits, 1))
