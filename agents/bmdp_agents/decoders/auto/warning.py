"""Tells the user when the observations are not those of a block MDP."""

import warnings

import numpy as np

from bmdp_agents.decoders.auto.arrays import group_means
from bmdp_agents.protocols import NONE, Array, Experience

FRESH_SHARE = 0.05  # of a feature's variance within states; an emission draws more than this anew each step
STEPS_PER_FEATURE = 10  # with fewer, a regression explains noise too


class NoCleanBlocksWarning(UserWarning):
    """The observations do not look like those of a block MDP."""


def warn_of_no_blocks() -> None:
    warnings.warn(
        "The decoder found no clean blocks: these observations do not fall into separate states, so "
        "this may be no block MDP. The agent goes on with a coarse partition, and may learn little.",
        NoCleanBlocksWarning,
        stacklevel=3,
    )


def moves_smoothly(sample: Experience, labels: Array, columns: Array) -> bool:
    """Whether each observation follows from the last, as in a continuous system, whatever its state."""
    here = np.flatnonzero(sample.successors != NONE)
    if len(here) < STEPS_PER_FEATURE * len(columns):
        return False
    rows, there = sample.observations[:, columns].astype(float), sample.successors[here]
    spread = (rows - group_means(rows, labels)[0][labels])[there].var(0)
    actions = sample.actions[here, None] == np.unique(sample.actions[here])
    causes = np.hstack([rows[here] - rows.mean(0), actions])
    fresh = (rows[there] - causes @ np.linalg.lstsq(causes, rows[there])[0]).var(0)
    return bool(np.mean((fresh < FRESH_SHARE * spread) & (spread > 1e-9 * rows.var(0))) >= 0.5)
