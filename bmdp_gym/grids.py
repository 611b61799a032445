"""Moves and distances on a grid of cells."""

import numpy as np

STEPS = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])  # up, right, down and left, as (row, column)


def four_room_cells() -> np.ndarray:
    """The 68 free cells of the 11×11 maze in STEEL's code (Levine et al. 2025), as a mask."""
    free = np.pad(np.ones((9, 9), dtype=bool), 1)
    free[5] = free[:, 5] = False
    free[5, [2, 8]] = free[[2, 8], 5] = True
    return free


def open_moves(free: np.ndarray) -> np.ndarray:
    """Where each move leads, [S,4], among the cells that the mask `free` [rows, columns] marks."""
    cells = np.argwhere(free)
    index = np.full(np.add(free.shape, 2), -1)
    index[1:-1, 1:-1][free] = np.arange(len(cells))
    ahead = index[*(cells[:, None] + STEPS + 1).transpose(2, 0, 1)]
    return np.where(ahead < 0, np.arange(len(cells))[:, None], ahead)


def distances_from(destinations: np.ndarray, cell: int) -> np.ndarray:
    """The fewest moves from `cell` to each cell, [S]; -1 where there is no way."""
    distances = np.full(len(destinations), -1)
    frontier, moves = np.array([cell]), 0
    while len(frontier):
        distances[frontier] = moves
        ahead = np.unique(destinations[frontier])
        frontier, moves = ahead[distances[ahead] < 0], moves + 1
    return distances
