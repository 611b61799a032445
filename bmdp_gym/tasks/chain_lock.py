"""The combination lock of STEEL (Levine et al. 2025)."""

import numpy as np

from bmdp_gym.arguments import check_size, instance_rng, integer
from bmdp_gym.limits import MAX_HORIZON
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.successors import Successors


def chain_lock(horizon: int | None = None, *, n_states: int = 20, instance: int = 0) -> LatentMDP:
    """A chain on which one of two actions advances, and the other returns to the start (Levine et al. 2025).

    The source has no reward and no reset. Here the start is state 0, and the last state pays 1 and absorbs.

    Args:
        horizon: the steps in an episode; by default twice `n_states`.
        n_states: the length of the chain.
        instance: seeds each state's secret action.

    Raises:
        ValueError: an argument is out of range, or the task is too large.
    """
    n = integer("n_states", n_states, 2)
    if horizon is None:
        horizon = 2 * integer("n_states, at the default horizon,", n, 2, MAX_HORIZON // 2)
    horizon = check_size(horizon, n, 2, stationary=True, outcomes=1)
    advances = instance_rng(instance, "task").integers(2, size=(n, 1)) == np.arange(2)
    ahead = advances * (np.arange(1, n + 1)[:, None] % n)
    return LatentMDP(
        np.arange(n) == 0, Successors(ahead[..., None]), ahead == n - 1, horizon, terminal=[n - 1]
    )
