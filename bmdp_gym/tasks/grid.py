"""What the tasks on a square grid share: slippery moves, one goal and a picture."""

import math

import numpy as np

from bmdp_gym.arguments import number
from bmdp_gym.emissions.pixels import CELL, FLOOR, GOAL, WALL
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.successors import in_state_order


class GridTask(LatentMDP):
    """A walk to a goal. The state is the cell, row by row; the actions are up, right, down and left.

    Args:
        destinations: the cell to which each move leads, [S,4]; a wall keeps the walker where it is.
        starts: the cells from which the start is drawn evenly.
        goal: entering this cell pays 1, and it absorbs.
        horizon: the steps in an episode.
        slip: the chance that a uniformly random action replaces the chosen one.
    """

    def __init__(
        self, destinations: np.ndarray, starts: list[int], goal: int, horizon: int, slip: float
    ) -> None:
        slip = number("slip", slip, 0, 1)
        self.destinations, self.goal = destinations, goal
        n_cells, n_moves = destinations.shape
        ahead = np.broadcast_to(destinations[:, None], (n_cells, n_moves, n_moves))
        # Moves that meet walls lead to one cell, whose whole chance goes to the first of them.
        same = destinations[:, :, None] == destinations[:, None]
        is_first = ~np.triu(same, 1).any(axis=1, keepdims=True)
        chances = ((1 - slip) * same + slip * same.mean(axis=1, keepdims=True)) * is_first
        initial = np.bincount(starts, minlength=n_cells) / len(starts)
        super().__init__(
            initial, in_state_order(ahead, chances), np.sort(ahead) == goal, horizon, terminal=[goal]
        )

    def draw(self) -> np.ndarray:
        """The walls and the goal of a full square of cells, as a uint8 picture with 8 pixels to a cell."""
        side = math.isqrt(self.n_states)
        tiles = np.full((self.n_states, CELL, CELL, 3), FLOOR, dtype=np.uint8)
        tiles[self.goal, 1:-1, 1:-1] = GOAL
        up, right, down, left = np.equal(self.destinations.T, np.arange(self.n_states))
        tiles[up, 0] = tiles[right, :, -1] = tiles[down, -1] = tiles[left, :, 0] = WALL
        tiles[:, :: CELL - 1, :: CELL - 1] = WALL
        return tiles.reshape(side, side, CELL, CELL, 3).swapaxes(1, 2).reshape(side * CELL, side * CELL, 3)
