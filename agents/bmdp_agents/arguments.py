"""Checks of the values that users pass."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from bmdp_agents.protocols import Array


def whole_number(name: str, value: Any, least: int = 0) -> int:
    """`value` as an int. A whole float, such as 1e5, will do."""
    if isinstance(value, bool) or not isinstance(value, Real) or value % 1 != 0 or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)  # type: ignore[call-overload]


def optional_number(name: str, value: Any, least: int = 0) -> int | None:
    """`whole_number`, or None for None."""
    return None if value is None else whole_number(name, value, least)


def finite_number(name: str, value: Any, least: float = -math.inf) -> float:
    """`value` as a float. Raises `ValueError` unless it is a finite number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value) or value < least:
        bound = f" of at least {least:g}" if least > -math.inf else ""
        raise ValueError(f"{name} must be a finite number{bound}, not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """`value` as a bool. Raises `ValueError` unless it is true or false, since "no" would count as true."""
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def checked_levels(level: Any, n: int, horizon: int | None) -> Array:
    """Levels [n] from one level or one for each observation. With no horizon they are all 0."""
    levels = np.asarray(level)
    if levels.dtype.kind not in "iu" or levels.shape not in ((), (n,)):
        raise ValueError(f"level must be an integer, or one for each observation, not {level!r:.80}")
    if horizon and not ((levels >= 0) & (levels <= horizon)).all():
        raise ValueError(f"level must be from 0 to {horizon}, not {level!r:.80}")
    return np.broadcast_to(levels * bool(horizon), n)
