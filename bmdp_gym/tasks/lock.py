"""The combination lock of Feng, Wang, Yin, Du and Yang (2020)."""

import numpy as np

from bmdp_gym.arguments import check_size, instance_rng, integer, number
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.successors import in_state_order
from bmdp_gym.tasks.starts import even_start


def lock(
    horizon: int = 10,
    *,
    switch: float = 0.5,
    n_actions: int = 4,
    n_live: int = 2,
    reward: float = 1.0,
    reward_probability: float = 0.5,
    n_starts: int = 1,
    instance: int = 0,
) -> LatentMDP:
    """The combination lock of Feng et al. (2020). The last state is dead and absorbing.

    Each level and live state has a secret action a. It keeps the state, and (a + 1) mod `n_actions` crosses
    to the next live state; with probability `switch` the two outcomes swap. Any other action kills. The last
    step has no switching, and pays `reward` with `reward_probability` for either good action.

    Args:
        horizon: the steps in an episode.
        switch: the chance that the outcomes of the two good actions swap.
        n_actions: at least 2.
        n_live: the live states, which come first.
        reward, reward_probability: what opening the lock pays, and how often.
        n_starts: the start is drawn evenly from this many of the first states.
        instance: seeds the secret actions.

    Raises:
        ValueError: an argument is out of range, or the task is too large.
    """
    n_actions, dead = integer("n_actions", n_actions, 2), integer("n_live", n_live, 1)
    horizon = check_size(horizon, dead + 1, n_actions, outcomes=2)
    swap = np.full((horizon, 1), number("switch", switch, 0, 1))
    swap[-1] = 0
    secret = instance_rng(instance, "task").integers(n_actions, size=(horizon, dead))
    levels, live = np.indices(secret.shape)
    ahead = np.full((horizon, dead + 1, n_actions, 2), dead)
    chances, rewards = np.zeros(ahead.shape), np.zeros(ahead.shape[:3])
    chances[..., 0] = 1
    for action, crossing in ((secret, swap), ((secret + 1) % n_actions, 1 - swap)):
        ahead[levels, live, action] = np.stack([live, (live + 1) % dead], axis=-1)
        chances[levels, live, action] = np.stack([1 - crossing, crossing], axis=-1)
        rewards[-1, np.arange(dead), np.take(action, -1, axis=0)] = number("reward", reward)
    initial = even_start(n_starts, dead, dead + 1)
    chance = number("reward_probability", reward_probability, 0, 1)
    return LatentMDP(
        initial, in_state_order(ahead, chances), rewards, reward_probability=chance, terminal=[dead]
    )
