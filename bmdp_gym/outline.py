"""Learning that an environment cannot fit before its task's tables are built."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

from bmdp_gym.arguments import integer, is_whole
from bmdp_gym.limits import MAX_HORIZON
from bmdp_gym.mdp import LatentMDP

LONG_HORIZON = 1000  # a shorter task is built in about the time that its outline would take


def outline_then_task(build: Callable[[Any], LatentMDP], horizon: Any) -> Iterator[LatentMDP]:
    """The task that `build(horizon)` gives; before a long one, a stand-in that only has its sizes.

    An environment that is set up on each in turn refuses its emission or its episodes at the stand-in.
    """
    if is_whole(horizon) and horizon > LONG_HORIZON:
        outline = copy.copy(build(2))
        outline.horizon = integer("horizon", horizon, 1, MAX_HORIZON)
        if outline.n_states == build(3).n_states:  # those of deep sea grow with the horizon
            yield outline
    yield build(horizon)
