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
IDLE_SHARE = 0.05  # of what distinctions carry over; they are idle if they tell and obey less
LEAST_SEPARATION = 0.3  # even clusters that overlap show something


def winner(fits: Sequence[Fit]) -> Fit:
    """The fit with the highest score, or a coarser one if all that it leaves out is shown to be exogenous.

    Ties go to the fewest states, and then to the name.
    """
    best, *others = sorted(fits, key=lambda fit: (-round(score(fit), 6), fit.states.max(), fit.name))
    for fit in others:
        if _is_coarser(fit, best) and _adds_only_nuisance(best, fit):
            best = fit
    return best


def _is_coarser(fit: Fit, other: Fit) -> bool:
    nested = np.mean(majority(fit.states, other.states)[other.states] == fit.states) > NESTED
    return bool(nested and 0 < fit.states.max() < other.states.max())


def _adds_only_nuisance(fine: Fit, coarse: Fit) -> bool:
    """Whether the further distinctions arise by chance and persist, yet neither tell nor obey anything."""
    steps, ahead = fine.steps, fine.steps.following(fine.states)
    outcomes = combine(steps.following(coarse.states), steps.rewards)
    chance = len(steps.taken) * entropy(ahead, combine(fine.states, steps.actions, outcomes))
    chance += steps.is_start.sum() * entropy(np.where(steps.is_start, fine.states, NONE), coarse.states)
    if IDLE_SHARE * chance < 1 or evidence(coarse) < SOME_CONTROL:
        return False
    carried = dependence(ahead, fine.states, combine(coarse.states, outcomes, steps.levels))
    times = clock(steps, coarse.states)
    tells = dependence(outcomes, fine.states, combine(coarse.states, steps.actions, times))
    obeys = dependence(ahead, steps.actions, combine(fine.states, outcomes, times))
    return 1 + tells + obeys < IDLE_SHARE * min(chance, carried)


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
