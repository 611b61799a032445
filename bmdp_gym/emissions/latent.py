"""No disguise at all, for skylines."""

from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_gym.arguments import integer
from bmdp_gym.emissions.base import Memoryless


class Latent(Memoryless):
    """The state itself, in `Discrete(n_states)`.

    Args:
        n_states: the states to show.

    Raises:
        ValueError: `n_states` is not a positive integer.
    """

    def __init__(self, n_states: int) -> None:
        self.n_states = integer("n_states", n_states, 1)
        self.space = gym.spaces.Discrete(self.n_states)

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """A copy of the states [n], and the carry as it came."""
        return np.array(states, dtype=np.int64), carry

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] of observations [n]: 0 for the state that each is, and -inf for the others."""
        return np.where(observations[:, None] == np.arange(self.n_states), 0.0, -np.inf)
