"""Exogenous distractors: Markov chains that no action affects."""

import numpy as np

from bmdp_gym.arguments import integer, number
from bmdp_gym.emissions.appended import Appended
from bmdp_gym.emissions.base import Emission
from bmdp_gym.emissions.noise import MAX_SCALE, SIGMA_BOUND, normal

MAX_CHAINS = 1000  # and as many values each: far more than can be told apart, yet quick to build


class Distracted(Appended):
    """Any vector emission, then the one-hots of independent chains, times `loudness`, plus N(0, noise²).

    Each chain has `n_values` values, and is redrawn uniformly with probability `redraw` at every step.

    Args:
        inner: an emission of vectors.
        n_chains: how many chains to append.
        loudness: the height of a chain's one-hot.
        noise: the standard deviation of the noise on the chains' coordinates.
        n_values: the values of each chain.
        redraw: the chance of a redraw at each step.
        n_fixed: this many of the chains keep their first value for the whole episode.

    Raises:
        ValueError: `inner` does not emit vectors, or an argument is out of range.
    """

    def __init__(
        self,
        inner: Emission,
        n_chains: int = 8,
        *,
        loudness: float = 2.0,
        noise: float = 0.1,
        n_values: int = 4,
        redraw: float = 0.1,
        n_fixed: int = 0,
    ) -> None:
        self.n_chains = integer("n_chains", n_chains, 1, MAX_CHAINS)
        self.n_values = integer("n_values", n_values, 2, MAX_CHAINS)
        self.loudness = number("loudness", loudness, 0, MAX_SCALE)
        self.noise = number("noise", noise, 0, MAX_SCALE)
        self.redraw = number("redraw", redraw, 0, 1)
        self.n_fixed = integer("n_fixed", n_fixed, 0, self.n_chains)
        self._rates = np.where(np.arange(self.n_chains) < self.n_fixed, 0.0, self.redraw)
        self._starts = np.arange(self.n_chains) * self.n_values
        reach, width = 1.001 * SIGMA_BOUND * self.noise, self.n_chains * self.n_values
        super().__init__(inner, "n_chains above 0", width, -reach, self.loudness + reach)

    def trace_chains(
        self, chains: np.ndarray, steps: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """What one copy's chains [1, n_chains] show over `steps` steps, and their values, [steps + 1, k]."""
        redrawn, fresh = self._redraws(steps + 1, rng)
        fresh[0] = chains[0]
        last_redraw = np.maximum.accumulate(redrawn * np.arange(steps + 1)[:, None])
        values = fresh[last_redraw, np.arange(self.n_chains)]
        return self._show(values[:-1], rng), values

    def _start(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(self.n_values, size=(n, self.n_chains))

    def _advance(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        redrawn, fresh = self._redraws(len(values), rng)
        return np.where(redrawn, fresh, values)

    def _redraws(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        coins, fresh = rng.random((2, n, self.n_chains))
        return coins < self._rates, (fresh * self.n_values).astype(np.int64)

    def _show(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        shown = normal((len(values), self.n_chains * self.n_values), self.noise, rng)
        shown[np.arange(len(values))[:, None], self._starts + values] += self.loudness
        return shown
