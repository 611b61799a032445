"""The spaces of logged data: guessed from arrays, and kept in a file as plain data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from bmdp_agents.experience.batches import parts_of
from bmdp_agents.experience.encoder import MAX_FEATURES
from bmdp_agents.experience.leaves import JpegFrames
from bmdp_agents.experience.precision import exceeds_float64
from bmdp_agents.protocols import Array

MAX_CATEGORIES = 10_000  # whole numbers that spread wider are read as quantities, not one-hot
TEXT_LENGTH = 2**20  # a Text space needs a bound, which no agent reads


def is_text(array: Array) -> bool:
    """Whether a part of a batch holds strings."""
    return array.dtype.kind in "OU"


def guess_observation_space(batches: Sequence[Any]) -> spaces.Space:
    """A space that holds all batches, which have one form. Single whole numbers count as categories."""
    first = batches[0]
    if isinstance(first, dict):
        return spaces.Dict({key: guess_observation_space([each[key] for each in batches]) for key in first})
    if isinstance(first, tuple):
        return spaces.Tuple(map(guess_observation_space, zip(*batches, strict=True)))
    if is_text(first):
        return spaces.Text(TEXT_LENGTH)
    dtype = np.result_type(*{batch.dtype for batch in batches})
    if dtype.kind != "f" and first.ndim == 1:
        low, high = min(0, *(int(each.min()) for each in batches)), max(int(each.max()) for each in batches)
        if high - low < MAX_CATEGORIES:
            return spaces.Discrete(high - low + 1, start=low)
    if any(map(exceeds_float64, batches)):
        return _box(first.shape[1:], dtype)
    return _box(first.shape[1:], np.uint8 if dtype in (np.uint8, bool) else np.result_type(dtype, np.float32))


def guess_action_space(actions: Array) -> spaces.Space:
    """The smallest space, counted from 0 if it can be, that holds actions [n] or [n, k]."""
    low, high = actions.min(axis=0, initial=0), actions.max(axis=0, initial=0)
    if actions.ndim == 1:
        return spaces.Discrete(high - low + 1, start=low)
    return spaces.MultiDiscrete(high - low + 1, start=low)


def form_of(batch: Any) -> dict[str, str]:
    """What two batches must agree on to belong to one space."""
    return {
        "".join(f"[{key!r}]" for key in path): "text" if is_text(array) else f"shape {array.shape[1:]}"
        for path, array in parts_of(batch).items()
    }


def space_to_data(space: spaces.Space) -> list[Any]:
    """JSON data for `space_from_data`. The bounds of a `Box` and the letters of a `Text` are left out."""
    match space:
        case spaces.Dict():
            return ["Dict", [[key, space_to_data(part)] for key, part in space.spaces.items()]]
        case spaces.Tuple():
            return ["Tuple", [space_to_data(part) for part in space.spaces]]
        case spaces.Discrete():
            return ["Discrete", int(space.n), int(space.start)]
        case spaces.MultiDiscrete():
            return ["MultiDiscrete", space.nvec.tolist(), space.start.tolist()]
        case spaces.MultiBinary():
            return ["MultiBinary", space.n]
        case JpegFrames():
            return ["JpegFrames", space.shape]
        case spaces.Box():
            return ["Box", space.shape, str(space.dtype)]
    if space.dtype is not None and space.dtype.kind == "U":
        return ["Text"]
    raise ValueError(f"Logged data cannot have a {type(space).__name__} space")


def space_from_data(data: Any) -> spaces.Space:
    """The inverse of `space_to_data`. Raises `ValueError` for anything else."""
    match data:
        case ["Dict", parts]:
            return spaces.Dict([(key, space_from_data(part)) for key, part in parts])
        case ["Tuple", parts]:
            return spaces.Tuple(map(space_from_data, parts))
        case ["Discrete", n, start]:
            return spaces.Discrete(n, start=start)
        case ["MultiDiscrete", sizes, start]:
            return spaces.MultiDiscrete(sizes, start=start)
        case ["MultiBinary", n]:
            return spaces.MultiBinary(n)
        case ["Box", shape, dtype] if np.prod(shape, dtype=float) <= MAX_FEATURES:
            return _box(tuple(shape), dtype)
        case ["JpegFrames", shape] if np.prod(shape, dtype=float) <= MAX_FEATURES:
            return JpegFrames(tuple(shape))
        case ["Text"]:
            return spaces.Text(TEXT_LENGTH)
    raise ValueError(f"{data!r:.80} describes no space")


def _box(shape: tuple[int, ...], dtype: Any) -> spaces.Box:
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return spaces.Box(-np.inf, np.inf, shape, dtype)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return spaces.Box(low, high, shape, dtype)
