"""The observations of the multi-maze (Lamb et al. 2022), as in STEEL's code (Levine et al. 2025)."""

import math

import numpy as np

from bmdp_gym.arguments import instance_rng, integer
from bmdp_gym.emissions.base import float_box
from bmdp_gym.grids import four_room_cells, open_moves

MAX_MAZES = 1000


class Mazes:
    """Copies of an 11×11 maze, flattened and joined, in which the walls and each copy's walker are 1.

    In the copy `controlled`, the walker stands on the free cell whose number is the state. The others start
    on random cells and take a random move at every step (Lamb et al. 2022; Levine et al. 2025).

    Args:
        n_states: the states to show, at most the 68 free cells.
        n_mazes: the copies.
        instance: seeds which copy shows the state.

    Raises:
        ValueError: an argument is out of range.
    """

    def __init__(self, n_states: int, *, n_mazes: int = 9, instance: int = 0) -> None:
        self._free = four_room_cells()
        self._moves = open_moves(self._free)
        self.n_states = integer("n_states, for the emission 'mazes',", n_states, 1, len(self._moves))
        self.n_mazes = integer("n_mazes", n_mazes, 1, MAX_MAZES)
        self.controlled = int(instance_rng(instance, "emission").integers(self.n_mazes))
        self._walls = np.tile(~self._free.ravel(), self.n_mazes).astype(np.float32)
        self._places = np.flatnonzero(self._walls == 0).reshape(self.n_mazes, -1)
        self._others = np.delete(np.arange(self.n_mazes), self.controlled)
        self.space = float_box(0, 1, len(self._walls))

    def initial(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """The other walkers' cells in `n` copies, [n, n_mazes - 1]."""
        return rng.integers(len(self._moves), size=(n, self.n_mazes - 1))

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Bits [n, 121 * n_mazes] for states [n] at levels [n], and the other walkers' next cells."""
        bits, rows = self._walls[None].repeat(len(states), axis=0), np.arange(len(states))
        bits[rows, self._places[self.controlled, states]] = 1
        bits[rows[:, None], self._places[self._others, carry]] = 1
        return bits, self._moves[carry, (4 * rng.random(carry.shape)).astype(np.int64)]

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] of observations [n, d]: 0 for the state that each shows, and -inf for the others."""
        return np.where(observations[:, self._places[self.controlled, : self.n_states]] == 1, 0.0, -np.inf)

    def picture(self, observation: np.ndarray) -> np.ndarray:
        """One observation as a square uint8 picture, with the copies in rows."""
        across, side = math.isqrt(self.n_mazes - 1) + 1, len(self._free)
        tiles = np.pad(observation, (0, (across * side) ** 2 - len(observation)))
        tiles = tiles.reshape(across, across, side, side).swapaxes(1, 2)
        return (255 * (1 - tiles)).astype(np.uint8).reshape(across * side, -1)
