"""Shares counts between levels, where the data say that the level makes no difference."""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.learners.counts import END, Counts, Transitions
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

MAX_SHARED = 2_000_000  # transitions after copying to every level, which bounds memory at about 300 MB
SIGNIFICANCE = 2.0  # standard errors by which steps may match their own level's more often than the others'
FALSE_ALARM = 0.01  # the most often that surprising outcomes set apart levels which are alike
ROUNDING = 1e-9  # of a squared error, for rewards whose range is 1


@saved("level-agreement")
@dataclass(frozen=True)
class Agreement:
    """Whether all levels seem to have the same successors, and whether they have the same rewards too."""

    successors: bool = False
    rewards: bool = False


def compare_levels(counts: Counts) -> Agreement:
    """Compare the levels before the last, which keeps its own counts and so may pay for where a task ends."""
    if not counts.horizon or counts.is_empty():
        return Agreement()
    unit = counts.reward_range() or 1.0
    seen = counts.transitions(counts.origin, unit)
    early, first, _ = _outcomes(seen, counts.horizon)
    if len(first) * counts.horizon > MAX_SHARED or not successors_agree(early):
        return Agreement()
    return Agreement(True, rewards_agree(early))


def _outcomes(seen: Transitions, horizon: int) -> tuple[Transitions, Array, Array]:
    """The rows before the last level, the first row of each (state, action, successor), and each row's."""
    early = Transitions(*(column[: seen.levels.searchsorted(horizon - 1)] for column in seen))
    pair = early.states * (seen.actions.max() + 1) + early.actions
    keys = pair * (seen.successors.max() + 1 - END) + early.successors - END
    _, first, outcome = np.unique(keys, return_index=True, return_inverse=True)
    return early, first, outcome


def pool_levels(seen: Transitions, horizon: int) -> Transitions:
    """All levels' transitions at each level. The last keeps its own, as its successors are not recorded."""
    early, first, outcome = _outcomes(seen, horizon)
    counts = np.bincount(outcome, early.counts)
    rewards = np.bincount(outcome, early.counts * early.rewards) / counts
    squares = early.variances + (early.rewards - rewards[outcome]) ** 2
    variances = np.bincount(outcome, early.counts * squares) / counts
    shared = early.states[first], early.actions[first], early.successors[first], counts, rewards, variances
    copies = np.arange(horizon - 1).repeat(len(first)), *(np.tile(column, horizon - 1) for column in shared)
    last = (column[len(early.levels) :] for column in seen)
    return Transitions(*map(np.concatenate, zip(copies, last, strict=True)))


def _groups(seen: Transitions) -> tuple[Array, Array]:
    """For each transition, the number of its (level, state, action) and that of its (state, action)."""
    pair = seen.states * (seen.actions.max() + 1) + seen.actions
    changes = (pair[1:] != pair[:-1]) | (seen.levels[1:] != seen.levels[:-1])
    return np.concatenate([[0], changes.cumsum()]), pair


def _sums(groups: Array, terms: Array) -> Array:
    """For each term, the sum over its group."""
    return np.bincount(groups, terms)[groups]


def successors_agree(seen: Transitions) -> bool:
    """Whether other levels predict a step's successor better than its own level does, by the Brier score.

    That score favours them while data are few, so steps must also not match their own level's significantly
    more often. Where no pair has had two successors, levels agree as soon as there is a step to compare.
    """
    if not len(seen.counts):
        return False
    own, pair = _groups(seen)
    outcome = np.unique(
        pair * (seen.successors.max() + 1 - END) + seen.successors - END, return_inverse=True
    )[1]
    here, anywhere = seen.counts, _sums(outcome, seen.counts)
    n_own, n_pair = _sums(own, here), _sums(pair, here)
    usable = (n_own > 1) & (n_pair > n_own)
    if not usable.any() or (anywhere == n_pair).all():
        return bool(usable.any())
    if _rare_tries_differ(here / n_own, here / n_pair, np.log(n_pair / anywhere), n_own, pair):
        return False
    n_other, n_own = np.maximum(n_pair - n_own, 1), np.maximum(n_own - 1, 1)  # the step itself is left out
    excess = np.bincount(own, here * usable * ((here - 1) / n_own - (anywhere - here) / n_other))
    if excess.sum() > SIGNIFICANCE * np.sqrt(excess @ excess) + ROUNDING:
        return False
    own_errors = (_sums(own, here**2) - 2 * here + 1) / n_own**2 - 2 * (here - 1) / n_own
    other_squares = _sums(pair, here * anywhere) - _sums(own, here * (2 * anywhere - here))
    other_errors = other_squares / n_other**2 - 2 * (anywhere - here) / n_other
    return bool((here * usable) @ (other_errors - own_errors) < -ROUNDING)


def _rare_tries_differ(of_own: Array, of_pair: Array, information: Array, n_own: Array, pair: Array) -> bool:
    """Whether outcomes are less likely, by the pooled frequencies, where an action was seldom tried.

    A learner drops an action at the levels where it fails, so that pooled it looks safe at all of them. Here
    each level, state and action weighs the same. The limit is Bernstein's inequality.

    Args:
        of_own: Each transition's share of the tries at its level.
        of_pair: Its share of those at all levels.
        information: The −log of its outcome's pooled frequency.
        n_own: The tries at its level.
        pair: The number of its state and action.
    """
    centred = information - _sums(pair, of_pair * information)
    variance = (of_own / n_own) @ _sums(pair, of_pair * centred**2)
    excess = of_own @ centred
    return bool(excess > 0 and excess**2 > -2 * np.log(FALSE_ALARM) * (variance + centred.max() * excess / 3))


def rewards_agree(seen: Transitions) -> bool:
    """Whether other levels predict a step's reward as well as its own level does, by the squared error."""
    own, pair = _groups(seen)
    n_own, own_total = _sums(own, seen.counts), _sums(own, seen.counts * seen.rewards)
    n_other = _sums(pair, seen.counts) - n_own
    other_mean = (_sums(pair, seen.counts * seen.rewards) - own_total) / np.maximum(n_other, 1)
    own_errors = (seen.variances + (seen.rewards - own_total / n_own) ** 2) * (
        n_own / np.maximum(n_own - 1, 1)
    ) ** 2
    other_errors = seen.variances + (seen.rewards - other_mean) ** 2
    return bool((seen.counts * (n_own > 1) * (n_other > 0)) @ (other_errors - own_errors) <= ROUNDING)
