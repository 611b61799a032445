"""Checks of the numbers that users pass."""

from numbers import Real
from typing import Any

import numpy as np

from bmdp_agents.protocols import Array


def whole_number(name: str, value: Any, least: int = 0) -> int:
    """`value` as an int. A whole float, such as 1e5, will do."""
    if isinstance(value, bool) or not isinstance(value, Real) or value % 1 != 0 or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)  # type: ignore[call-overload]


def optional_number(name: str, value: Any, least: int = 0) -> int | None:
    return None if value is None else whole_number(name, value, least)


def checked_levels(level: Any, n: int, horizon: int | None) -> Array:
    """Levels [n] from one level or one for each observation. With no horizon they are all 0."""
    levels = np.asarray(level)
    if levels.dtype.kind not in "iu" or levels.shape not in ((), (n,)):
        raise ValueError(f"level must be an integer, or one for each observation, not {level!r:.80}")
    if horizon and not ((levels >= 0) & (levels <= horizon)).all():
        raise ValueError(f"level must be from 0 to {horizon}, not {level!r:.80}")
    return np.broadcast_to(levels * bool(horizon), n)
