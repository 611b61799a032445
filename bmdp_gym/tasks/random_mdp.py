"""Sparse random tasks."""

import numpy as np

from bmdp_gym.arguments import check_size, instance_rng, integer
from bmdp_gym.mdp import LatentMDP


def random_mdp(horizon: int = 10, *, n_states: int = 10, n_actions: int = 4, instance: int = 0) -> LatentMDP:
    """At each level, each state and action has two random successors, with uniformly drawn chances.

    The start is state 0. Ending the episode in the goal, one of the states that can be reached then, pays 1.
    """
    n_states, n_actions = integer("n_states", n_states, 2), integer("n_actions", n_actions, 1)
    check_size(horizon, n_states, n_actions)
    rng = instance_rng(instance, "task")
    shape = (horizon, n_states, n_actions, 1)
    first = rng.integers(n_states, size=shape)
    second = (first + rng.integers(1, n_states, size=shape)) % n_states
    chance = rng.random(shape)
    transitions = np.zeros((horizon, n_states, n_actions, n_states))
    np.put_along_axis(transitions, first, chance, axis=-1)
    np.put_along_axis(transitions, second, 1 - chance, axis=-1)
    initial = reachable = np.arange(n_states) == 0
    for table in transitions:
        reachable = table[reachable].any(axis=(0, 1))
    rewards = np.zeros_like(transitions)
    rewards[-1, :, :, rng.choice(np.flatnonzero(reachable))] = 1
    return LatentMDP(initial, transitions, rewards)
