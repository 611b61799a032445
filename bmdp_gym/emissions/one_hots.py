"""The one-hot means of many states, without their table."""

from typing import Any

import numpy as np

from bmdp_gym.limits import check_entries

MAX_STORED_ENTRIES = 1_000_000  # up to here a table is small, and the quickest to read


class OneHotRows:
    """Stands in for `np.eye(n, dim)` in float32, and builds the rows that are asked for."""

    def __init__(self, n: int, dim: int) -> None:
        self.shape = n, dim

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> np.ndarray:
        if isinstance(index, tuple):
            return np.asarray(self)[index]
        states = np.arange(len(self))[index]
        return self.take(states.ravel()).reshape(*states.shape, self.shape[1])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        check_entries("the emission's means", *self.shape, entry_bytes=4)
        return np.eye(*self.shape, dtype=np.float32)

    def take(self, states: np.ndarray, axis: int = 0) -> np.ndarray:
        rows = np.zeros((len(states), self.shape[1]), dtype=np.float32)
        rows[np.arange(len(states)), states] = 1
        return rows

    def min(self) -> np.float32:
        return np.float32(0)

    def max(self) -> np.float32:
        return np.float32(1)


def one_hot_rows(n: int, dim: int) -> Any:
    """The one-hots of `n` states, padded to `dim`."""
    return np.eye(n, dim, dtype=np.float32) if n * dim <= MAX_STORED_ENTRIES else OneHotRows(n, dim)


def widened(means: Any, dim: int) -> Any:
    """Means [S, d], padded with zeros to `dim`."""
    n, width = means.shape
    if isinstance(means, OneHotRows):
        return OneHotRows(n, dim)
    check_entries("the emission's means", n, dim, entry_bytes=4)
    return np.pad(means, ((0, 0), (0, dim - width)))
