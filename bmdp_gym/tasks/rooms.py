"""Four rooms, after Sutton, Precup and Singh (1999)."""

import numpy as np

from bmdp_gym.arguments import instance_rng, integer
from bmdp_gym.grids import distances_from, four_room_cells, open_moves
from bmdp_gym.tasks.grid import GridTask
from bmdp_gym.tasks.maze import MAX_SIZE

SPARE_STEPS = 4  # beyond the longest walk to the goal, so that a slip or two can be made good


def rooms(
    horizon: int | None = None, *, size: int = 7, slip: float = 0.0, n_starts: int = 1, instance: int = 0
) -> GridTask:
    """A square of cells that thin walls cut into four rooms, with one door in each of the four walls.

    The state is the cell, row by row; the actions are up, right, down and left. The first start is a random
    cell, and the `goal` is a cell as far from it as any. Entering the goal pays 1, and the goal absorbs.

    Args:
        horizon: the steps in an episode; by default the longest walk to the goal, and up to 4 to spare.
        size: the cells along a side.
        slip: the chance that a uniformly random action replaces the chosen one.
        n_starts: the start is drawn evenly from this many cells, the farthest from the goal.
        instance: seeds the doors, the start and the goal.

    Raises:
        ValueError: an argument is out of range, or the task is too large.
    """
    size = integer("size", size, 2, MAX_SIZE)
    n_starts = integer("n_starts", n_starts, 1, size * size - 1)
    rng = instance_rng(instance, "task")
    destinations = open_moves(np.ones((size, size), dtype=bool))
    cells, middle = np.arange(size * size).reshape(size, size), size // 2
    for lines, forward, back in ((cells, 2, 0), (cells.T, 1, 3)):
        doors = rng.integers(middle), rng.integers(middle, size)
        before, after = np.delete(lines[middle - 1 : middle + 1], doors, axis=1)
        destinations[before, forward], destinations[after, back] = before, after
    start = int(rng.integers(size * size))
    goal = int(distances_from(destinations, start).argmax())
    walks = distances_from(destinations, goal)
    others = [cell for cell in np.argsort(-walks, kind="stable").tolist() if cell != start]
    starts = [start, *others[: n_starts - 1]]
    longest = int(walks.max())
    horizon = longest + min(SPARE_STEPS, longest // 2) if horizon is None else horizon
    task = GridTask(destinations, starts, goal, horizon, slip)
    task.backdrop = task.draw()
    return task


def four_rooms(horizon: int = 40, *, slip: float = 0.0, instance: int = 0) -> GridTask:
    """The maze of 68 cells that the agent walks in the multi-maze (Lamb et al. 2022; Levine et al. 2025).

    The source has no reward. Here a cell as far from the start as any pays 1, and absorbs.

    Args:
        horizon: the steps in an episode.
        slip: the chance that a uniformly random action replaces the chosen one.
        instance: seeds the start.

    Raises:
        ValueError: an argument is out of range, or the task is too large.
    """
    destinations = open_moves(four_room_cells())
    start = int(instance_rng(instance, "task").integers(len(destinations)))
    return GridTask(destinations, [start], int(distances_from(destinations, start).argmax()), horizon, slip)
