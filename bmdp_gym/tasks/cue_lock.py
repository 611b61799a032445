"""A task that one observation is not enough for."""

import numpy as np

from bmdp_gym.arguments import check_size, flag, instance_rng, integer
from bmdp_gym.limits import MAX_HORIZON
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.successors import Successors


def cue_lock(
    horizon: int = 10,
    *,
    n_cues: int = 2,
    n_actions: int = 4,
    show_cue: bool = False,
    locked: bool = False,
    instance: int = 0,
) -> LatentMDP:
    """A cue, then a corridor of varying length, then a door that only the cue's secret action opens.

    The corridor has `horizon` - 2 cells, and is entered at one of them evenly. Opening the door pays 1. The
    state is `place * n_cues + cue`, the places being the start, the cells and the door; the last two states
    are the open and the jammed door, which absorb. Only at the start do the cues differ in appearance.

    Args:
        horizon: the steps in an episode; at least 2.
        n_cues: the equally likely cues.
        n_actions: at least 2. With fewer actions than cues, some cues share their secret.
        show_cue: keep the cue on show, which makes the task a block MDP.
        locked: each cell has one secret action that leads on, and any other jams the door.
        instance: seeds the secret actions.

    Raises:
        ValueError: an argument is out of range, or the task is too large.
    """
    n_cues, n_actions = integer("n_cues", n_cues, 2), integer("n_actions", n_actions, 2)
    n_places = integer("horizon", horizon, 2, MAX_HORIZON)
    n_entries, n_live = max(n_places - 2, 1), n_places * n_cues
    check_size(n_places, n_live + 2, n_actions, stationary=True, outcomes=n_entries)
    opened, jammed, cues, rng = n_live, n_live + 1, np.arange(n_cues), instance_rng(instance, "task")
    door, cells = n_live - n_cues + cues, np.arange(n_cues, n_live - n_cues)
    answers = np.resize(rng.permutation(n_actions), n_cues)

    ahead = np.full((n_live + 2, n_actions, n_entries), jammed)
    chances, rewards = np.zeros(ahead.shape), np.zeros(ahead.shape[:2])
    chances[..., 0] = 1
    ahead[cues], chances[cues] = cues[:, None, None] + n_cues * np.arange(1, n_entries + 1), 1 / n_entries
    leads_on = np.ones((len(cells), n_actions), bool)
    if flag("locked", locked):
        leads_on = np.arange(n_actions) == rng.integers(n_actions, size=n_places)[cells // n_cues, None]
    ahead[cells, :, 0] = np.where(leads_on, cells[:, None] + n_cues, jammed)
    ahead[door, answers, 0], rewards[door, answers] = opened, 1

    appearances = np.concatenate([cues, n_cues + np.arange(n_places - 1).repeat(n_cues)])
    appearances = np.append(appearances, appearances[-1] + np.array([1, 2]))
    return LatentMDP(
        (np.arange(n_live + 2) < n_cues) / n_cues,
        Successors(ahead, chances),
        rewards,
        n_places,
        terminal=[opened, jammed],
        appearances=None if flag("show_cue", show_cue) else appearances,
    )
