"""Coloured shapes that wander over a picture, after the grids of Intrepid (Efroni et al. 2022)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bmdp_gym.arguments import integer, one_of

# Each marks the points (y, x) of the square from -1 to 1 that the shape covers.
SHAPES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "square": lambda y, x: np.maximum(abs(y), abs(x)) <= 1,
    "disc": lambda y, x: np.hypot(y, x) <= 1,
    "ring": lambda y, x: abs(np.hypot(y, x) - 0.8) <= 0.25,
    "diamond": lambda y, x: abs(y) + abs(x) <= 1.05,
    "triangle": lambda y, x: 2 * abs(x) <= y + 1.3,
    "cross": lambda y, x: np.minimum(abs(y), abs(x)) <= 0.35,
}
MAX_SPRITES = 100
LEAST_COLOUR_ANGLE = np.radians(25)  # from the marker's colour, so that no light makes a sprite pass for it
COLOUR_STEPS = 8  # along each channel of the palette


def stamp(shape: str, size: int) -> np.ndarray:
    """A shape as a mask, [size, size]."""
    y, x = (2 * np.indices((size, size)) + 1) / size - 1
    return SHAPES[one_of("a shape", shape, SHAPES)](y, x)


@dataclass(frozen=True)
class Sprites:
    """The sprites of a `Scene`. Each gets a new shape, colour and place in every episode.

    Attributes:
        count: how many there are.
        size: the pixels along a side.
        brightness: the value of a colour's strongest channel.
        speed: the most pixels moved along each axis in a step.
        shapes: the names from which each shape is drawn.

    Raises:
        ValueError: an attribute is out of range.
    """

    count: int = 3
    size: int = 8
    brightness: int = 255
    speed: int = 3
    shapes: Sequence[str] = tuple(SHAPES)

    def __post_init__(self) -> None:
        vars(self).update(
            count=integer("sprites", self.count, 0, MAX_SPRITES),
            size=integer("sprite_size", self.size, 1),
            brightness=integer("sprite_brightness", self.brightness, 1, 255),
            speed=integer("sprite_speed", self.speed, 0, 10_000),
        )
        if not isinstance(self.shapes, list | tuple) or not self.shapes:
            raise ValueError(f"sprite_shapes must be a list of names, got {self.shapes!r}")
        for shape in self.shapes:
            one_of("each of sprite_shapes", shape, SHAPES)

    def palette(self, avoided: np.ndarray) -> np.ndarray:
        """Colours of this brightness, uint8 [k, 3], that differ in hue or saturation from `avoided` [3]."""
        mixes = np.indices((COLOUR_STEPS,) * 3).reshape(3, -1).T / (COLOUR_STEPS - 1)
        mixes = mixes[mixes.max(axis=1) == 1]
        cosines = mixes @ avoided / (np.linalg.norm(mixes, axis=1) * max(1.0, float(np.linalg.norm(avoided))))
        return np.rint(self.brightness * mixes[cosines < np.cos(LEAST_COLOUR_ANGLE)]).astype(np.uint8)
