"""Many copies of one block MDP, stepped together in array arithmetic."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from bmdp_gym.arguments import generator, integer, refuse_where
from bmdp_gym.emissions import Emission
from bmdp_gym.emissions.unroll import is_built_in
from bmdp_gym.limits import check_batch
from bmdp_gym.mdp import LatentMDP


class Batch:
    """`n` independent episodes, always at the same `level`; `states` [n] holds their latent states.

    Args:
        mdp: the latent task.
        emission: what shows its states.
        n: the number of copies.
        seed: seeds their one generator.

    Raises:
        ValueError: `n` is not a positive integer, or a batch of observations would be too large.
    """

    def __init__(
        self, mdp: LatentMDP, emission: Emission, n: int, seed: int | np.random.Generator | None = None
    ) -> None:
        self.mdp, self.emission = mdp, emission
        self.n = integer("the number of copies", n, 1)
        check_batch(self.n, emission.space)
        self.rng = generator(seed)
        self.states = np.zeros(0, dtype=np.int64)
        self.level = 0
        self._carry: Any = None
        self._shown_carry: Any = None

    def reset(self) -> np.ndarray:
        """Start `n` new episodes and return their observations, [n, ...]."""
        self.level = 0
        self.states = self.mdp.sample_initial(self.n, self.rng)
        self._carry = self.emission.initial(self.n, self.rng)
        return self._observe()

    def step(self, actions: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Take one action in each copy.

        Args:
            actions: integers, [n].

        Returns:
            Observations [n, ...] and rewards [n].

        Raises:
            ResetNeeded: no episodes are under way.
            ValueError: the actions have another shape or type, or one is not the task's.
        """
        if not len(self.states):
            raise ResetNeeded("step() was called before reset()")
        if self.level == self.mdp.horizon:
            raise ResetNeeded(f"the episodes ended after {self.level} steps: call reset() before step()")
        self.states, rewards = self.mdp.sample(self.level, self.states, self._checked(actions), self.rng)
        self.level += 1
        return self._observe(), rewards

    def redraw_future(self, rng: np.random.Generator) -> None:
        """Go on with another generator, which also replaces the exogenous state drawn for the next step."""
        self.rng = rng
        if self._shown_carry is not None and is_built_in(self.emission):
            self._carry = self._shown_carry
            self._observe()

    def _checked(self, actions: ArrayLike) -> np.ndarray:
        given, limit = np.asarray(actions), self.mdp.n_actions
        if given.shape != (self.n,) or given.dtype.kind not in "iu":
            raise ValueError(f"actions must be {self.n} integers, got {given.dtype} of shape {given.shape}")
        refuse_where(
            (given < 0) | (given >= limit), "actions", given, f"is {{}}, not an action below {limit}"
        )
        return given.astype(np.int64, copy=False)

    def _observe(self) -> np.ndarray:
        levels = np.full(self.n, self.level)
        self._shown_carry = self._carry
        observations, self._carry = self.emission.sample(self.states, levels, self._carry, self.rng)
        return observations
