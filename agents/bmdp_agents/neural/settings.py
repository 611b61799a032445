"""The settings of training, checked when an agent is made."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from bmdp_agents.arguments import whole_number
from bmdp_agents.saving.schema import saved


def positive(name: str, value: Any, or_zero: bool = False) -> float:
    """`value` as a float. Raises `ValueError` unless it is finite and above 0."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (0 < number < math.inf or (or_zero and number == 0)):
        least = "of at least 0" if or_zero else "above 0"
        raise ValueError(f"{name} must be a finite number {least}, not {value!r}")
    return number


@saved("training-schedule")
@dataclass(frozen=True)
class Schedule:
    """At most `epochs` passes over the data, and at most `patience` of them after the best so far."""

    learning_rate: float
    batch_size: int
    epochs: int
    patience: int

    @classmethod
    def checked(cls, learning_rate: Any, batch_size: Any, epochs: Any, patience: Any) -> "Schedule":
        return cls(
            positive("learning_rate", learning_rate),
            whole_number("batch_size", batch_size, 1),
            whole_number("epochs", epochs, 1),
            whole_number("patience", patience, 1),
        )
