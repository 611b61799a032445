"""Checks of the numbers that users pass."""

from numbers import Real
from typing import Any


def whole_number(name: str, value: Any, least: int = 0) -> int:
    """`value` as an int. A whole float, such as 1e5, will do."""
    if isinstance(value, bool) or not isinstance(value, Real) or not (value % 1 == 0 and least <= value):
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)  # type: ignore[call-overload]


def optional_number(name: str, value: Any, least: int = 0) -> int | None:
    return None if value is None else whole_number(name, value, least)
