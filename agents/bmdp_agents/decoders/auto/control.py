"""How much a labelling reveals about the effect of actions. It puts unlike decoders on one scale."""

from typing import NamedTuple

import numpy as np

from bmdp_agents.decoders.auto.arrays import combine
from bmdp_agents.protocols import NONE, Array, Experience

REWARD_BINS = 6
CONCENTRATION = 1.0  # of an action's outcomes around those of its cell; low, as actions are often decisive


class Influence(NamedTuple):
    """Compares steps that left one cell: do their outcomes agree more if they share a cause?"""

    agreement: float  # how often steps with one cause agree
    least: float  # bounds on the share of that agreement which is owed to the cause
    most: float


class Steps:
    """The transitions in some experience: from row `here` to row `there`, with the reward binned."""

    def __init__(self, experience: Experience) -> None:
        self.here = np.flatnonzero(experience.successors != NONE)
        self.there = experience.successors[self.here]
        self.levels = experience.levels[self.here]
        self.actions = experience.actions[self.here].astype(np.int64)
        rewards = experience.rewards[self.here]
        edges = np.unique(rewards)
        if len(edges) > REWARD_BINS:
            edges = np.quantile(rewards, np.arange(1, REWARD_BINS) / REWARD_BINS)
        self.rewards = np.searchsorted(edges, rewards)
        self.moves = combine(self.levels, self.actions)

    def control(self, labels: Array) -> float:
        """The log Bayes factor for "the next label and reward depend on the action", summed over cells.

        A distractor's labels gain nothing, and thin out the counts. Merged states blur each other's effects.
        """
        return _dependence(combine(self.levels, labels[self.here]), self.actions, self._outcomes(labels))

    def refinement(self, coarse: Array, fine: Array) -> float:
        """The log Bayes factor for "`fine` helps to predict the next `coarse` label and the reward"."""
        return _dependence(combine(self.moves, coarse[self.here]), fine[self.here], self._outcomes(coarse))

    def steering(self, labels: Array, beyond: Array | None = None) -> Influence:
        """How far actions pick the next label, beyond picking the next of the coarser labels `beyond`.

        Unlike a Bayes factor, this tells evidence that they do not from a lack of evidence.
        """
        cells = combine(self.levels, labels[self.here])
        if beyond is not None:
            cells = combine(cells, beyond[self.there])
        return _influence(cells, self.actions, labels[self.there])

    def distinction(self, coarse: Array, fine: Array) -> Influence:
        """How far `fine` picks the next `coarse` label and the reward, under one action.

        It pools all cells, so it speaks up while each is still too thin for `refinement`.
        """
        return _influence(combine(self.moves, coarse[self.here]), fine[self.here], self._outcomes(coarse))

    def unlikeness(self, labels: Array, n_labels: int) -> Array:
        """For each two labels, the mean squared difference between the chances of what an action leads to."""
        events = combine(self.moves, self._outcomes(labels))
        move_of = np.zeros(events.max() + 1, np.int64)
        move_of[events] = self.moves
        counts, totals = np.zeros((n_labels, len(move_of))), np.zeros((n_labels, self.moves.max() + 1))
        np.add.at(counts, (labels[self.here], events), 1)
        np.add.at(totals, (labels[self.here], self.moves), 1)
        tries = totals[:, move_of]
        chances, weights = counts / np.maximum(tries, 1), tries / (tries + 2)
        cross = (weights * chances**2) @ weights.T
        differences = cross + cross.T - 2 * (weights * chances) @ (weights * chances).T
        return (differences + 0.5) / ((totals / (totals + 2)) @ (totals / (totals + 2)).T + 1)

    def _outcomes(self, labels: Array) -> Array:
        return labels[self.there] * (REWARD_BINS + 1) + self.rewards


def _dependence(cells: Array, causes: Array, outcomes: Array) -> float:
    """The log Bayes factor for outcomes depending on causes, in some of the cells."""
    from scipy.special import gammaln

    outcomes, pairs = combine(cells, outcomes), combine(cells, causes)
    triples = combine(outcomes, causes)
    chances, of_pair, of_triple = _sizes(outcomes) / _sizes(cells), _sizes(pairs), _sizes(triples)
    prior = CONCENTRATION * chances
    # Each step carries its share of its group's Dirichlet-multinomial term.
    shares = (gammaln(prior + of_triple) - gammaln(prior)) / of_triple - np.log(chances)
    shares -= (gammaln(CONCENTRATION + of_pair) - gammaln(CONCENTRATION)) / of_pair
    # Even odds for each cell, so one where the cause plays no part costs at most log 2.
    return float((np.logaddexp(0, np.bincount(cells, shares)) - np.log(2)).sum())


def _influence(cells: Array, causes: Array, outcomes: Array) -> Influence:
    pairs = combine(cells, causes)
    of_cell, of_pair = _sizes(cells), _sizes(pairs)
    alike_in_cell, alike_in_pair = _sizes(combine(cells, outcomes)), _sizes(combine(pairs, outcomes))
    usable = (of_pair > 1) & (of_cell > of_pair)
    same = (alike_in_pair[usable] - 1) / (of_pair[usable] - 1)
    other = (alike_in_cell - alike_in_pair)[usable] / (of_cell - of_pair)[usable]
    if not same.any():
        return Influence(0.0, 0.0, 1.0)
    share = 1 - other.sum() / same.sum()
    doubt = 2 * np.sqrt(2 + (np.bincount(cells[usable], (1 - share) * same - other) ** 2).sum()) / same.sum()
    return Influence(float(same.mean()), float(share - doubt), float(share + doubt))


def _sizes(groups: Array) -> Array:
    return np.bincount(groups)[groups]
