"""The parts of an observation: arrays, categories and strings."""

import io
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from bmdp_agents.experience import precision
from bmdp_agents.experience.text import TEXT_COLUMNS, hashed
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved


@saved("observation-leaf")
@dataclass(frozen=True)
class Leaf:
    """A numeric part of an observation. Whole numbers from `start`, `sizes` of them, are categories."""

    path: tuple[str | int, ...]
    shape: tuple[int, ...]
    start: tuple[int, ...] = ()
    sizes: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        """What messages call it."""
        return "observation" + "".join(f"[{key!r}]" for key in self.path)

    @property
    def width(self) -> int:
        """The number of columns that `rows` gives."""
        return sum(self.sizes) or math.prod(self.shape)

    @property
    def form(self) -> tuple[Any, ...]:
        """What its space says of it. Leaves of one form may differ in how they make rows."""
        return self.path, self.shape, self.start, self.sizes, isinstance(self, TextLeaf)

    def __str__(self) -> str:
        return f"{self.name} of shape {self.shape}" + (f" with {self.sizes} values" if self.sizes else "")

    def find(self, observation: Any) -> Array:
        """This part of one observation, or of a batch. Raises `ValueError` if it is missing or invalid."""
        values = self._array(observation)
        if values.dtype.kind not in "biuf":
            raise ValueError(f"The {self.name} must hold numbers, not {values.tolist()!r:.80}")
        if values.shape != self.shape and values.shape[1:] != self.shape:
            raise ValueError(
                f"The {self.name} has shape {values.shape}, but its space has shape {self.shape}"
            )
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise ValueError(f"The {self.name} holds NaN or infinite values; all must be finite")
        return values

    def categories(self, rows: Array) -> Array:
        """Rows [n, entries] of categories, counted from 0."""
        indices = rows.astype(np.int64) - self.start
        wrong = (indices < 0) | (indices >= self.sizes) | (indices + self.start != rows)
        if wrong.any():
            raise ValueError(f"The {self.name} holds {rows[wrong][0]}, which is outside its discrete space")
        return indices

    def rows(self, values: Array) -> Array:
        """Rows [n, width] for what `find` gave, with categories one-hot."""
        rows = values.reshape(-1, math.prod(self.shape))
        if not self.sizes:
            return rows
        hot = np.zeros((len(rows), sum(self.sizes)), np.uint8)
        np.put_along_axis(hot, self.categories(rows) + np.cumsum((0, *self.sizes[:-1])), 1, axis=1)
        return hot

    def values(self, rows: Array) -> Array:
        """The batch that gave these rows [n, width]."""
        if self.sizes:
            hot = np.nonzero(rows)[1].reshape(len(rows), len(self.sizes))
            rows = hot - np.cumsum((0, *self.sizes[:-1])) + self.start
        return rows.reshape(-1, *self.shape)

    def as_logged(self, values: Array) -> Array:
        """What `find` gave, as the logged data that the reader was made for would hold it."""
        return values

    def batch(self, values: Array) -> Any:
        """A private copy of what `find` gave, with a leading axis even for one observation."""
        return values.reshape(-1, *self.shape).copy()

    def _array(self, observation: Any, dtype: type | None = None) -> Array:
        try:
            for key in self.path:
                observation = observation[key]
            return np.asarray(observation, dtype)
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"Cannot read {self}: {error}") from None


@saved("wide-leaf")
@dataclass(frozen=True)
class WideLeaf(Leaf):
    """Integers that rows of float64 would round, beside parts that need such rows."""

    dtype: str = "int64"

    @property
    def width(self) -> int:
        return 2 * math.prod(self.shape)

    def rows(self, values: Array) -> Array:
        return precision.split(in_type(super().rows(values), np.dtype(self.dtype)))

    def values(self, rows: Array) -> Array:
        return super().values(precision.joined(rows, self.dtype))


class JpegFrames(spaces.Box):
    """The space of frames that were logged as JPEG, with Pillow's default quality."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(0, 255, shape, np.uint8)


@saved("jpeg-leaf")
@dataclass(frozen=True)
class JpegLeaf(Leaf):
    """Compresses live frames as the logged ones were, so that they look alike to the decoder."""

    def as_logged(self, values: Array) -> Array:
        from PIL import Image

        frames = self.batch(in_type(values, np.dtype(np.uint8)))
        for frame in frames:
            Image.fromarray(frame).save(file := io.BytesIO(), format="JPEG")
            frame[:] = Image.open(file)
        return frames.reshape(values.shape)


@saved("text-leaf")
@dataclass(frozen=True)
class TextLeaf(Leaf):
    """A part of an observation that is a string."""

    @property
    def width(self) -> int:
        return TEXT_COLUMNS

    def __str__(self) -> str:
        return f"{self.name} as text"

    def find(self, observation: Any) -> Array:
        values = self._array(observation, object)
        if values.ndim > 1 or not all(isinstance(text, str) for text in values.flat):
            raise ValueError(f"The {self.name} must be a string, not {values.tolist()!r:.80}")
        return values

    def rows(self, values: Array) -> Array:
        return hashed(self.batch(values))

    def batch(self, values: Array) -> list[str]:
        return values.ravel().tolist()


def in_type(values: Array, dtype: np.dtype) -> Array:
    """In a space's own type, so that lists and wider floats decode as they did in training."""
    if values.dtype == dtype:
        return values
    with np.errstate(over="ignore", invalid="ignore"):
        native = values.astype(dtype)
    if not (np.isfinite(native).all() if dtype.kind == "f" else (native == values).all()):
        raise ValueError(f"The observation holds values that do not fit its space's type, {dtype}")
    return native


def leaves_of(space: spaces.Space) -> tuple[tuple[Leaf, ...], np.dtype]:
    """The parts of a space, and the type of its rows. Raises `ValueError` if it cannot be read."""
    if not (found := _parts(space, ())):
        raise ValueError(f"The observation space {space} has no parts")
    dtype = np.result_type(*(bounds.dtype for _, bounds in found))
    return tuple(
        WideLeaf(leaf.path, leaf.shape, dtype=bounds.dtype.name)
        if dtype.kind == "f" and precision.exceeds_float64(bounds)
        else leaf
        for leaf, bounds in found
    ), dtype


def _parts(space: spaces.Space, path: tuple[str | int, ...]) -> list[tuple[Leaf, Array]]:
    """Each leaf, with the bounds of its columns in their own type."""
    bits = np.array([0, 1], np.uint8)
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        return [found for key, part in parts for found in _parts(part, (*path, key))]
    if isinstance(space, spaces.MultiBinary):
        return [(Leaf(path, space.shape), bits.astype(space.dtype))]
    if isinstance(space, spaces.Box):
        bounds = np.array([space.low.min(initial=0), space.high.max(initial=0)])
        kind = JpegLeaf if isinstance(space, JpegFrames) else Leaf
        return [(kind(path, space.shape), bits if space.dtype == bool else bounds)]
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        start, counts = (tuple(np.ravel(values).tolist()) for values in (space.start, sizes))
        return [(Leaf(path, np.shape(sizes), start, counts), bits)]
    if space.dtype is not None and space.dtype.kind == "U":  # Text, and the likes of MiniGrid's mission
        return [(TextLeaf(path, ()), bits)]
    raise ValueError(
        f"The {Leaf(path, ()).name} is a {type(space).__name__} space, which holds neither numbers "
        "of a fixed shape nor text. Drop it with gymnasium.wrappers.FilterObservation, or convert it with "
        "TransformObservation."
    )
