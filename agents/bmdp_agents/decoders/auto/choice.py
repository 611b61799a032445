"""Choosing among fits, by one score that sees each alone. docs/method.md says how its weights were set."""

from collections.abc import Sequence

import numpy as np

from bmdp_agents.decoders.auto.arrays import combine, group_sizes, majority
from bmdp_agents.decoders.auto.checks import SOME_CONTROL, evidence
from bmdp_agents.decoders.auto.dependence import clock, dependence, entropy
from bmdp_agents.decoders.auto.fit import Fit
from bmdp_agents.protocols import NONE

FORESIGHT, CONTROL, NUISANCE, SEPARATION, SIZE = 8.0, 0.7, 3.5, 1.5, 0.9
NESTED = 0.95  # of the rows, on which one fit's labels settle another's
RECURRING = 3  # rows of a state, which no accident gives
FREE_GROWTH, MOST_GROWTH = (
    1.5,
    4,
)  # by which clusters that lie apart may multiply states: unproven, and proven
LEAST_TESTED = 0.2  # of the steps; with fewer repeated, no test could show what distinctions tell
IDLE_SHARE = 0.05  # of what distinctions carry over; they are idle if they tell and obey less
WHOLE_VIEWS = ("exact", "plain")
LEAST_SEPARATION = 0.3  # even clusters that overlap show something


def winner(fits: Sequence[Fit]) -> Fit:
    """The fit with the highest score, unless one that is nested with it is shown to be better.

    Ties go to the fewest states, then to a view that would notice any new one, and then to the name.
    """
    best, *others = sorted(
        fits,
        key=lambda fit: (
            -round(score(fit), 6),
            fit.states.max(),
            not fit.name.startswith(WHOLE_VIEWS),
            fit.name,
        ),
    )
    for fit in others:
        if _refines(best, fit):
            best = fit if _adds_only_nuisance(best, fit) else best
        elif _refines(fit, best) and _is_worth_splitting(fit, best):
            best = fit
    return best


def _refines(fine: Fit, coarse: Fit) -> bool:
    nested = np.mean(majority(coarse.states, fine.states)[fine.states] == coarse.states) > NESTED
    return bool(nested and 0 < coarse.states.max() < fine.states.max())


def _is_worth_splitting(fine: Fit, coarse: Fit) -> bool:
    """Merging two states is fatal and splitting one is cheap, but few counts favour the coarser score."""
    n_fine, n_coarse = (np.count_nonzero(group_sizes(fit.states) >= RECURRING) for fit in (fine, coarse))
    lies_apart = fine.is_firm or (fine.by_distance and coarse.by_distance and fine.scaled_overlap < 1)
    if not lies_apart or n_fine <= n_coarse or fine.states.max() >= MOST_GROWTH * n_coarse:
        return False
    if fine.states.max() + 1 <= FREE_GROWTH * n_coarse:
        return not _adds_only_nuisance(fine, coarse)
    return _tells_more(fine, coarse) > SOME_CONTROL


def _tells_more(fine: Fit, coarse: Fit) -> float:
    """What the finer labels add, in nats, to the coarser ones' forecast of their next and the reward."""
    steps = fine.steps
    tries = combine(coarse.states, steps.actions, clock(steps, coarse.states))
    return dependence(combine(steps.following(coarse.states), steps.rewards), fine.states, tries)


def _adds_only_nuisance(fine: Fit, coarse: Fit) -> bool:
    """Whether the further distinctions arise by chance and persist, yet neither tell nor obey anything."""
    if not fine.predictions or fine.predictions.tested.mean() < LEAST_TESTED:
        return False
    steps, ahead = fine.steps, fine.steps.following(fine.states)
    outcomes = combine(steps.following(coarse.states), steps.rewards)
    chance = len(steps.taken) * entropy(ahead, combine(fine.states, steps.actions, outcomes))
    chance += steps.is_start.sum() * entropy(np.where(steps.is_start, fine.states, NONE), coarse.states)
    if IDLE_SHARE * chance < 1 or evidence(coarse) < SOME_CONTROL:
        return False
    carried = dependence(ahead, fine.states, combine(coarse.states, outcomes, steps.levels))
    obeys = dependence(ahead, steps.actions, combine(fine.states, outcomes, clock(steps, coarse.states)))
    return 1 + _tells_more(fine, coarse) + obeys < IDLE_SHARE * min(chance, carried)


def score(fit: Fit) -> float:
    """High for labels that predict other episodes' steps and, until those can tell, that lie well apart."""
    sizes, steps = group_sizes(fit.states), fit.steps
    shares = sizes / sizes.sum()
    information, repeated = -shares @ np.log(shares), shares[sizes > 1].sum()
    firmness = fit.by_distance * (1 - fit.scaled_overlap)
    if not (told := fit.predictions):
        return firmness * repeated * np.log(len(sizes))
    # Labels that turn up by chance must each be learned apart, whether after a step or at the start.
    starts = group_sizes(fit.states[steps.is_start])
    repeats = told.repeatability.sum() + starts @ (starts - 1) / max(starts.sum() - 1, 1)
    size = np.sqrt(len(sizes)) * (1 - (repeats + 0.5) / (told.tested.sum() + starts.sum() + 1))
    control = np.sign(told.control) * np.sqrt(abs(told.control))
    return (
        FORESIGHT * told.foresight
        + CONTROL * control
        + SEPARATION * (LEAST_SEPARATION + firmness) * repeated * information
        - NUISANCE * told.nuisance
        - SIZE * size
    )
