"""Would the answer to a question change what is best to do? McCallum's (1995) test of a utile distinction."""

import numpy as np

from bmdp_agents.protocols import Array

PRIOR_TRIES = 0.5  # that an action is taken to have had, with an answer, at its value without one
TOLERANCE = 1e-3  # of the largest value; value iteration stops at smaller changes
MOST_SWEEPS = 1_000


def gain(
    cells: Array, answers: Array, actions: Array, rewards: Array, goes_on: Array, discount: float
) -> float:
    """What all steps together lose by the best action for their cell, beside the best for their answer.

    Every argument but the last has an entry for each row of a `History`, and `goes_on` marks the rows whose
    next row can earn more. Rows with a negative action are not counted.
    """
    steps = np.flatnonzero(actions >= 0)
    cells = np.unique(cells, return_inverse=True)[1]
    answers = np.unique(answers, return_inverse=True)[1]
    _, firsts, parts = np.unique(answers * len(cells) + cells, return_index=True, return_inverse=True)
    arguments = steps, actions, rewards, goes_on, discount
    values = _action_values(parts, *arguments, prior=_action_values(cells, *arguments)[cells[firsts]])
    visits = np.bincount(parts[steps], minlength=len(values))
    totals = values[visits > 0] * visits[visits > 0, None]
    by_cell = np.zeros((cells.max() + 1, values.shape[1]))
    np.add.at(by_cell, cells[firsts][visits > 0], totals)
    return float(totals.max(1).sum() - by_cell.max(1).sum())


def _action_values(
    nodes: Array,
    steps: Array,
    actions: Array,
    rewards: Array,
    goes_on: Array,
    discount: float,
    prior: Array | None = None,
) -> Array:
    """Optimal values [nodes, actions] in the counted model; −inf for what is untried and has no prior."""
    n_nodes, n_actions = int(nodes.max()) + 1, int(actions.max()) + 1
    pairs, size = nodes[steps] * n_actions + actions[steps], n_nodes * n_actions
    tries, paid = np.bincount(pairs, minlength=size), np.bincount(pairs, rewards[steps], size)
    if prior is None:
        tries, paid = np.maximum(tries, 1), np.where(tries > 0, paid, -np.inf)
    else:
        tries, paid = tries + PRIOR_TRIES, paid + PRIOR_TRIES * prior.ravel()
    onward = goes_on[steps]
    moves, counts = np.unique(pairs[onward] * n_nodes + nodes[steps[onward] + 1], return_counts=True)
    pairs, successors = np.divmod(moves, n_nodes)
    values = np.zeros(n_nodes)
    for _ in range(MOST_SWEEPS):
        table = ((paid + discount * np.bincount(pairs, counts * values[successors], size)) / tries).reshape(
            n_nodes, n_actions
        )
        before, values = values, table.max(1)
        values[values == -np.inf] = 0
        if np.abs(values - before).max() <= TOLERANCE * np.abs(values).max():
            break
    return table
