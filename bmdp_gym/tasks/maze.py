"""A square maze with slippery moves."""

import numpy as np

from bmdp_gym.arguments import instance_rng, integer
from bmdp_gym.tasks.grid import GridTask

NEAREST_GOAL, FARTHEST_GOAL = 10, 15
MAX_SIZE = 100


class Maze(GridTask):
    """A maze with one route between any two cells, entered at the top left.

    The state is the cell, row by row; the actions are up, right, down and left. Entering the `goal` pays 1,
    and the goal absorbs. It lies 10 to 15 moves away, or in a maze under 6×6 at least 2 (size - 1).

    Args:
        horizon: the steps in an episode.
        slip: the chance that a uniformly random action replaces the chosen one.
        size: the cells along a side.
        instance: seeds the walls and the goal.

    Raises:
        ValueError: an argument is out of range, or the task is too large.
    """

    def __init__(self, horizon: int = 30, *, slip: float = 0.1, size: int = 6, instance: int = 0) -> None:
        size = integer("size", size, 2, MAX_SIZE)
        rng = instance_rng(instance, "task")
        destinations, distances = _carve(size, rng)
        nearest = min(NEAREST_GOAL, 2 * (size - 1))  # some cell on the way to the far corner qualifies
        goal = int(rng.choice(np.flatnonzero((distances >= nearest) & (distances <= FARTHEST_GOAL))))
        super().__init__(destinations, [0], goal, horizon, slip)
        self.backdrop = self.draw()


def _carve(side: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A random depth-first tree: where each move leads [S,4], and each cell's distance from the start."""
    moves = (-side, 1, side, -1)
    destinations = np.repeat(np.arange(side * side)[:, None], len(moves), axis=1)
    distances = np.full(side * side, -1)
    distances[0] = 0
    route = [0]
    while route:
        cell = route[-1]
        row, column = divmod(cell, side)
        inside = (row > 0, column < side - 1, row < side - 1, column > 0)
        unseen = [
            action for action, move in enumerate(moves) if inside[action] and distances[cell + move] < 0
        ]
        if not unseen:
            route.pop()
            continue
        action = unseen[rng.integers(len(unseen))]
        ahead = cell + moves[action]
        destinations[cell, action], destinations[ahead, (action + 2) % 4] = ahead, cell
        distances[ahead] = len(route)
        route.append(ahead)
    return destinations, distances
