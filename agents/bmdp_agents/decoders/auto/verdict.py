"""Tests that a fit can fail: whether its labels behave as the states of a block MDP do."""

import numpy as np

from bmdp_agents.decoders.auto.arrays import combine, group_means
from bmdp_agents.decoders.auto.control import clock, control, dependence, entropy, liveliness, lone_share
from bmdp_agents.decoders.auto.covers import Cover
from bmdp_agents.decoders.auto.search import Fit
from bmdp_agents.decoders.auto.space import LINGERING, SURPRISE
from bmdp_agents.decoders.auto.splits import leads
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.decoders.auto.trials import DEVIATIONS, split_by_trial
from bmdp_agents.protocols import NONE, Array

LEAST_CONTROL = 3.0  # nats over all steps
TOLERANCE = 0.03  # of the rows, or in nats a step; a smaller flaw costs few episodes
LONE_SHARE = 0.1
LEAST_FORESEEN = 0.1  # of the next label's entropy

ENCODE = "Pass `features=` to show it less of what does not matter."
NO_EFFECT = (
    "actions have no effect on its labels, which may follow a nuisance or a continuous quantity. "
    f"Train for longer, or check that this is a block MDP. {ENCODE}"
)
BIRTHS = f"new labels keep being born, so that many are seen in one episode only. {ENCODE}"
TOO_MANY = f"its labels far outnumber what the dynamics tell apart. {ENCODE}"
OVERLAP = "its clusters overlap. Lower the noise, or pass `features=` that set the states apart."
MEMORY = (
    "the previous step tells more about what follows than the label does, so one label hides several "
    "states. Train for longer; if one observation cannot show the state, stack frames."
)
HIDDEN = (
    "the observation tells more about the steps around it than its label does, so one label hides several "
    "states. Train for longer, or pass `features=` that set them apart."
)


class NoCleanBlocksWarning(UserWarning):
    """The decoder has not found the states of a block MDP. The message says why, and what to try."""


def doubt(fit: Fit | Cover) -> str | None:
    """The first test that the fit fails, in words; None if it passes them all."""
    steps, states = fit.steps, fit.decoded
    if fit.overlap > TOLERANCE:
        return OVERLAP
    if not len(steps.taken):
        return None
    if lone_share(steps, states) > LONE_SHARE:
        return BIRTHS
    explained = control(steps, states)
    if explained < LEAST_CONTROL and _coarse_control(steps, states) < LEAST_CONTROL:
        return NO_EFFECT
    tries = combine(states, steps.actions, clock(steps, states))
    if liveliness(steps, states) + 10 * explained / len(steps) < -1 or _are_idle(steps, states, tries):
        return TOO_MANY
    outcomes = combine(steps.following(states), steps.rewards)
    before = steps.previous(states)
    remembers = dependence(outcomes, before, tries) > SURPRISE / 2 + TOLERANCE * len(steps) / 2
    if remembers and dependence(outcomes, before, combine(tries, steps.levels)):  # or it only tells the time
        return MEMORY
    return HIDDEN if isinstance(fit, Fit) and _hides_states(fit) else None


def _are_idle(steps: Steps, states: Array, tries: Array) -> bool:
    """Whether a label and an action, though often repeated, tell little of the next label."""
    ahead, nothing = steps.following(states), 0 * states
    if tries.max() > len(steps) / 3:
        return False
    return dependence(ahead, tries, nothing) < LEAST_FORESEEN * len(steps.taken) * entropy(ahead, nothing)


def _hides_states(fit: Fit) -> bool:
    """Whether the observations hold more that bears on the dynamics, in some group or in some half."""
    if _hidden_share(fit) > TOLERANCE:
        return True
    if fit.is_firm or fit.space.persistence > LINGERING:  # shuffles take the rows to be independent
        return False
    rows = fit.sample.evened(fit.clusters)
    halved = split_by_trial(fit.steps, rows, fit.clusters, fit.states, 2 * DEVIATIONS)
    return bool(halved.max() > fit.clusters.max())


def _coarse_control(steps: Steps, states: Array) -> float:
    """What actions tell of whether the commonest state follows. This shows sooner when states are many."""
    ahead = steps.following(states)
    outcomes = np.where(ahead == NONE, NONE, ahead == np.bincount(states).argmax())
    return dependence(outcomes, steps.actions, combine(states, steps.levels))


def _hidden_share(fit: Fit) -> float:
    """The share of rows in groups that have a past or a future in common, and look unlike their cluster."""
    rows, clusters = fit.space.rows, fit.clusters
    hidden = np.zeros(len(rows), bool)
    residuals = rows - group_means(rows, clusters)[clusters]
    for lead in leads(fit.space, clusters, residuals, fit.sample.steps.groupings(fit.states)):
        hidden[lead.members] |= lead.surprise > SURPRISE and lead.gap > 2
    return float(hidden.mean())
