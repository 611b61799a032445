"""Batches of observations in an environment's own form: arrays with a leading axis, in dicts and tuples."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from bmdp_agents.protocols import Array

Path = tuple[str | int, ...]


def parts_of(batch: Any, path: Path = ()) -> dict[Path, Array]:
    """The arrays of a batch, by the keys that lead to them."""
    if not isinstance(batch, dict | tuple):
        return {path: batch}
    items = batch.items() if isinstance(batch, dict) else enumerate(batch)
    return {found: array for key, part in items for found, array in parts_of(part, (*path, key)).items()}


def assemble(parts: Mapping[Path, Any]) -> Any:
    """The inverse of `parts_of`."""
    if () in parts:
        return parts[()]
    inner = {
        key: assemble({path[1:]: part for path, part in parts.items() if path[0] == key})
        for key in dict.fromkeys(path[0] for path in parts)
    }
    return tuple(inner.values()) if list(inner) == list(range(len(inner))) else inner


def map_parts(function: Callable[[Array], Any], batch: Any) -> Any:
    """A batch of the same form, with `function` applied to each array."""
    return assemble({path: function(array) for path, array in parts_of(batch).items()})


def as_batch(observations: Any, space: spaces.Space | None = None) -> Any:
    """A batch from a sequence of observations, or from a batch. Arrays of numbers are not copied.

    A Python tuple counts as the parts of a batch only under a `Tuple` space.

    Raises:
        ValueError: If the observations differ in form, or hold neither numbers nor strings.
    """
    if isinstance(space, spaces.Tuple):
        if not isinstance(observations, tuple):
            observations = zip(*observations, strict=True)
        return tuple(as_batch(part, inner) for part, inner in zip(observations, space.spaces, strict=True))
    if isinstance(observations, np.ndarray) and observations.dtype == object:
        observations = observations.tolist()
    first = observations[0] if isinstance(observations, list | tuple) and observations else None
    if isinstance(first, Mapping):
        if any(not isinstance(each, Mapping) or each.keys() != first.keys() for each in observations):
            raise ValueError("they do not all have the same keys")
        observations = {key: [each[key] for each in observations] for key in first}
    if isinstance(observations, Mapping):
        inner = space.spaces if isinstance(space, spaces.Dict) else {}
        return {key: as_batch(part, inner.get(key)) for key, part in observations.items()}
    if isinstance(first, tuple) and not all(isinstance(part, int | float | np.number) for part in first):
        return tuple(as_batch(list(part)) for part in zip(*observations, strict=True))
    if isinstance(first, str):
        if not all(isinstance(each, str) for each in observations):
            raise ValueError("they mix strings with other things")
        return np.array(observations, object)  # an array of strings makes each as wide as the longest
    return _array(observations)


def _array(observations: Any) -> Array:
    try:
        array = np.asarray(observations)
    except ValueError:
        raise ValueError("they do not all have the same shape") from None
    if not array.ndim or array.dtype.kind not in "biufU":
        raise ValueError(f"they must be a sequence of numbers, arrays or strings, not {observations!r:.60}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        step = int(np.argwhere(~np.isfinite(array))[0, 0])
        raise ValueError(f"number {step} holds NaN or infinite values")
    return array
