"""Checks that the chosen fit can fail: whether its labels behave as the states of a block MDP do."""

from collections.abc import Callable

import numpy as np

from bmdp_agents.decoders.auto.arrays import combine, group_means, group_sizes
from bmdp_agents.decoders.auto.data import Data
from bmdp_agents.decoders.auto.dependence import dependence
from bmdp_agents.decoders.auto.fit import MOST_STATES, Fit
from bmdp_agents.decoders.auto.halving import DEVIATIONS, split_in_halves
from bmdp_agents.decoders.auto.likeness import excess_likeness
from bmdp_agents.decoders.auto.markers import MOST_MARKERS
from bmdp_agents.decoders.auto.space import LEAST_PERSISTENCE, SIGNIFICANCE
from bmdp_agents.decoders.auto.splits import leads
from bmdp_agents.decoders.auto.views import plain_sample

SOME_CONTROL = 3.0  # nats over all steps: beyond chance
EVIDENCE_PER_LABEL = 5.0  # nats; with less, labels may be modes of one state that have yet to be joined
CLEAR_FORESIGHT = 0.5  # nats a step, which labels that lump most states together do not reach
ROWS_FOR_LIKENESS, LIKENESS_DEVIATIONS = 1_500, 3.0  # on fewer rows, that test seldom fails a wrong fit
TOLERANCE = 0.03  # of the rows, or in nats a step; a smaller flaw costs few episodes
BIRTH_SHARE, LEAST_TESTED = 0.1, 20  # of the repeated tries, and how many it takes to tell
PATIENCE = 200  # episodes; in a deep lock, only the first steps of each show what actions do

ENCODE = "Pass `features=` to show it less of what does not matter."
TOO_FEW_STEPS = "too few steps have been repeated to tell whether its labels are right. Train for longer."
FULL = (
    f"it has reached its limit of {MOST_STATES:,} states, or {MOST_MARKERS:,} markers, so further ones share "
    f"labels. {ENCODE}"
)
OVERLAP = "its clusters overlap. Lower the noise, or pass `features=` that set the states apart."
BIRTHS = f"new labels keep being born, even after steps that were taken before. {ENCODE}"
NO_EFFECT = (
    "actions have no effect on its labels, which may follow a nuisance or a continuous quantity. "
    f"Train for longer, or check that this is a block MDP. {ENCODE}"
)
HISTORY = (
    "the previous step tells more about what follows than the label does, so one label hides several "
    "states. Train for longer; if one observation cannot show the state, use memory=True or stack frames."
)
HIDDEN = (
    "the observation tells more about the steps around it than its label does, so one label hides several "
    "states. Train for longer, or pass `features=` that set them apart."
)


class NoCleanBlocksWarning(UserWarning):
    """The decoder has not found the states of a block MDP. The message says why, and what to try."""


def evidence(fit: Fit) -> float:
    """What the labels tell of the actions' effects, in nats. A single state has only its rewards."""
    if not (told := fit.predictions):
        return 0.0
    if fit.steps.remembers:  # memory has found effects that single labels do not show
        return SIGNIFICANCE
    return told.control if np.ptp(told.here) else dependence(told.rewards, told.actions, told.here)


def is_tested(fit: Fit, data: Data) -> bool:
    """Whether the checks have had the data to fail."""
    if not (told := fit.predictions) or (nats := evidence(fit)) < SIGNIFICANCE:
        return False
    # The sample stops growing at a few rows for each label, so it stands for the whole log.
    each_row = (nats + told.foresight * told.tested.sum()) / len(fit.steps)
    each_label = each_row * len(data.experience.levels) / (fit.states.max() + 1)
    is_earned = fit.steps.remembers or each_label >= EVIDENCE_PER_LABEL
    return bool(is_earned and (_speaks_for_itself(fit, data) or len(fit.steps) >= ROWS_FOR_LIKENESS))


def _speaks_for_itself(fit: Fit, data: Data) -> bool:
    """Whether its clusters are exact, or lie apart in their noise, or foretell much of what follows."""
    is_exact = len(np.unique(data.originals)) == fit.clusters.max() + 1
    lies_apart = bool(fit.space) and fit.scaled_overlap < 1
    return is_exact or lies_apart or bool(fit.predictions and fit.predictions.foresight >= CLEAR_FORESIGHT)


def _is_full(fit: Fit, data: Data) -> str | None:
    return FULL if fit.model.is_full else None


def _overlaps(fit: Fit, data: Data) -> str | None:
    return OVERLAP if fit.overlap > TOLERANCE else None


def _keeps_growing(fit: Fit, data: Data) -> str | None:
    if not (told := fit.predictions):
        return None
    n_born = np.count_nonzero(np.append(group_sizes(fit.states), 0)[told.ahead[told.tested]] == 1)
    return BIRTHS if n_born > BIRTH_SHARE * (told.tested.sum() + LEAST_TESTED) else None


def _ignores_actions(fit: Fit, data: Data) -> str | None:
    is_late = len(fit.steps.taken) and data.n_episodes >= PATIENCE
    return NO_EFFECT if is_late and evidence(fit) < SOME_CONTROL else None


def _history_tells_more(fit: Fit, data: Data) -> str | None:
    if data.experience.history_tested:
        return data.experience.history_doubt
    steps, states = fit.steps, fit.states
    outcomes, tries = (
        combine(steps.following(states), steps.rewards),
        combine(states, steps.actions, steps.levels),
    )
    told = dependence(outcomes, steps.previous(states), tries)
    return HISTORY if told > SIGNIFICANCE / 2 + TOLERANCE * len(steps) / 4 else None


def _observation_tells_more(fit: Fit, data: Data) -> str | None:
    """Whether rows with a common past or future look unlike their cluster, or its halves behave apart."""
    if not (space := fit.space):
        return None
    hidden = np.zeros(len(space.rows), bool)
    residuals = space.rows - group_means(space.rows, fit.clusters)[fit.clusters]
    for lead in leads(space, fit.clusters, residuals, fit.states):
        hidden[lead.members] |= lead.significance > SIGNIFICANCE and lead.gap > 2
    if hidden.mean() > TOLERANCE:
        return HIDDEN
    if fit.is_firm or space.persistence > LEAST_PERSISTENCE:  # shuffles take the rows to be independent
        return None
    halved = split_in_halves(space, fit.clusters, fit.states, 2 * DEVIATIONS)
    return HIDDEN if halved.max() > fit.clusters.max() else None


def _like_rows_behave_alike(fit: Fit, data: Data) -> str | None:
    """This reads the whole observation, also for a fit that reads only part."""
    if len(fit.steps) < ROWS_FOR_LIKENESS or _speaks_for_itself(fit, data):
        return None
    return (
        HIDDEN
        if excess_likeness(plain_sample(data), fit.clusters, fit.states) > LIKENESS_DEVIATIONS
        else None
    )


CHECKS: tuple[Callable[[Fit, Data], str | None], ...] = (
    _is_full,
    _overlaps,
    _keeps_growing,
    _ignores_actions,
    _history_tells_more,
    _observation_tells_more,
    _like_rows_behave_alike,
)


def failed_check(fit: Fit, data: Data) -> str | None:
    """The first check that the fit fails, in words."""
    if fit not in data.memo:
        data.memo[fit] = next(filter(None, (check(fit, data) for check in CHECKS)), None)
    return data.memo[fit]
