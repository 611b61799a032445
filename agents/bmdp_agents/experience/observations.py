"""Turns what an environment shows into flat, finite vectors."""

from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from bmdp_agents.experience.batches import assemble
from bmdp_agents.experience.encoder import MAX_FEATURES, Encoder
from bmdp_agents.experience.leaves import Leaf, TextLeaf, in_type, leaves_of
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

LEAST_PICTURE_SIDE = 5  # anything thinner is more likely a stack of a few vectors
RECALLED_ROWS = 2**14  # enough for the episodes that are running at one time


@saved("observation-reader", "leaves dtype n_discrete size plain_shape encoder")
class ObservationReader:
    """Flattens the observations of a space into rows of `size` numbers, with text hashed.

    Args:
        space: A `Box`, `Discrete`, `MultiDiscrete`, `MultiBinary` or `Text`, or `Dict`s and `Tuple`s of them.
        keep_discrete: Categories become one-hot, unless this is set and the whole space is `Discrete`. Then
            a row holds one integer, counted from 0.

    Raises:
        ValueError: If the space is of another kind, empty or too large.
    """

    _unsaved = ("_texts",)
    _texts: OrderedDict[int, tuple[str, ...]] | None = None

    def __init__(self, space: spaces.Space, keep_discrete: bool = False) -> None:
        self.leaves, self.dtype = leaves_of(space)
        self.n_discrete = int(space.n) if keep_discrete and isinstance(space, spaces.Discrete) else None
        self.size = sum(leaf.width for leaf in self.leaves)
        if self.n_discrete:
            self.dtype, self.size = np.dtype(np.int64), 1
        if not 0 < self.size <= MAX_FEATURES:
            raise ValueError(f"Observations must have 1 to {MAX_FEATURES:,} numbers, not {self.size:,}")
        first = self.leaves[0]
        self.plain_shape = first.shape if type(first) is Leaf and not (first.path or first.sizes) else None
        self.encoder: Encoder | None = None

    @property
    def picture_shape(self) -> tuple[int, ...] | None:
        """The shape of an observation that is one picture, with or without an axis of channels."""
        shape = self.leaves[0].shape
        if len(self.leaves) > 1 or self.leaves[0].sizes or len(shape) not in (2, 3):
            return None
        return shape if sorted(shape)[-2] >= LEAST_PICTURE_SIDE else None

    @property
    def row_bytes(self) -> int:
        """The memory that one row takes, without any features."""
        return self.size * self.dtype.itemsize

    @property
    def has_text(self) -> bool:
        """Whether any part of an observation is a string."""
        return any(isinstance(leaf, TextLeaf) for leaf in self.leaves)

    def recall(self, row: Array) -> tuple[str, ...] | None:
        """The strings that were hashed into a row, if it was read lately."""
        return self._texts.get(hash(row.tobytes())) if self._texts else None

    def attach(self, features: Any) -> Encoder:
        """From now on, append a user's features to every row. The encoder that is returned picks them out."""
        self.encoder, self.plain_shape = Encoder(features, start=self.size), None
        return self.encoder

    def require_space(self, space: spaces.Space) -> None:
        """Raise `ValueError` unless the space has the parts that this reader was made for."""
        leaves = leaves_of(space)[0]
        if [leaf.form for leaf in leaves] != [leaf.form for leaf in self.leaves]:
            now, before = (", ".join(map(str, each)) for each in (leaves, self.leaves))
            raise ValueError(f"The observation space has {now}, but training had {before}")

    def read(self, observation: Any) -> Array:
        """A private, flat copy of one observation. This runs at every step, so the usual cases come first."""
        if type(observation) is np.ndarray:
            if observation.shape == self.plain_shape and observation.dtype == self.dtype:
                row = observation.flatten()
                if self.dtype.kind != "f" or 0 not in np.isfinite(row).tobytes():  # quicker than .all()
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

    def read_many(self, observations: Any, logged: bool = False) -> tuple[Array, bool]:
        """Rows [n, size] for one observation or a batch, and whether it was a batch.

        `logged` says that they come from the data whose space this reads, and not from an environment.
        """
        found = [(leaf, leaf.find(observations)) for leaf in self.leaves]
        if not logged:
            found = [(leaf, leaf.as_logged(values)) for leaf, values in found]
        batches = {values.shape[: values.ndim - len(leaf.shape)] for leaf, values in found}
        if len(batches) > 1:
            raise ValueError(f"The parts of the observation have different batch shapes: {sorted(batches)}")
        first, values = found[0]
        if self.n_discrete:
            return first.categories(values.reshape(-1, 1)), batches != {()}
        rows = np.concatenate([in_type(leaf.rows(values), self.dtype) for leaf, values in found], axis=1)
        if self.encoder:
            parts = {leaf.path: leaf.batch(values) for leaf, values in found}
            if not first.path and first.shape and not first.sizes:
                parts[()] = first.batch(rows)  # in the space's own type
            rows = self.encoder.append(_nested(observations, parts), rows)
        if texts := [leaf.batch(values) for leaf, values in found if isinstance(leaf, TextLeaf)]:
            self._remember(rows, texts)
        return rows, batches != {()}

    def as_batch(self, observation: Any) -> Any:
        """A copy of one observation as a batch of one, in the form that the environment gave it."""
        return _nested(observation, {leaf.path: leaf.batch(leaf.find(observation)) for leaf in self.leaves})

    def observations(self, rows: Array, texts: list[tuple[str, ...]]) -> Any:
        """The batch that gave these rows, where `texts` are the strings that were hashed into each."""
        parts: dict[Any, Any] = {}
        start = n_texts = 0
        for leaf in self.leaves:
            if isinstance(leaf, TextLeaf):
                parts[leaf.path] = [strings[n_texts] for strings in texts]
                n_texts += 1
            else:
                columns = rows[:, start : start + leaf.width] if len(rows) else np.zeros((0, leaf.width))
                parts[leaf.path] = leaf.values(columns.astype(self.dtype))
            start += leaf.width
        return assemble(parts)

    def _remember(self, rows: Array, texts: list[list[str]]) -> None:
        self._texts = recent = self._texts or OrderedDict()
        for row, strings in zip(rows, zip(*texts, strict=True), strict=True):
            recent[key := hash(row.tobytes())] = strings
            recent.move_to_end(key)
            if len(recent) > RECALLED_ROWS:
                recent.popitem(last=False)


def _nested(like: Any, parts: dict[tuple[Any, ...], Any]) -> Any:
    """Parts, given by their paths, in dicts and tuples like those of an observation."""
    if () in parts:
        return parts[()]
    inner = {
        key: _nested(like[key], {path[1:]: part for path, part in parts.items() if path[0] == key})
        for key in dict.fromkeys(path[0] for path in parts)
    }
    return inner if isinstance(like, Mapping) else tuple(inner.values())
