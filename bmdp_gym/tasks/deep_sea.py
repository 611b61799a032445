"""Deep sea, from bsuite (Osband et al. 2020)."""

import numpy as np

from bmdp_gym.arguments import check_size, flag, instance_rng, integer
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.successors import Successors

TOTAL_MOVE_COST = 0.01


def deep_sea(horizon: int = 10, *, stochastic: bool = False, instance: int = 0) -> LatentMDP:
    """An N×N grid, N being the horizon: the level is the row, and the state is the column.

    Which of the two actions means "right" is drawn per cell. Right costs 0.01/N, and pays 1 at the
    bottom-right corner. With `stochastic`, right fails and keeps the column with probability 1/N, and
    the rewards at both bottom corners carry N(0, 1) noise (Osband et al. 2020).

    Args:
        horizon: N.
        stochastic: whether moves can fail and rewards are noisy.
        instance: seeds which action means "right".

    Raises:
        ValueError: an argument is out of range, or the task is too large.
    """
    n = integer("horizon", horizon, 1)
    check_size(n, n, 2, outcomes=2)
    failure = 1 / n if flag("stochastic", stochastic) else 0.0
    right = instance_rng(instance, "task").integers(2, size=(n, n))
    rows, columns = np.indices((n, n))
    ahead, chances = np.empty((n, n, 2, 2), dtype=np.int64), np.empty((n, n, 2, 2))
    ahead[rows, columns, 1 - right] = np.maximum(columns - 1, 0)[..., None]
    ahead[rows, columns, right] = np.stack([columns, np.minimum(columns + 1, n - 1)], axis=-1)
    chances[rows, columns, 1 - right], chances[rows, columns, right] = (1, 0), (failure, 1 - failure)
    rewards, noise = np.zeros((2, n, n, 2))
    rewards[rows, columns, right] = -TOTAL_MOVE_COST / n
    rewards[-1, -1, right[-1, -1]] += 1
    noise[-1, [0, -1]] = stochastic
    return LatentMDP(np.arange(n) == 0, Successors(ahead, chances), rewards, reward_noise=noise)
