"""An array that grows at its end, and a way to work on a large one in parts."""

import math
from collections.abc import Iterator

import numpy as np

from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

BLOCK_ENTRIES = 2**21  # of the rows that are worked on at once, so that nothing copies them all
CACHED_ENTRIES = 2**18  # of a block that stays in the processor's cache
GROWTH = 1.5


def blocks(rows: Array, n: int | None = None, entries: int = BLOCK_ENTRIES) -> Iterator[slice]:
    """Slices of about so many entries that cover the rows, or n rows like them. There is at least one."""
    n, length = len(rows) if n is None else n, 1 + entries // max(math.prod(rows.shape[1:]), 1)
    return (slice(start, min(start + length, n)) for start in range(0, max(n, 1), length))


@saved("column", "_buffer _size _limit")
class Column:
    """Entries of one type and width. No spare room is kept beyond `limit` of them."""

    def __init__(self, dtype: type | np.dtype, width: tuple[int, ...] = (), limit: float = np.inf) -> None:
        self._buffer: Array = np.zeros((0, *width), dtype)
        self._size, self._limit = 0, limit

    def __len__(self) -> int:
        return self._size

    @property
    def values(self) -> Array:
        """A view of the entries."""
        return self._buffer[: self._size]

    def grow(self, n: int) -> Array:
        """Add n entries and return them, to be filled in."""
        size = self._size + n
        if size > len(self._buffer):
            shape = max(size, int(min(GROWTH * size, self._limit))), *self._buffer.shape[1:]
            try:
                self._buffer.resize(shape)  # needs no second copy
            except ValueError:  # someone holds a view
                old, self._buffer = self.values, np.zeros(shape, self._buffer.dtype)
                self._buffer[: self._size] = old
        self._size = size
        return self._buffer[size - n : size]

    def keep(self, indices: Array) -> None:
        """Keep these entries, given in rising order."""
        for block in blocks(self._buffer, len(indices)):
            self._buffer[block] = self._buffer[indices[block]]
        self._size = len(indices)
