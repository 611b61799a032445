"""Stable-Baselines3 seeds and draws from the global generators. This lends it some of its own."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


class GlobalGenerators:
    """States for the generators of `random`, NumPy and, if it is imported, torch on the CPU."""

    def __init__(self, seed: int) -> None:
        self._own = [random.Random(seed).getstate(), np.random.RandomState(seed).get_state()]
        if torch := sys.modules.get("torch"):
            self._own.append(torch.Generator().manual_seed(seed).get_state())

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Within this block they replace the caller's."""
        callers = _exchanged(self._own)
        try:
            yield
        finally:
            self._own = _exchanged(callers)


def _exchanged(states: list[Any]) -> list[Any]:
    before: list[Any] = [random.getstate(), np.random.get_state()]  # noqa: NPY002
    random.setstate(states[0])
    np.random.set_state(states[1])  # noqa: NPY002
    if len(states) > 2:
        before.append(sys.modules["torch"].get_rng_state())
        sys.modules["torch"].set_rng_state(states[2])
    return before
