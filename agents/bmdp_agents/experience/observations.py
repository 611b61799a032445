"""Turns what an environment shows into flat, finite vectors."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from bmdp_agents.protocols import Array
from bmdp_agents.saving.schema import saved

MAX_FEATURES = 1_000_000  # a 512 × 512 colour image fits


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
        return "observation" + "".join(f"[{key!r}]" for key in self.path)

    def __str__(self) -> str:
        return f"{self.name} of shape {self.shape}" + (f" with {self.sizes} values" if self.sizes else "")

    def find(self, observation: Any) -> Array:
        try:
            for key in self.path:
                observation = observation[key]
            values = np.asarray(observation)
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"Cannot read {self.name} as an array of shape {self.shape}: {error}") from None
        if values.dtype.kind not in "biuf":
            raise ValueError(f"The {self.name} must hold numbers, not {observation!r:.80}")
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

    def one_hot(self, rows: Array) -> Array:
        hot = np.zeros((len(rows), sum(self.sizes)), np.uint8)
        np.put_along_axis(hot, self.categories(rows) + np.cumsum((0, *self.sizes[:-1])), 1, axis=1)
        return hot


@saved("observation-reader", "leaves dtype n_discrete size plain_shape")
class ObservationReader:
    """Flattens the observations of a space. Categories become one-hot, unless `keep_discrete` is set and
    the whole space is `Discrete`: then the vector holds one integer, counted from 0."""

    def __init__(self, space: spaces.Space, keep_discrete: bool = False) -> None:
        found = _leaves(space, ())
        if not found:
            raise ValueError(f"The observation space {space} has no parts")
        self.leaves = tuple(leaf for leaf, _ in found)
        self.dtype = np.result_type(*(dtype for _, dtype in found))
        self.n_discrete = int(space.n) if keep_discrete and isinstance(space, spaces.Discrete) else None
        self.size = sum(sum(leaf.sizes) or math.prod(leaf.shape) for leaf in self.leaves)
        if self.n_discrete:
            self.dtype, self.size = np.dtype(np.int64), 1
        if not 0 < self.size <= MAX_FEATURES:
            raise ValueError(f"Observations must have 1 to {MAX_FEATURES:,} numbers, not {self.size:,}")
        first = self.leaves[0]
        self.plain_shape = None if first.path or first.sizes else first.shape

    def require_space(self, space: spaces.Space) -> None:
        leaves = tuple(leaf for leaf, _ in _leaves(space, ()))
        if leaves != self.leaves:
            now, before = (", ".join(map(str, each)) for each in (leaves, self.leaves))
            raise ValueError(f"The observation space has {now}, but training had {before}")

    def read(self, observation: Any) -> Array:
        """A private, flat copy of one observation. This runs at every step, so the usual cases come first."""
        if type(observation) is np.ndarray:
            if observation.shape == self.plain_shape and observation.dtype == self.dtype:
                row = observation.flatten()
                if 0 not in np.isfinite(row).tobytes():  # four times as fast as .all()
                    return row
        elif self.n_discrete and isinstance(observation, int | np.integer):
            state = int(observation) - self.leaves[0].start[0]
            if 0 <= state < self.n_discrete:
                return np.array([state], np.int64)
        rows, batched = self.read_many(observation)
        if batched:
            first = self.leaves[0]
            shape = first.find(observation).shape
            raise ValueError(f"The {first.name} has shape {shape}, but its space has shape {first.shape}")
        return rows[0]

    def read_many(self, observations: Any) -> tuple[Array, bool]:
        """Rows [n, size] for one observation or a batch, and whether it was a batch."""
        blocks, batches = [], set()
        for leaf in self.leaves:
            values = leaf.find(observations)
            batches.add(values.shape[: values.ndim - len(leaf.shape)])
            rows = values.reshape(-1, math.prod(leaf.shape))
            if leaf.sizes:
                rows = leaf.categories(rows) if self.n_discrete else leaf.one_hot(rows)
            blocks.append(rows)
        if len(batches) > 1:
            raise ValueError(f"The parts of the observation have different batch shapes: {sorted(batches)}")
        return self._native(np.concatenate(blocks, axis=1)), batches != {()}

    def _native(self, rows: Array) -> Array:
        """In the space's own type, so that lists and wider floats decode as they did in training."""
        if rows.dtype == self.dtype:
            return rows
        with np.errstate(over="ignore", invalid="ignore"):
            native = rows.astype(self.dtype)
        fits = np.isfinite(native).all() if self.dtype.kind == "f" else (native == rows).all()
        if not fits:
            raise ValueError(f"The observation holds values that do not fit its space's type, {self.dtype}")
        return native


def _leaves(space: spaces.Space, path: tuple[str | int, ...]) -> list[tuple[Leaf, Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        return [found for key, part in parts for found in _leaves(part, (*path, key))]
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return [(Leaf(path, space.shape), np.uint8 if space.dtype == bool else space.dtype)]
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        start, counts = (tuple(np.ravel(values).tolist()) for values in (space.start, sizes))
        return [(Leaf(path, np.shape(sizes), start, counts), np.uint8)]
    raise ValueError(
        f"The {Leaf(path, ()).name} is a {type(space).__name__} space, which is not numeric. Drop it with "
        "gymnasium.wrappers.FilterObservation, or convert it with TransformObservation."
    )
