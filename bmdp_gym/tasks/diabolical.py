"""The diabolical lock of BRIEE (Zhang et al. 2022), after HOMER (Misra et al. 2020)."""

import numpy as np

from bmdp_gym.arguments import check_size, flag, instance_rng, integer, number
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.tasks.starts import even_start

DENSE_REWARD = 0.1


def diabolical_lock(
    horizon: int = 25,
    *,
    n_actions: int = 10,
    n_live: int = 2,
    reward: float = 1.0,
    reward_probability: float = 1.0,
    dense: bool = False,
    switch: float | None = None,
    lure: float = 0.1,
    lure_probability: float = 0.5,
    path_cost: float = 0.0,
    n_starts: int | None = None,
    instance: int = 0,
) -> LatentMDP:
    """The diabolical lock (Zhang et al. 2022; Misra et al. 2020). The last state is dead and absorbing.

    One secret action per level and live state leads to a random live state. Any other kills.

    Args:
        horizon: the steps in an episode.
        n_actions: at least 2.
        n_live: the live states, which come first.
        reward, reward_probability: what a good last action pays, and how often.
        dense: pay 0.1 for every earlier good action, and no lure.
        switch: the chance that a good action leads to another live state, all others being equally likely.
            By default every live state is equally likely, which for two is 0.5.
        lure, lure_probability: what a fatal action pays, and how often.
        path_cost: the total charged, in equal parts, for the good actions before the last. HOMER's is 1.
        n_starts: the start is drawn evenly from this many of the first states; by default all live ones.
        instance: seeds the secret actions.

    Raises:
        ValueError: an argument is out of range, or the task is too large.
    """
    n_actions, dead = integer("n_actions", n_actions, 2), integer("n_live", n_live, 1)
    horizon = check_size(horizon, dead + 1, n_actions)
    secret = instance_rng(instance, "task").integers(n_actions, size=(horizon, dead))
    good = np.zeros((horizon, dead + 1, n_actions), dtype=bool)
    good[:, :dead] = secret[..., None] == np.arange(n_actions)
    transitions = np.where(good[..., None], _onward(dead, switch)[:, None], np.arange(dead + 1) == dead)
    lure = number("lure", lure)
    rewards = good * DENSE_REWARD if flag("dense", dense) else ~good * lure
    rewards -= good * number("path_cost", path_cost) / max(1, horizon - 1)
    chances = np.where(good, 1.0, number("lure_probability", lure_probability, 0, 1))
    rewards[-1, good[-1]] = number("reward", reward)
    chances[-1, good[-1]] = number("reward_probability", reward_probability, 0, 1)
    initial = even_start(dead if n_starts is None else n_starts, dead, dead + 1)
    return LatentMDP(initial, transitions, rewards, reward_probability=chances, terminal=[dead])


def _onward(n_live: int, switch: float | None) -> np.ndarray:
    """Where a good action leads from each state, [S,S]."""
    switch = None if switch is None else number("switch", switch, 0, 1)
    if switch is None or n_live == 1:
        among_live = np.full((n_live, n_live), 1 / n_live)
    else:
        among_live = np.where(np.eye(n_live), 1 - switch, switch / (n_live - 1))
    return np.pad(among_live, (0, 1))
