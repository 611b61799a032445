"""Pictures with wandering sprites and a shaking camera."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bmdp_gym.arguments import integer
from bmdp_gym.emissions.base import Emission
from bmdp_gym.emissions.pixels import CELL, Pixels, bare_floor, marker_pictures
from bmdp_gym.emissions.sprites import Sprites, stamp
from bmdp_gym.limits import check_entries

PLACE, SHAPE, COLOUR = slice(0, 2), 2, 3  # in a sprite's row of the carry
MAX_FRAME = 1024


class Scene:
    """A picture per state, with sprites that pass over the backdrop and under whatever shows the state.

    Args:
        pictures: uint8, [S, height, width, 3].
        backdrop: what all the pictures show but for the state's marker, [height, width, 3].
        sprites: what wanders over the backdrop; None for nothing.
        jitter: each frame shifts by up to this many pixels along each axis, and black fills the gap.
        noise, brightness: as in `Pixels`.

    Raises:
        ValueError: the shapes do not agree, or an argument is out of range.
    """

    def __init__(
        self,
        pictures: np.ndarray,
        backdrop: np.ndarray,
        sprites: Sprites | None = None,
        *,
        jitter: int = 0,
        noise: float = 10.0,
        brightness: float = 0.2,
    ) -> None:
        self._camera = camera = Pixels(pictures, noise=noise, brightness=brightness)
        self.pictures, self.n_states, self.space = camera.pictures, camera.n_states, camera.space
        shape = self.pictures.shape[1:]
        if np.shape(backdrop) != shape or shape[2] != 3:
            given = f"{list(self.pictures.shape)} and {list(np.shape(backdrop))}"
            raise ValueError(f"pictures must be [S, height, width, 3] and the backdrop one such, got {given}")
        self.sprites = sprites = sprites or Sprites(count=0, size=1)
        self.jitter = integer("jitter", jitter, 0, min(shape[:2]))
        self._room = np.subtract(shape[:2], integer("sprite_size", sprites.size, 1, min(shape[:2])))
        marked = (self.pictures != backdrop).any(axis=3)
        self._open = ~marked.reshape(self.n_states, -1)
        self._palette = sprites.palette(self.pictures[marked].sum(axis=0, dtype=np.float64))
        self._stamps = np.array([stamp(name, sprites.size).ravel() for name in sprites.shapes])
        self._offsets = np.add.outer(np.arange(sprites.size) * shape[1], np.arange(sprites.size)).ravel()

    def initial(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Each sprite's top, left, shape and colour, [n, sprites, 4]."""
        limits = [*(self._room + 1), len(self._stamps), len(self._palette)]
        return rng.integers(limits, size=(n, self.sprites.count, len(limits)))

    def exogenous(self, carry: np.ndarray) -> np.ndarray:
        """Each sprite's top, left, red, green and blue, [n, 5 * sprites]."""
        parts = carry[..., PLACE], self._palette[carry[..., COLOUR]]
        return np.concatenate(parts, axis=2, dtype=np.float64).reshape(len(carry), 5 * self.sprites.count)

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Frames [n, height, width, 3] for states [n] at levels [n], and the sprites after one move."""
        frames = self.pictures[states]
        if self.sprites.count:
            self._paint(frames, states, carry)
            carry = self._moved(carry, rng)
        return self._camera.expose(self._shaken(frames, rng) if self.jitter else frames, rng), carry

    def _paint(self, frames: np.ndarray, states: np.ndarray, carry: np.ndarray) -> None:
        pixels = (carry[..., 0] * frames.shape[2] + carry[..., 1])[..., None] + self._offsets
        painted = self._stamps[carry[..., SHAPE]] & self._open[states[:, None, None], pixels]
        copies, sprites, _ = np.nonzero(painted)
        colours = self._palette[carry[copies, sprites, COLOUR]]
        frames.reshape(len(frames), -1, 3)[copies, pixels[painted]] = colours

    def _moved(self, carry: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        moved, speed = carry.copy(), self.sprites.speed
        places = carry[..., PLACE] + rng.integers(-speed, speed + 1, size=(*carry.shape[:2], 2))
        # A move out of the frame is not made, which leaves every place equally likely.
        np.copyto(moved[..., PLACE], places, where=(places >= 0) & (places <= self._room))
        return moved

    def _shaken(self, frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        (n, height, width, channels), reach = frames.shape, self.jitter
        padded = np.zeros((n, height + 2 * reach, width + 2 * reach, channels), dtype=np.uint8)
        padded[:, reach:-reach, reach:-reach] = frames
        tops, lefts = rng.integers(2 * reach + 1, size=(2, n))
        return sliding_window_view(padded, (1, height, width, channels))[np.arange(n), tops, lefts, 0, 0]


def resized(pictures: np.ndarray, frame: int) -> np.ndarray:
    """Square pictures [..., side, side, 3] at `frame` pixels a side, by the nearest pixel."""
    check_entries("the pictures", *pictures.shape[:-3], frame, frame, entry_bytes=3)
    nearest = (2 * np.arange(frame) + 1) * pictures.shape[-2] // (2 * frame)
    return pictures.take(nearest, axis=-3).take(nearest, axis=-2)


def grid_pixels(
    n_states: int,
    backdrop: np.ndarray | None = None,
    *,
    noise: float = 10.0,
    brightness: float = 0.2,
    frame: int | None = None,
    jitter: int = 0,
    sprites: int = 0,
    sprite_size: int = 8,
    sprite_brightness: int = 255,
    sprite_speed: int = 3,
) -> Emission:
    """The emission "pixels": a red marker, 4 pixels wide and of brightness 200, in a cell of a grid.

    Args:
        n_states: the states to show.
        backdrop: the task's picture, with 8 pixels to a cell; by default a bare floor.
        noise, brightness: as in `Pixels`.
        frame: the side of the picture, to which it is scaled; at least 4 pixels to a cell.
        jitter: as in `Scene`; under half a cell, so that the marker stays in view and in its cell.
        sprites, sprite_size, sprite_brightness, sprite_speed: the attributes of `Sprites`.

    Raises:
        ValueError: an argument is out of range, or the pictures are too large.
    """
    n_states = integer("n_states", n_states, 1)
    backdrop = bare_floor(n_states) if backdrop is None else backdrop
    pictures, cells = marker_pictures(n_states, backdrop), len(backdrop) // CELL
    if frame is not None:
        frame = integer("frame", frame, cells * CELL // 2, MAX_FRAME)
        pictures, backdrop = resized(pictures, frame), resized(backdrop, frame)
    jitter = integer("jitter", jitter, 0, (len(backdrop) // cells - 1) // 2)
    wandering = Sprites(sprites, sprite_size, sprite_brightness, sprite_speed)
    if not sprites and not jitter:
        return Pixels(pictures, noise=noise, brightness=brightness)
    return Scene(pictures, backdrop, wandering, jitter=jitter, noise=noise, brightness=brightness)
