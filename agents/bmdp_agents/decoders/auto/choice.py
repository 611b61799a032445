"""Choosing among fits of one sample: by the dynamics where they can tell, and until then by geometry."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from bmdp_agents.decoders.auto.arrays import agreement
from bmdp_agents.decoders.auto.control import (
    advantage,
    control,
    count_recurring,
    entropy,
    liveliness,
    lone_share,
)
from bmdp_agents.decoders.auto.covers import Cover
from bmdp_agents.decoders.auto.search import Fit

LEAD = 1.0  # nats by which a challenger must win
GEOMETRY = 2.0  # nats in favour of clusters that geometry keeps apart, and against those that it blurs
BLURRED_SHARE = 0.15  # of what actions explain in both fits; a blurred one's accidents seem to add so much
MISLABEL_COST = 5.0  # a mislabelled row spoils the steps before and after it, and a lone one only itself
LEAST_DOUBTFUL = 0.005  # a smaller share of doubtful rows costs no episodes

Entry = TypeVar("Entry", bound=Fit | Cover)


def winner(fits: Sequence[Entry]) -> Entry:
    """Each fit in turn challenges the best so far."""
    best, credits = fits[0], {id(fit): _credit(fit) for fit in fits}
    for fit in fits[1:]:
        lead = credits[id(fit)] - credits[id(best)]
        if agreement(fit.decoded, best.decoded) < 1:
            lead += advantage(fit.steps, fit.decoded, best.decoded)
        if excess_blur := _blur(fit) - _blur(best):
            lead -= (
                excess_blur * BLURRED_SHARE * min(control(each.steps, each.decoded) for each in (fit, best))
            )
        if lead > LEAD:
            best = fit
    return best


def _credit(fit: Fit | Cover) -> float:
    """What speaks for a fit apart from the dynamics: few doubtful rows, and new states seen at once."""
    steps, states = fit.steps, fit.decoded
    doubtful = 1.0 if states.max() == 0 else MISLABEL_COST * fit.overlap + lone_share(steps, states)
    blur = _blur(fit)
    credit = 2 * liveliness(steps, states, blur) - np.log(doubtful + LEAST_DOUBTFUL)
    if not fit.eager:
        return credit
    # Rare states are real long before the dynamics can show it. In a blur, accidents seem to be too.
    gain = GEOMETRY + 2 * np.log(max(1, count_recurring(steps, states))) - entropy(states, 0 * states)
    return credit + (1 - blur) * gain - blur * GEOMETRY


def _blur(fit: Fit | Cover) -> float:
    """A cautious fit does not rest on geometry, so a blur is not held against it."""
    return fit.blur if fit.eager else 0.0
