"""The lock of Efroni et al. (2022), whose observations carry exogenous bits."""

import numpy as np

from bmdp_gym.arguments import check_size, instance_rng, integer, number
from bmdp_gym.mdp import LatentMDP

BETTER, WORSE, DEAD = range(3)


def exo_lock(
    horizon: int = 10,
    *,
    n_actions: int = 10,
    reward: float = 1.0,
    lesser_reward: float = 0.1,
    instance: int = 0,
) -> LatentMDP:
    """Two deterministic chains and a dead state (Efroni et al. 2022; Intrepid's `temporal_diabcombolock`).

    The start is state 0, from which the first action picks a chain. At each level one secret action goes on
    along chain 0, and a different one along chain 1. Any other leads to state 2, which absorbs.

    Args:
        horizon: the steps in an episode.
        n_actions: at least 3.
        reward, lesser_reward: what the last good action pays on chain 0 and on chain 1.
        instance: seeds the secret actions.

    Raises:
        ValueError: an argument is out of range, or the task is too large.
    """
    n_actions = integer("n_actions", n_actions, 3)
    horizon = check_size(horizon, 3, n_actions)
    rng, levels = instance_rng(instance, "task"), np.arange(horizon)
    better = rng.integers(n_actions, size=horizon)
    worse = (better + rng.integers(1, n_actions, size=horizon)) % n_actions
    ahead = np.full((horizon, 3, n_actions), DEAD)
    ahead[levels, BETTER, better], ahead[levels, WORSE, worse] = BETTER, WORSE
    ahead[0, BETTER, worse[0]] = WORSE
    rewards = np.zeros(ahead.shape)
    rewards[-1] = np.take([number("reward", reward), number("lesser_reward", lesser_reward), 0], ahead[-1])
    return LatentMDP([1, 0, 0], np.eye(3)[ahead], rewards, terminal=[DEAD])
