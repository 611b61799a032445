"""The diabolical lock of BRIEE (Zhang et al. 2022), after HOMER (Misra et al. 2020)."""

import numpy as np

from bmdp_gym.arguments import check_size, flag, instance_rng, integer, number
from bmdp_gym.mdp import LatentMDP

LURE, LURE_PROBABILITY = 0.1, 0.5
DENSE_REWARD = 0.1


def diabolical_lock(
    horizon: int = 25,
    *,
    n_actions: int = 10,
    n_live: int = 2,
    reward: float = 1.0,
    reward_probability: float = 1.0,
    dense: bool = False,
    instance: int = 0,
) -> LatentMDP:
    """States 0 to `n_live` - 1 are alive, the last is dead and absorbing, and the start is any live state.

    One secret action per level and live state leads to a uniformly random live state. Any other kills, and
    pays 0.1 with probability 1/2 as a lure. A good last action pays `reward` with `reward_probability`.
    With `dense` there is no lure, and every earlier good action pays 0.1.
    """
    n_actions, dead = integer("n_actions", n_actions, 2), integer("n_live", n_live, 1)
    check_size(horizon, dead + 1, n_actions)
    secret = instance_rng(instance, "task").integers(n_actions, size=(horizon, dead))
    good = np.zeros((horizon, dead + 1, n_actions), dtype=bool)
    good[:, :dead] = secret[..., None] == np.arange(n_actions)
    alive = np.arange(dead + 1) < dead
    transitions = np.where(good[..., None], alive / dead, ~alive)
    rewards = good * DENSE_REWARD if flag("dense", dense) else ~good * LURE
    chances = np.where(good, 1.0, LURE_PROBABILITY)
    rewards[-1, good[-1]] = number("reward", reward)
    chances[-1, good[-1]] = number("reward_probability", reward_probability, 0, 1)
    return LatentMDP(alive / dead, transitions, rewards, reward_probability=chances, terminal=[dead])
