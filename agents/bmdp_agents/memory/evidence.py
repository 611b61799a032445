"""Does the answer to a question tell what follows? A Bayes factor, which is valid on few steps."""

import numpy as np
from scipy.special import gammaln

from bmdp_agents.protocols import Array

CONCENTRATION = 0.5  # of the Dirichlet prior on an answer's outcomes, about those of all answers
SHARES = 0.25 ** np.arange(6)  # of the trials in which a question may matter; each is as likely as the next
ANSWER_BITS = 18  # answers are hashed to this size; a clash only hides a little evidence


def log_bayes_factors(trials: Array, outcomes: Array, answers: Array) -> Array:
    """For each answer having outcomes of its own, against all sharing them, as [questions, trials].

    Args:
        trials: [n], which kind of step each is, counted from 0: a level, a state and an action.
        outcomes: [n], what followed, counted from 0. Two trials never share a number.
        answers: [questions, n].
    """
    n_trials, n_outcomes = int(trials.max()) + 1, int(outcomes.max()) + 1
    shares = np.zeros(n_outcomes)
    shares[outcomes] = np.bincount(outcomes)[outcomes] / np.bincount(trials)[trials]
    tests = np.arange(len(answers))[:, None] * n_trials + trials
    groups = tests << ANSWER_BITS | answers % (2**ANSWER_BITS - 5)
    keys, counts = np.unique(groups * n_outcomes + outcomes, return_counts=True)
    groups, seen = np.divmod(keys, n_outcomes)
    prior = CONCENTRATION * shares[seen]
    terms = gammaln(prior + counts) - gammaln(prior) - counts * np.log(shares[seen])
    firsts = np.flatnonzero(np.append(True, groups[1:] != groups[:-1]))
    terms[firsts] += gammaln(CONCENTRATION) - gammaln(CONCENTRATION + np.add.reduceat(counts, firsts))
    return np.bincount(groups >> ANSWER_BITS, terms, len(answers) * n_trials).reshape(len(answers), n_trials)


def combined(factors: Array) -> Array:
    """The log Bayes factor [questions] for mattering in some of the trials, however few."""
    top = np.maximum(factors, 0)
    shares = SHARES[:, None, None]
    mixed = np.log(shares * np.exp(factors - top) + (1 - shares) * np.exp(-top) + 1e-300) + top
    return np.logaddexp.reduce(mixed.sum(2), axis=0) - np.log(len(SHARES))
