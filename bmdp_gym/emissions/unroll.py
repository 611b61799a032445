"""Drawing ahead what every state would show one copy, which spares a single step its NumPy calls."""

import math
from typing import Any

import numpy as np

from bmdp_gym.emissions.base import Emission, Memoryless, Wrapped, layers
from bmdp_gym.emissions.distracted import Distracted

MAX_VALUES_PER_LEVEL = 512  # beyond this, drawing for unvisited states costs more than the calls it saves


def is_built_in(emission: Emission) -> bool:
    """Whether every layer is one of ours, whose carry moves on whatever was shown and is never changed."""
    return all(type(layer).__module__.startswith(f"{__package__}.") for layer in layers(emission))


def worth_unrolling(emission: Emission, n_states: int) -> bool:
    """Only for our own classes: a user's emission may have memory, or be slow."""
    known = all(isinstance(layer, Wrapped | Distracted | Memoryless) for layer in layers(emission))
    ours = known and is_built_in(emission)
    shape = emission.space.shape
    return ours and bool(shape) and n_states * math.prod(shape or ()) <= MAX_VALUES_PER_LEVEL


def unroll(
    emission: Emission, n_states: int, levels: np.ndarray, carry: Any, rng: np.random.Generator
) -> tuple[np.ndarray, Any]:
    """Observations [T * S, ...] of each state at T consecutive levels, level by level, and their carries."""
    if isinstance(emission, Wrapped):
        inner, carry = unroll(emission.inner, n_states, levels, carry, rng)
        return emission.transform(inner, levels.repeat(n_states)), carry
    if isinstance(emission, Distracted):
        inner, inner_carry = unroll(emission.inner, n_states, levels, carry[0], rng)
        shown, chains = emission.trace_chains(carry[1], len(levels), rng)
        joined = np.concatenate([inner, shown.repeat(n_states, axis=0)], axis=1, dtype=np.float32)
        return joined, (inner_carry, chains)
    return emission.sample(np.arange(len(levels) * n_states) % n_states, levels.repeat(n_states), carry, rng)


def carry_at(carries: Any, row: int) -> Any:
    """The carry that `unroll` showed at one of its levels; -1 gives the one after the last."""
    return None if carries is None else (carry_at(carries[0], row), carries[1][row][None])
