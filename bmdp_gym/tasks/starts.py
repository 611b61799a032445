"""Start distributions."""

import numpy as np

from bmdp_gym.arguments import integer


def even_start(n_starts: int, most: int, n_states: int) -> np.ndarray:
    """Equal chances [S] for the first `n_starts` states, of which there may be at most `most`."""
    n_starts = integer("n_starts", n_starts, 1, most)
    return (np.arange(n_states) < n_starts) / n_starts
