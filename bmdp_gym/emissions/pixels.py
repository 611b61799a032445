"""A picture per state, under changing light and pixel noise."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_gym.arguments import check_entries, number
from bmdp_gym.emissions.base import Memoryless
from bmdp_gym.emissions.noise import MAX_SCALE, normal

CELL = 8  # pixels along a grid cell's side
SMALLEST_GRID = 6  # 48 pixels, which the usual convolutional policies accept
FLOOR, MARKER = (170, 170, 170), (200, 40, 40)  # dim enough that +20% brightness does not saturate


class Pixels(Memoryless):
    """`pictures` [S, height, width, channels], scaled by up to ±`brightness`, plus N(0, noise²), as uint8."""

    def __init__(self, pictures: np.ndarray, *, noise: float = 10.0, brightness: float = 0.2) -> None:
        self.pictures = np.array(pictures)
        if self.pictures.ndim != 4 or self.pictures.dtype != np.uint8:
            raise ValueError(
                "pictures must be uint8 of shape [S, height, width, channels], "
                f"got {self.pictures.dtype} of shape {list(self.pictures.shape)}"
            )
        self.n_states = len(self.pictures)
        self.noise = number("noise", noise, 0, MAX_SCALE)
        self.brightness = number("brightness", brightness, 0, 1)
        self.space = gym.spaces.Box(0, 255, self.pictures.shape[1:], dtype=np.uint8)

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        n = len(states)
        light = rng.uniform(1 - self.brightness, 1 + self.brightness, (n, 1)).astype(np.float32)
        values = self.pictures[states].reshape(n, -1) * light
        values += normal(values.shape, self.noise, rng)
        np.rint(values, out=values).clip(0, 255, out=values)
        return values.astype(np.uint8).reshape(n, *self.pictures.shape[1:]), carry


def marker_pictures(n_states: int, backdrop: np.ndarray | None = None) -> np.ndarray:
    """A red marker in cell k of a square grid for each state k, on `backdrop` or a bare floor."""
    side = max(SMALLEST_GRID, math.isqrt(n_states - 1) + 1) if backdrop is None else len(backdrop) // CELL
    check_entries("the pictures", n_states, side * CELL, side * CELL)
    pictures = np.empty((n_states, side * CELL, side * CELL, 3), dtype=np.uint8)
    pictures[:] = FLOOR if backdrop is None else backdrop
    for state, picture in enumerate(pictures):
        top, left = CELL * (state // side), CELL * (state % side)
        picture[top + 2 : top + CELL - 2, left + 2 : left + CELL - 2] = MARKER
    return pictures
