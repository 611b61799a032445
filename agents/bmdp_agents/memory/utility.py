"""Would the answer to a question change what is best to do? McCallum's (1995) test of a utile distinction."""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.protocols import Array

PRIOR_TRIES = 0.5  # that an action is taken to have had, with an answer, at its value without one
OPTIMISTIC_TRIES = 2  # at the best action's value: a learner without the answer drops an action that needs it
MARGIN = 2.0  # standard errors off each loss, since the best of several estimates looks better than it is
TOLERANCE = 1e-3  # of the largest value; value iteration stops at smaller changes
MOST_SWEEPS = 1_000


@dataclass(frozen=True)
class Steps:
    """The steps of a `History`, as columns [n].

    Attributes:
        rows: Where each began. It led to the next row.
        discounts: Of what can be earned after it; 0 where the episode terminated.
    """

    rows: Array
    actions: Array
    rewards: Array
    discounts: Array

    def gain(self, cells: Array, answers: Array) -> float:
        """What all steps together lose by the best action for their cell, beside the best for their answer.

        Both arguments have an entry for each row. A *part* is a cell with an answer.
        """
        cells, answers = (np.unique(each, return_inverse=True)[1] for each in (cells, answers))
        _, firsts, parts = np.unique(answers * len(cells) + cells, return_index=True, return_inverse=True)
        prior, tries = self._action_values(cells)
        tried, best = tries > 0, np.broadcast_to(prior.max(1, keepdims=True), prior.shape)
        prior[tried] += (best[tried] - prior[tried]) * OPTIMISTIC_TRIES / (OPTIMISTIC_TRIES + tries[tried])
        values, tries = self._action_values(parts, prior[cells[firsts]])
        variances = self._variances(cells, parts, _best(values), tries)
        visited = tries.any(1)
        values, tries, cell = values[visited], tries[visited], cells[firsts][visited]
        visits, totals, index = tries.sum(1), np.zeros(prior.shape), np.arange(len(cell))
        np.add.at(totals, cell, values * visits[:, None])
        losses = values.max(1) - values[index, totals.argmax(1)[cell]]
        of_best = tries[index, values.argmax(1)]
        errors = np.sqrt(variances[cell] / np.maximum(of_best, 1)) * (of_best > 0)
        return float(visits @ np.maximum(losses - MARGIN * errors, 0))

    def _pairs(self, nodes: Array) -> tuple[Array, tuple[int, int]]:
        shape = int(nodes.max()) + 1, int(self.actions.max()) + 1
        return nodes[self.rows] * shape[1] + self.actions, shape

    def _action_values(self, nodes: Array, prior: Array | None = None) -> tuple[Array, Array]:
        """Optimal values [nodes, actions] in the counted model, −inf where unknown, and the tries."""
        pairs, shape = self._pairs(nodes)
        size = shape[0] * shape[1]
        tries = np.bincount(pairs, minlength=size)
        paid: Array = np.bincount(pairs, self.rewards, size)
        weights: Array
        if prior is None:
            weights, paid = np.maximum(tries, 1), np.where(tries > 0, paid, -np.inf)
        else:
            weights, paid = tries + PRIOR_TRIES, paid + PRIOR_TRIES * prior.ravel()
        moves, kinds = np.unique(pairs * shape[0] + nodes[self.rows + 1], return_inverse=True)
        (pairs, successors), counts = np.divmod(moves, shape[0]), np.bincount(kinds, self.discounts)
        values = np.zeros(shape[0])
        for _ in range(MOST_SWEEPS):
            table = ((paid + np.bincount(pairs, counts * values[successors], size)) / weights).reshape(shape)
            before, values = values, _best(table)
            if np.abs(values - before).max() <= TOLERANCE * np.abs(values).max():
                break
        return table, tries.reshape(shape)

    def _variances(self, cells: Array, parts: Array, values: Array, tries: Array) -> Array:
        """For each cell, that of a step's worth about the mean for its part and action."""
        pairs = self._pairs(parts)[0]
        worth, repeats = self.rewards + self.discounts * values[parts[self.rows + 1]], tries.ravel()[pairs]
        squares = (worth - np.bincount(pairs, worth)[pairs] / repeats) ** 2
        freedom = np.bincount(cells[self.rows], 1 - 1 / repeats)
        return np.bincount(cells[self.rows], squares) / np.maximum(freedom, 1)


def _best(table: Array) -> Array:
    values = table.max(1)
    values[values == -np.inf] = 0
    return values
