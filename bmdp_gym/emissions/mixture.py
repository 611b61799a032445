"""Drawing the parameters of a product mixture so that its components hardly overlap."""

import numpy as np

from bmdp_gym.arguments import instance_rng, integer
from bmdp_gym.limits import check_entries

MAX_BAYES_ERROR = 1e-4
SMALLEST_DIM = 24


def assign_palette(n_states: int, log_affinity: np.ndarray, instance: int) -> np.ndarray:
    """Give each state and coordinate one of m palette entries; returns their indices, [S, d].

    `log_affinity` [m, m] holds the entries' log Bhattacharyya coefficients. Every state uses each entry
    equally often, so no sum over coordinates gives it away. The dimension grows until the Bhattacharyya
    bound puts every state's chance of being decoded wrongly under MAX_BAYES_ERROR.
    """
    n_states, m = integer("n_states", n_states, 1), len(log_affinity)
    check_entries("the emission's table of overlaps", n_states, n_states)
    rng = instance_rng(instance, "emission")
    dim = SMALLEST_DIM
    while True:
        picks = rng.permuted(np.tile(np.arange(dim) % m, (n_states, 1)), axis=1)
        chosen = np.eye(m, dtype=np.float32)[picks].reshape(n_states, -1)
        affinity = np.exp(log_affinity.astype(np.float32)[picks].reshape(n_states, -1) @ chosen.T)
        np.fill_diagonal(affinity, 0)
        if affinity.sum(axis=1).max() < MAX_BAYES_ERROR:
            return picks
        dim += m
