"""Does the answer to a question tell what follows? A Bayes factor, which is valid on few steps."""

import numpy as np
from scipy.special import gammaln

from bmdp_agents.protocols import Array

CONCENTRATION = 0.5  # of the Dirichlet prior on an answer's outcomes, about those of all answers
SHARE_STEP = 8  # a question may matter in all trials, in one of 8, one of 64, and so on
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
    tests, size = groups >> ANSWER_BITS, len(answers) * n_trials
    divided = np.bincount(tests[firsts], minlength=size) > 1  # a trial with one answer says nothing
    return (np.bincount(tests, terms, size) * divided).reshape(len(answers), n_trials)


def combined(factors: Array) -> Array:
    """The log Bayes factor [questions] for mattering in some of the trials, however few."""
    top = np.maximum(factors, 0)
    matters, does_not, totals = np.exp(factors - top), np.exp(-top), [factors.sum(1)]
    while len(totals) == 1 or SHARE_STEP ** len(totals) < 2 * factors.shape[1]:
        share = 1 / SHARE_STEP ** len(totals)
        totals.append((np.log(share * matters + (1 - share) * does_not) + top).sum(1))
    return np.logaddexp.reduce(totals) - np.log(len(totals))
