"""Checks on arguments, with errors that name the argument and its offending entry."""

import math
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, get_args

import numpy as np

from bmdp_gym.limits import MAX_HORIZON, check_entries, check_outcomes

STREAMS = ("task", "emission", "rotation", "recipe", "exogenous", "rich recipe")
_KINDS: dict[Any, tuple[Callable[[Any], bool], str]] = {
    bool: (lambda value: isinstance(value, Integral | np.bool_) and value in (0, 1), "True or False"),
    int: (lambda value: is_whole(value), "a whole number"),
    float: (lambda value: _is_finite(value), "a finite number"),
    str: (lambda value: isinstance(value, str), "a name"),
    NoneType: (lambda value: value is None, "None"),
}


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def is_whole(value: Any) -> bool:
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return isinstance(value, Integral) or float(value).is_integer()


def integer(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """`value` as an int. A whole float, such as 1e5, will do."""
    if not is_whole(value) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if not _is_finite(value) or not low <= value <= high:
        span = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}"
        raise ValueError(f"{name} must be a finite number{span if low > -math.inf else ''}, not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    typed(name, value, bool)
    return bool(value)


def one_of(name: str, value: Any, choices: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return value


def typed(name: str, value: Any, annotation: Any) -> Any:
    """`value` as its declared type, which is checked if it is a union of the kinds in `_KINDS`."""
    kinds = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
    if all(kind in _KINDS and not _KINDS[kind][0](value) for kind in kinds):
        raise ValueError(f"{name} must be {' or '.join(_KINDS[kind][1] for kind in kinds)}, not {value!r}")
    return int(value) if int in kinds and float not in kinds and is_whole(value) else value


def check_size(
    horizon: Any, n_states: int, n_actions: int, *, stationary: bool = False, outcomes: int | None = None
) -> int:
    """The horizon. Refuses a task that is too large before it is built; a sparse one gives `outcomes`."""
    levels = integer("horizon", horizon, 1, MAX_HORIZON)
    rows = (n_states, n_actions) if stationary else (levels, n_states, n_actions)
    if outcomes is None:
        check_entries("transitions", *rows, n_states)
    else:
        check_outcomes(*rows, outcomes)
    check_entries("action values", levels, n_states, n_actions)
    return levels


def refuse_where(bad: np.ndarray, name: str, values: np.ndarray, problem: str) -> None:
    """Raise for the first entry that `bad` marks; `problem` has a {} for its value."""
    if bad.any():
        index = np.unravel_index(bad.argmax(), bad.shape)
        where = f"[{', '.join(map(str, index))}]" if index else ""
        raise ValueError(f"{name}{where} {problem.format(format(values[index], '.8g'))}")


def finite_table(name: str, values: Any) -> np.ndarray:
    """A float64 copy of an array of finite numbers."""
    if isinstance(values, np.ndarray):
        check_entries(name, *values.shape)
    try:
        table = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    refuse_where(~np.isfinite(table), name, table, "is {}, but must be finite")
    return table


def distributions(name: str, values: Any) -> np.ndarray:
    """A float64 copy of an array whose last axis holds probabilities that sum to 1."""
    return normalised(name, finite_table(name, values))


def normalised(name: str, table: np.ndarray) -> np.ndarray:
    """`distributions` for a finite table that is ours to change."""
    if table.ndim == 0 or table.size == 0:
        raise ValueError(f"{name} must be a non-empty array of probabilities, got shape {list(table.shape)}")
    refuse_where(table < 0, name, table, "is {}, but a probability cannot be negative")
    sums = np.asarray(table.sum(axis=-1))
    refuse_where(abs(sums - 1) > 1e-5, name, sums, "sums to {}, not 1")  # lets float32 rounding through
    table /= sums[..., None]
    return table


def generator(seed: Any) -> np.random.Generator:
    return np.random.default_rng(integer("seed", seed, 0) if isinstance(seed, Real) else seed)


def instance_rng(instance: int, stream: str) -> np.random.Generator:
    """The generator behind one part of an instance, independent of the others and of any reset seed."""
    seed = np.random.SeedSequence(integer("instance", instance, 0), spawn_key=(2020, STREAMS.index(stream)))
    return np.random.default_rng(seed)
