"""RiverSwim (Strehl and Littman 2008)."""

import numpy as np

from bmdp_gym.arguments import check_size, instance_rng, integer
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.successors import Successors

NEAR_REWARD, FAR_REWARD = 0.005, 1.0
# The chances of going back, staying and going on when swimming upstream, from Osband et al. (2013).
NEAR_BANK, MIDSTREAM, FAR_BANK = (0.0, 0.4, 0.6), (0.05, 0.6, 0.35), (0.4, 0.6, 0.0)


def river_swim(horizon: int = 20, *, n_states: int = 6, instance: int = 0) -> LatentMDP:
    """RiverSwim (Strehl and Littman 2008) with the episodic figures of Osband, Russo and Van Roy (2013).

    The start is state 0. Swimming left always works, and pays 0.005 in state 0. Swimming right often fails,
    and pays 1 in the last state.

    Args:
        horizon: the steps in an episode.
        n_states: the length of the river.
        instance: 0 has the usual actions, left being 0 and right 1. Any other draws which is which in each
            state, so that breaking ties towards one action gains nothing.

    Raises:
        ValueError: an argument is out of range, or the task is too large.
    """
    n = integer("n_states", n_states, 2)
    horizon = check_size(horizon, n, 2, stationary=True, outcomes=3)
    drawn = instance_rng(instance, "task").integers(2, size=n)
    states, right = np.arange(n), drawn if instance else np.ones(n, dtype=np.int64)
    ahead = (states[:, None, None] + [[-1, 0, 1]] * 2).clip(0, n - 1)
    chances = np.empty(ahead.shape)
    chances[states, 1 - right] = 1, 0, 0
    chances[states, right] = [NEAR_BANK, *[MIDSTREAM] * (n - 2), FAR_BANK]
    rewards = np.zeros((n, 2))
    rewards[0, 1 - right[0]], rewards[-1, right[-1]] = NEAR_REWARD, FAR_REWARD
    return LatentMDP(states == 0, Successors(ahead, chances), rewards, horizon)
