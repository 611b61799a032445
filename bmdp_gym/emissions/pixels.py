"""A picture per state, under changing light and pixel noise."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_gym.arguments import number
from bmdp_gym.emissions.base import Memoryless
from bmdp_gym.emissions.noise import MAX_SCALE, normal
from bmdp_gym.limits import check_entries

CELL = 8  # pixels along a grid cell's side
SMALLEST_GRID = 6  # 48 pixels, which the usual convolutional policies accept
FLOOR, MARKER = (170, 170, 170), (200, 40, 40)  # dim enough that +20% brightness does not saturate
WALL, GOAL = (35, 35, 50), (40, 190, 70)
MARKER_SIZE = 4


class Pixels(Memoryless):
    """A picture per state, under a light that changes at every step, plus pixel noise.

    Args:
        pictures: uint8, [S, height, width, channels].
        noise: the standard deviation of the noise on each value.
        brightness: the whole picture is scaled by a factor drawn evenly from 1 ± this.

    Raises:
        ValueError: the pictures have another type or shape, or an argument is out of range.
    """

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
        """Frames [n, height, width, channels] for states [n] at levels [n], and the carry as it came."""
        return self.expose(self.pictures[states], rng), carry

    def expose(self, frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Clean uint8 frames [n, height, width, channels], with light and noise applied."""
        n = len(frames)
        light = rng.uniform(1 - self.brightness, 1 + self.brightness, (n, 1)).astype(np.float32)
        values = frames.reshape(n, -1) * light
        values += normal(values.shape, self.noise, rng)
        np.rint(values, out=values).clip(0, 255, out=values)
        return values.astype(np.uint8).reshape(frames.shape)


def bare_floor(n_states: int) -> np.ndarray:
    """A square picture of the floor, with a cell for each state."""
    side = max(SMALLEST_GRID, math.isqrt(n_states - 1) + 1)
    check_entries("the pictures", n_states, side * CELL, side * CELL, entry_bytes=3)
    return np.full((side * CELL, side * CELL, 3), FLOOR, dtype=np.uint8)


def marker_pictures(
    n_states: int,
    backdrop: np.ndarray | None = None,
    stamp: np.ndarray | None = None,
    colour: tuple[int, ...] = MARKER,
) -> np.ndarray:
    """A marker in cell k of a square grid for each state k, [S, height, width, 3].

    Args:
        n_states: how many pictures to make.
        backdrop: what lies under the marker, with 8 pixels to a cell; by default a bare floor.
        stamp: the marker's shape, as a square mask no larger than a cell; by default a 4×4 square.
        colour: the marker's red, green and blue.
    """
    backdrop = bare_floor(n_states) if backdrop is None else backdrop
    rows, columns = np.nonzero(np.ones((MARKER_SIZE, MARKER_SIZE)) if stamp is None else stamp)
    margin = (CELL - (MARKER_SIZE if stamp is None else len(stamp))) // 2
    check_entries("the pictures", n_states, *backdrop.shape[:2], entry_bytes=3)
    pictures = np.repeat(backdrop[None], n_states, axis=0)
    states = np.arange(n_states)[:, None]
    tops, lefts = (CELL * index + margin for index in np.divmod(states, len(backdrop) // CELL))
    pictures[states, tops + rows, lefts + columns] = colour
    return pictures
