"""Whole numbers that are too large for float64, held exactly in two of its columns."""

import numpy as np

from bmdp_agents.protocols import Array

EXACT_IN_FLOAT64 = 2**53


def exceeds_float64(values: Array) -> bool:
    """Whether they are integers, and float64 might round some."""
    if values.dtype.kind not in "iu" or not values.size:
        return False
    return max(int(values.max()), -int(values.min())) > EXACT_IN_FLOAT64


def split(values: Array) -> Array:
    """Float64 [n, 2k] for integers [n, k]: each cut to 53 bits, then what was cut off, which is mostly 0."""
    excess = np.maximum(np.frexp(values.astype(np.float64))[1] - 53, 0).astype(values.dtype)
    rounded = values >> excess << excess
    return np.concatenate([rounded, values - rounded], axis=1, dtype=np.float64)


def joined(columns: Array, dtype: str) -> Array:
    """The inverse of `split`."""
    rounded, rest = np.split(columns.astype(dtype), 2, axis=1)
    return rounded + rest
