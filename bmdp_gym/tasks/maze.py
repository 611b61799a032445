"""A 6×6 maze with slippery moves."""

import numpy as np

from bmdp_gym.arguments import instance_rng, number
from bmdp_gym.emissions.pixels import CELL, FLOOR
from bmdp_gym.mdp import LatentMDP

SIDE = 6
MOVES = (-SIDE, 1, SIDE, -1)  # up, right, down, left
NEAREST_GOAL, FARTHEST_GOAL = 10, 15
WALL, GOAL = (35, 35, 50), (40, 190, 70)


class Maze(LatentMDP):
    """The state is the cell, row by row; the start is the top left; actions are up, right, down and left.

    One route joins any two cells. With probability `slip` a uniformly random action replaces the chosen
    one. Entering the `goal`, 10 to 15 moves from the start, pays 1, and the goal absorbs.
    """

    def __init__(self, horizon: int = 30, *, slip: float = 0.1, instance: int = 0) -> None:
        slip = number("slip", slip, 0, 1)
        rng = instance_rng(instance, "task")
        self.destinations, distances = _carve(rng)
        # The far corner is at least 10 moves away, so some cell on the way to it qualifies.
        self.goal = int(
            rng.choice(np.flatnonzero((distances >= NEAREST_GOAL) & (distances <= FARTHEST_GOAL)))
        )
        cells = np.eye(SIDE * SIDE)
        intended = cells[self.destinations]
        transitions = (1 - slip) * intended + slip * intended.mean(axis=1, keepdims=True)
        rewards = np.broadcast_to(cells[self.goal], transitions.shape)
        super().__init__(cells[0], transitions, rewards, horizon, terminal=[self.goal])
        self.backdrop = self._draw()

    def _draw(self) -> np.ndarray:
        """The walls and the goal, 48×48×3 uint8."""
        tiles = np.full((SIDE * SIDE, CELL, CELL, 3), FLOOR, dtype=np.uint8)
        tiles[self.goal, 1:-1, 1:-1] = GOAL
        up, right, down, left = np.equal(self.destinations.T, np.arange(SIDE * SIDE))
        tiles[up, 0] = tiles[right, :, -1] = tiles[down, -1] = tiles[left, :, 0] = WALL
        tiles[:, :: CELL - 1, :: CELL - 1] = WALL
        return tiles.reshape(SIDE, SIDE, CELL, CELL, 3).swapaxes(1, 2).reshape(SIDE * CELL, SIDE * CELL, 3)


def _carve(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A random depth-first tree: where each move leads [S,4], and each cell's distance from the start."""
    destinations = np.repeat(np.arange(SIDE * SIDE)[:, None], len(MOVES), axis=1)
    distances = np.full(SIDE * SIDE, -1)
    distances[0] = 0
    route = [0]
    while route:
        cell = route[-1]
        row, column = divmod(cell, SIDE)
        inside = (row > 0, column < SIDE - 1, row < SIDE - 1, column > 0)
        unseen = [
            action for action, move in enumerate(MOVES) if inside[action] and distances[cell + move] < 0
        ]
        if not unseen:
            route.pop()
            continue
        action = unseen[rng.integers(len(unseen))]
        ahead = cell + MOVES[action]
        destinations[cell, action], destinations[ahead, (action + 2) % 4] = ahead, cell
        distances[ahead] = len(route)
        route.append(ahead)
    return destinations, distances
