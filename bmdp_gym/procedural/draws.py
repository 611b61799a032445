"""The few distributions from which recipes are drawn."""

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def pick(choices: Sequence[T], rng: np.random.Generator) -> T:
    """One of the choices, evenly."""
    return choices[int(rng.integers(len(choices)))]


def coin(rng: np.random.Generator) -> bool:
    """True half the time."""
    return pick((False, True), rng)


def count(low: int, high: int, rng: np.random.Generator) -> int:
    """An integer from `low` to `high`, log-uniformly, so that every order of magnitude is as common."""
    return min(high, int(low * ((high + 1) / low) ** rng.random()))


def amount(low: float, high: float, rng: np.random.Generator) -> float:
    """A number from `low` to `high`, log-uniformly."""
    return two_digits(low * math.pow(high / low, rng.random()))


def two_digits(value: float) -> float:
    """Rounded, so that a recipe reads well and does not depend on a processor's last bits."""
    return float(f"{value:.2g}")
