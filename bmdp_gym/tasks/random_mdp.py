"""Sparse random tasks."""

import numpy as np

from bmdp_gym.arguments import check_size, instance_rng, integer, number
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.successors import in_state_order
from bmdp_gym.tasks.starts import even_start


def random_mdp(
    horizon: int = 10,
    *,
    n_states: int = 10,
    n_actions: int = 4,
    slip: float | None = None,
    n_starts: int = 1,
    instance: int = 0,
) -> LatentMDP:
    """At each level, each state and action has two random successors. Ending in the goal state pays 1.

    Args:
        horizon: the steps in an episode.
        n_states: at least 2.
        n_actions: at least 1.
        slip: the chance of the second successor; by default each pair's chances are drawn uniformly.
        n_starts: the start is drawn evenly from this many of the first states.
        instance: seeds the successors, their chances and the goal, which can always be reached.

    Raises:
        ValueError: an argument is out of range, or the task is too large.
    """
    n_states, n_actions = integer("n_states", n_states, 2), integer("n_actions", n_actions, 1)
    horizon = check_size(horizon, n_states, n_actions, outcomes=2)
    rng = instance_rng(instance, "task")
    shape = (horizon, n_states, n_actions, 1)
    first = rng.integers(n_states, size=shape)
    second = (first + rng.integers(1, n_states, size=shape)) % n_states
    chance = rng.random(shape)
    if slip is not None:
        chance[:] = 1 - number("slip", slip, 0, 1)
    ahead, chances = np.concatenate([first, second], axis=-1), np.concatenate([chance, 1 - chance], axis=-1)
    initial = even_start(n_starts, n_states, n_states)
    reachable = np.flatnonzero(initial)
    for states, probabilities in zip(ahead, chances, strict=True):
        reachable = np.unique(states[reachable][probabilities[reachable] > 0])
    transitions, rewards = in_state_order(ahead, chances), np.zeros(ahead.shape, dtype=bool)
    rewards[-1] = np.sort(ahead[-1]) == rng.choice(reachable)
    return LatentMDP(initial, transitions, rewards)
