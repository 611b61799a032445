"""Transitions as short lists of outcomes, which is how every task stores them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bmdp_gym.arguments import finite_table, refuse_where
from bmdp_gym.limits import check_entries, check_outcomes


@dataclass(frozen=True, eq=False)
class Successors:
    """Sparse transitions for a `LatentMDP`: each state and action lists K outcomes.

    A row may name a state twice, and fills any spare places with a probability of 0.

    Attributes:
        states: the next state of each outcome, as integers [H,S,A,K], or [S,A,K] for a stationary task.
        probabilities: the chance of each, in any shape that broadcasts to that one.
    """

    states: ArrayLike
    probabilities: ArrayLike = 1.0

    def tables(self) -> tuple[np.ndarray, np.ndarray]:
        """Copies of the states and the probabilities, of one shape.

        Raises:
            ValueError: a shape or a state is wrong, or there are too many outcomes.
        """
        states = np.asarray(self.states)
        if states.ndim not in (3, 4) or states.dtype.kind not in "iu" or states.size == 0:
            given = f"{states.dtype} of shape {list(states.shape)}"
            raise ValueError(f"successors must be integers of shape [H,S,A,K] or [S,A,K], got {given}")
        check_outcomes(*states.shape)
        n = states.shape[-3]
        refuse_where((states < 0) | (states >= n), "successors", states, f"is {{}}, not a state below {n}")
        given_chances, chances = finite_table("probabilities", self.probabilities), np.empty(states.shape)
        try:
            chances[:] = given_chances
        except ValueError:
            shapes = f"{list(states.shape)}, got {list(given_chances.shape)}"
            raise ValueError(f"probabilities must broadcast to the successors' shape {shapes}") from None
        return np.array(states, dtype=np.int64, order="C"), chances


def in_state_order(states: np.ndarray, probabilities: ArrayLike) -> Successors:
    """Outcomes sorted by state, so that a seed picks the one that it would pick from a dense table."""
    order = np.argsort(states, axis=-1, kind="stable")
    chances = np.broadcast_to(probabilities, states.shape)
    return Successors(np.take_along_axis(states, order, axis=-1), np.take_along_axis(chances, order, axis=-1))


def possible_outcomes(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The states and probabilities [..., K] of a dense table [..., S], K being the most in any row."""
    impossible = table == 0
    width = table.shape[-1] - int(impossible.sum(axis=-1).min())
    states = np.argsort(impossible, axis=-1, kind="stable")[..., :width].copy()
    return states, np.take_along_axis(table, states, axis=-1)


def dense_rows(states: np.ndarray, probabilities: np.ndarray, n_states: int) -> np.ndarray:
    """The dense table [..., S] of outcomes [..., K]."""
    *rows, width = states.shape
    check_entries("dense transitions", *rows, n_states)
    n_rows = math.prod(rows)
    places = np.arange(n_rows)[:, None] * n_states + states.reshape(n_rows, width)
    return np.bincount(places.ravel(), probabilities.ravel(), n_rows * n_states).reshape(*rows, n_states)


class TransitionView:
    """Stands in for an array [H,S,A,S] that is too large to build, and builds the rows that are asked for.

    The level, state and action take any NumPy index. The next state takes an integer or a slice.
    """

    ndim = 4

    def __init__(self, states: np.ndarray, probabilities: np.ndarray, horizon: int) -> None:
        shape = horizon, *states.shape[1:]
        self._tables = np.broadcast_to(states, shape), np.broadcast_to(probabilities, shape)
        self.shape = (*shape[:3], shape[1])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        parts = index if isinstance(index, tuple) else (index,)
        rows, ahead = parts[:3], parts[3:]
        by_position = all(part is not ... and part is not None and np.ndim(part) < 2 for part in rows)
        if not by_position or not all(isinstance(part, int | np.integer | slice) for part in ahead):
            raise IndexError("index these transitions as [level, state, action], then by an integer or slice")
        states, probabilities = (table[rows] for table in self._tables)
        return dense_rows(states, probabilities, self.shape[3])[..., *ahead][()]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return dense_rows(*self._tables, self.shape[3])
