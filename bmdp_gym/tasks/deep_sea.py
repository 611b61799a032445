"""Deep sea, from bsuite (Osband et al. 2020)."""

import numpy as np

from bmdp_gym.arguments import check_size, flag, instance_rng, integer
from bmdp_gym.mdp import LatentMDP

TOTAL_MOVE_COST = 0.01


def deep_sea(horizon: int = 10, *, stochastic: bool = False, instance: int = 0) -> LatentMDP:
    """An N×N grid, N being the horizon: the level is the row, and the state is the column.

    Which of the two actions means "right" is drawn per cell. Right costs 0.01/N, and pays 1 at the
    bottom-right corner. With `stochastic`, right fails and keeps the column with probability 1/N, and
    the rewards at both bottom corners carry N(0, 1) noise.
    """
    n = integer("horizon", horizon, 1)
    check_size(n, n, 2)
    failure = 1 / n if flag("stochastic", stochastic) else 0.0
    right = instance_rng(instance, "task").integers(2, size=(n, n))
    rows, columns = np.indices((n, n))
    transitions = np.zeros((n, n, 2, n))
    transitions[rows, columns, 1 - right, np.maximum(columns - 1, 0)] = 1
    transitions[rows, columns, right, np.minimum(columns + 1, n - 1)] = 1 - failure
    transitions[rows, columns, right, columns] += failure
    rewards, noise = np.zeros((2, n, n, 2))
    rewards[rows, columns, right] = -TOTAL_MOVE_COST / n
    rewards[-1, -1, right[-1, -1]] += 1
    noise[-1, [0, -1]] = stochastic
    return LatentMDP(np.arange(n) == 0, transitions, rewards, reward_noise=noise)
