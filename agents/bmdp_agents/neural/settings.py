"""The settings of training, checked when an agent is made."""

from dataclasses import dataclass
from typing import Any

from bmdp_agents.arguments import finite_number, whole_number
from bmdp_agents.schema import saved


def positive(name: str, value: Any) -> float:
    """`value` as a float. Raises `ValueError` unless it is finite and above 0."""
    if finite_number(name, value) <= 0:
        raise ValueError(f"{name} must be above 0, not {value!r}")
    return float(value)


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
