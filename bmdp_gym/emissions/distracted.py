"""Exogenous distractors: Markov chains that no action affects."""

from typing import Any

import numpy as np

from bmdp_gym.arguments import integer, number
from bmdp_gym.emissions.base import Emission, float_box, vector_space
from bmdp_gym.emissions.noise import MAX_SCALE, SIGMA_BOUND, normal

MAX_CHAINS = 1000  # and as many values each: far more than can be told apart, yet quick to build


class Distracted:
    """Any vector emission, then the one-hots of independent chains, times `loudness`, plus N(0, noise²).

    Each chain has `n_values` values, and is redrawn uniformly with probability `redraw` at every step.
    """

    is_wrapper = True

    def __init__(
        self,
        inner: Emission,
        n_chains: int = 8,
        *,
        loudness: float = 2.0,
        noise: float = 0.1,
        n_values: int = 4,
        redraw: float = 0.1,
    ) -> None:
        space = vector_space(inner, "n_chains above 0")
        self.inner, self.n_states = inner, getattr(inner, "n_states", None)
        self.n_chains = integer("n_chains", n_chains, 1, MAX_CHAINS)
        self.n_values = integer("n_values", n_values, 2, MAX_CHAINS)
        self.loudness = number("loudness", loudness, 0, MAX_SCALE)
        self.noise = number("noise", noise, 0, MAX_SCALE)
        self.redraw = number("redraw", redraw, 0, 1)
        self._starts = np.arange(self.n_chains) * self.n_values
        reach = np.full(self.n_chains * self.n_values, 1.001 * SIGMA_BOUND * self.noise)
        low, high = np.append(space.low, -reach), np.append(space.high, self.loudness + reach)
        self.space = float_box(low, high, len(low))

    def initial(self, n: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
        return self.inner.initial(n, rng), rng.integers(self.n_values, size=(n, self.n_chains))

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        inner_carry, chains = carry
        signal, inner_carry = self.inner.sample(states, levels, inner_carry, rng)
        observations = np.concatenate([signal, self._show(chains, rng)], axis=1, dtype=np.float32)
        redrawn, fresh = self._redraws(len(chains), rng)
        return observations, (inner_carry, np.where(redrawn, fresh, chains))

    def run_chains(
        self, chains: np.ndarray, steps: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """What one copy's chains [1, n_chains] show over `steps` steps, and their values after that."""
        redrawn, fresh = self._redraws(steps + 1, rng)
        fresh[0] = chains[0]
        last_redraw = np.maximum.accumulate(redrawn * np.arange(steps + 1)[:, None])
        values = fresh[last_redraw, np.arange(self.n_chains)]
        return self._show(values[:-1], rng), values[-1:]

    def _redraws(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        coins, fresh = rng.random((2, n, self.n_chains))
        return coins < self.redraw, (fresh * self.n_values).astype(np.int64)

    def _show(self, chains: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        shown = normal((len(chains), self.n_chains * self.n_values), self.noise, rng)
        shown[np.arange(len(chains))[:, None], self._starts + chains] += self.loudness
        return shown
