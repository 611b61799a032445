"""The recipes of `BMDP-ProceduralRich-v0`, whose observations are pictures or text."""

import colorsys
import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from bmdp_gym.arguments import instance_rng, integer, one_of
from bmdp_gym.emissions import Emission, Scene, Sentences, Sprites, make_emission
from bmdp_gym.emissions.pixels import CELL, FLOOR, GOAL, WALL, marker_pictures
from bmdp_gym.emissions.scene import MAX_FRAME, resized
from bmdp_gym.emissions.sentences import WORDINGS
from bmdp_gym.emissions.sprites import SHAPES, stamp
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.procedural.draws import amount, coin, count, pick
from bmdp_gym.procedural.latent import TaskRecipe, draw_task

MOST_STATES, MOST_SPRITES = 64, 5
FRAMES, SMALLEST_CELL = (32, 40, 48, 56, 64), 6  # pixels; in such a cell, a jitter of 2 confuses no states
Colour = tuple[int, ...]


@dataclass(frozen=True)
class RichRecipe(TaskRecipe):
    """What `PictureRecipe` and `TextRecipe` share: the factors of `TaskRecipe`, and `observe_level`."""

    observe_level: bool

    @staticmethod
    def draw(instance: int) -> "RichRecipe":
        """The recipe of an instance, which is a non-negative integer. Two in three have pictures."""
        rng = instance_rng(instance, "rich recipe")
        draw = pick((_picture, _picture, _text), rng)
        return draw(asdict(draw_task(MOST_STATES, rng)) | {"observe_level": coin(rng)}, rng)

    def emission(self, mdp: LatentMDP, instance: int) -> Emission:
        """Build the emission for this recipe's task; `instance` seeds its parameters.

        Raises:
            ValueError: a factor is out of range.
        """
        shown = self._without_level(mdp, instance)
        return make_emission(shown, mdp.n_states, mdp.horizon, observe_level=self.observe_level)

    def _without_level(self, mdp: LatentMDP, instance: int) -> Emission:
        raise NotImplementedError


@dataclass(frozen=True)
class TextRecipe(RichRecipe):
    """An instance that is told in text.

    Attributes:
        wording, n_names, n_phrasings, n_remarks, remark_redraw: as in `emissions.Sentences`.
    """

    wording: str
    n_names: int
    n_phrasings: int
    n_remarks: int
    remark_redraw: float

    def _without_level(self, mdp: LatentMDP, instance: int) -> Emission:
        options = {name: getattr(self, name) for name in TextRecipe.__annotations__}
        return Sentences(mdp.n_states, instance=instance, **options)


@dataclass(frozen=True)
class PictureRecipe(RichRecipe):
    """An instance that is seen as a marker on a grid. Outside rooms, each state has a random cell.

    Attributes:
        frame: the pixels along the picture's side.
        marker, marker_size: the marker's shape, and its side in eighths of a cell.
        marker_colour, floor_colour, wall_colour: red, green and blue.
        sprites, sprite_size, sprite_brightness, sprite_speed, sprite_shapes: as in `emissions.Sprites`.
        jitter, noise, brightness: as in `emissions.Scene`.
    """

    frame: int
    marker: str
    marker_size: int
    marker_colour: Colour
    floor_colour: Colour
    wall_colour: Colour
    sprites: int
    sprite_size: int
    sprite_brightness: int
    sprite_speed: int
    sprite_shapes: tuple[str, ...]
    jitter: int
    noise: float
    brightness: float

    def _without_level(self, mdp: LatentMDP, instance: int) -> Emission:
        side, cells = _side(mdp.n_states), np.arange(mdp.n_states)
        marker, floor, wall = (_checked(self, f"{part}_colour") for part in ("marker", "floor", "wall"))
        backdrop = np.full((side * CELL, side * CELL, 3), floor, dtype=np.uint8)
        if mdp.backdrop is None:
            cells = instance_rng(instance, "emission").permutation(side * side)[cells]
        else:
            for old, new in ((FLOOR, floor), (WALL, wall), (GOAL, np.subtract(255, marker))):
                backdrop[(mdp.backdrop == old).all(axis=2)] = new
        shape = stamp(
            one_of("marker", self.marker, SHAPES), integer("marker_size", self.marker_size, 3, CELL)
        )
        frame = integer("frame", self.frame, side * CELL // 2, MAX_FRAME)
        return Scene(
            resized(marker_pictures(side * side, backdrop, shape, marker)[cells], frame),
            resized(backdrop, frame),
            Sprites(
                self.sprites, self.sprite_size, self.sprite_brightness, self.sprite_speed, self.sprite_shapes
            ),
            jitter=self.jitter,
            noise=self.noise,
            brightness=self.brightness,
        )


def _side(n_states: int) -> int:
    return math.isqrt(n_states - 1) + 1


def _checked(recipe: PictureRecipe, name: str) -> Colour:
    colour = getattr(recipe, name)
    if not isinstance(colour, tuple | list) or len(colour) != 3:
        raise ValueError(f"{name} must be three integers, got {colour!r}")
    return tuple(integer(f"each of {name}", value, 0, 255) for value in colour)


def _text(shared: dict[str, Any], rng: np.random.Generator) -> TextRecipe:
    wording, n_names, n_phrasings = pick(WORDINGS, rng), count(1, 4, rng), count(1, 8, rng)
    return TextRecipe(
        **shared,
        wording=wording,
        n_names=n_names,
        n_phrasings=n_phrasings,
        n_remarks=int(rng.integers(5)),
        remark_redraw=amount(0.05, 1, rng),
    )


def _picture(shared: dict[str, Any], rng: np.random.Generator) -> PictureRecipe:
    side, marker_size = _side(shared["n_states"]), int(rng.integers(4, 7))
    frame = pick([frame for frame in FRAMES if frame >= SMALLEST_CELL * side], rng)
    marker_pixels = frame / side * marker_size / CELL
    dark, light = _colour((0, 0.3), (0.05, 0.25), rng), _colour((0, 0.15), (0.55, 0.75), rng)
    floor, wall = pick(((dark, light), (light, dark)), rng)
    return PictureRecipe(
        **shared,
        frame=frame,
        marker=pick(tuple(SHAPES), rng),
        marker_size=marker_size,
        marker_colour=_colour((0.75, 1), (0.65, 0.85), rng),
        floor_colour=floor,
        wall_colour=wall,
        sprites=int(rng.integers(MOST_SPRITES + 1)),
        sprite_size=min(frame // 3, round(marker_pixels * amount(1, 3, rng))),
        sprite_brightness=int(rng.integers(160, 256)),
        sprite_speed=count(1, 6, rng),
        sprite_shapes=tuple(rng.permutation(list(SHAPES))[: count(1, len(SHAPES), rng)].tolist()),
        jitter=pick((0, 0, 1, 2), rng),
        noise=float(rng.integers(16)),
        brightness=pick((0.0, 0.1, 0.2), rng),
    )


def _colour(saturation: tuple[float, float], value: tuple[float, float], rng: np.random.Generator) -> Colour:
    channels = colorsys.hsv_to_rgb(rng.random(), rng.uniform(*saturation), rng.uniform(*value))
    return tuple(round(255 * channel) for channel in channels)
