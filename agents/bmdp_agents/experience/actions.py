"""Numbers the actions of a finite space from 0, as learners count them."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

MAX_COMBINATIONS = 4096  # twelve switches; a tabular learner tries every combination in every state


def next_allowed(action: int, mask: Array | None) -> int:
    """The action itself or, if it is masked, the next one that is not, counting round."""
    while mask is not None and not mask[action]:
        action = (action + 1) % len(mask)
    return action


@saved("actions")
@dataclass(frozen=True)
class Actions:
    """A `Discrete`, `MultiDiscrete` or `MultiBinary` space. In an index, the last entry varies fastest.

    Args:
        sizes: How many values each entry of an action has.
        start: The least value of each entry.
        shape: That of an action, which is () for a `Discrete` space.
        dtype: The name of an action's type.
    """

    sizes: tuple[int, ...]
    start: tuple[int, ...]
    shape: tuple[int, ...] = ()
    dtype: str = "int64"

    @classmethod
    def of(cls, space: spaces.Space) -> "Actions":
        """The numbering of a space. Raises `ValueError` if it is of another kind or too large."""
        if isinstance(space, spaces.Discrete):
            return cls((int(space.n),), (int(space.start),))
        if not isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
            raise ValueError(
                f"The agents need a Discrete, MultiDiscrete or MultiBinary action space, not {space}. For "
                "continuous actions, list a few choices and use gymnasium.wrappers.TransformAction(env, "
                "lambda index: choices[index], gymnasium.spaces.Discrete(len(choices)))."
            )
        sizes, start = (
            tuple(np.broadcast_to(getattr(space, name, binary), space.shape).ravel().tolist())
            for name, binary in (("nvec", 2), ("start", 0))
        )
        if (n := math.prod(sizes)) > MAX_COMBINATIONS:
            count = f"{n:,}" if n < 10**15 else f"about 10^{math.log10(n):.0f}"
            raise ValueError(
                f"{space} has {count} combinations of actions; the limit is {MAX_COMBINATIONS:,}"
            )
        return cls(sizes, start, space.shape, np.dtype(space.dtype).name)

    @property
    def n(self) -> int:
        """How many actions there are."""
        return math.prod(self.sizes)

    @property
    def are_indices(self) -> bool:
        """Whether each action is its own index."""
        return not self.shape and self.start == (0,)

    def __str__(self) -> str:
        if not self.shape:
            return str(spaces.Discrete(self.n, start=self.start[0]))
        return f"actions of shape {self.shape} with {self.sizes} values from {self.start}"

    def to_env(self, index: int) -> Any:
        """The action with this index: an int for a `Discrete` space, and else an array."""
        return self.many_to_env([index])[0] if self.shape else index + self.start[0]

    def many_to_env(self, indices: Any) -> Array:
        """The actions [n, *shape] with these indices [n]."""
        indices = np.asarray(indices, np.int64)
        if not self.shape:
            return indices + self.start[0]
        entries = np.stack(np.unravel_index(indices, self.sizes), axis=-1) + self.start
        return entries.reshape(len(indices), *self.shape).astype(self.dtype)

    def mask(self, given: Any) -> Array | None:
        """The allowed indices [n] by an environment's mask, or None if it allows all actions or none.

        Where an action has several entries, the mask may list the values of each entry in turn.

        Raises:
            ValueError: If the mask does not fit the space.
        """
        if given is None:
            return None
        parts = given if isinstance(given, tuple) and self.shape else [given]
        flat = np.concatenate([np.ravel(part) for part in parts])
        if flat.dtype.kind not in "biuf" or len(flat) not in (sum(self.sizes), self.n) or (flat < 0).any():
            raise ValueError(
                f"An action mask must hold a 0 or 1 for each of the {sum(self.sizes)} choices in {self}, not "
                f"{given!r:.80}. To ignore an environment's masks, pass action_masks=False."
            )
        allowed = flat != 0
        if len(self.sizes) > 1 and len(flat) == sum(self.sizes):
            entries = np.split(allowed, np.cumsum(self.sizes[:-1]))
            allowed = functools.reduce(np.logical_and.outer, entries).ravel()
        return allowed if 0 < np.count_nonzero(allowed) < len(allowed) else None

    def masks(self, given: Any, n: int) -> Array:
        """The allowed indices [n, actions] by one mask for all n copies, or by a mask for each."""
        several = not (isinstance(given, tuple) and self.shape) and np.ndim(given) > 1
        found = [self.mask(each) for each in (given if several else [given])]
        if len(found) not in (1, n):
            raise ValueError(f"action_masks has {len(found)} masks for {n} observations")
        return np.broadcast_to(
            [np.ones(self.n, bool) if each is None else each for each in found], (n, self.n)
        )

    def index(self, action: Any) -> int:
        """The index of one action. Raises `ValueError` if it is not in the space."""
        if type(action) is int and not self.shape and 0 <= action - self.start[0] < self.sizes[0]:
            return action - self.start[0]
        return self.indices([action]).item()

    def indices(self, actions: Any) -> Array:
        """The indices [n] of actions [n, *shape]. Raises `ValueError` if one is not in the space."""
        given = np.asarray(actions)
        if given.dtype.kind in "biuf" and given.ndim and given.size == len(given) * len(self.sizes):
            entries = given.reshape(len(given), len(self.sizes)) - np.array(self.start)
            valid = ((entries >= 0) & (entries < self.sizes) & (entries == np.floor(entries))).all(axis=1)
            if valid.all():
                return np.ravel_multi_index(tuple(entries.astype(np.int64).T), self.sizes)
            given = given[~valid][0]
        raise ValueError(f"The action space is {self}, which does not hold {given.tolist()!r:.80}")
