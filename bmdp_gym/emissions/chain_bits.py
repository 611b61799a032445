"""The observations of STEEL's combination lock (Levine et al. 2025)."""

import numpy as np

from bmdp_gym.arguments import instance_rng, integer, number
from bmdp_gym.emissions.base import float_box
from bmdp_gym.emissions.flipping import MAX_BITS


class ChainBits:
    """Bits, of which `state_bits` [S] hold the state's one-hot. Each other is a two-state Markov chain.

    The chains start as fair coins. Their `rates` [2, n_bits - S] are the chances of leaving 0 and of
    leaving 1 (Levine et al. 2025).

    Args:
        n_states: the states to show.
        n_bits: all the bits, at least `n_states`.
        least_rate: the rates are drawn evenly between this and 1 minus this.
        instance: seeds the rates, and which bits show the state.

    Raises:
        ValueError: an argument is out of range.
    """

    def __init__(
        self, n_states: int, n_bits: int = 512, *, least_rate: float = 0.1, instance: int = 0
    ) -> None:
        self.n_states = integer("n_states", n_states, 1)
        self.n_bits = integer("n_bits", n_bits, 1, MAX_BITS)
        if self.n_bits < self.n_states:
            raise ValueError(f"n_states={n_states} needs a bit for each state: raise n_bits from {n_bits}")
        least_rate, rng = number("least_rate", least_rate, 0, 0.5), instance_rng(instance, "emission")
        places = rng.permutation(self.n_bits)
        self.state_bits, self._chain_bits = places[: self.n_states], np.sort(places[self.n_states :])
        self.rates = rng.uniform(least_rate, 1 - least_rate, (2, len(self._chain_bits)))
        self.space = float_box(0, 1, self.n_bits)

    def initial(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """The chains of `n` copies, as booleans [n, n_bits - S]."""
        return rng.random((n, len(self._chain_bits))) < 0.5

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Bits [n, n_bits] for states [n] at levels [n], and the chains after one step."""
        bits = np.zeros((len(states), self.n_bits), dtype=np.float32)
        bits[:, self._chain_bits] = carry
        bits[np.arange(len(states)), self.state_bits[states]] = 1
        return bits, carry ^ (rng.random(carry.shape) < np.where(carry, self.rates[1], self.rates[0]))

    def log_likelihood(self, observations: np.ndarray) -> np.ndarray:
        """Scores [n, S] of observations [n, d]: 0 for the state that each shows, and -inf for the others."""
        return np.where(observations[:, self.state_bits] == 1, 0.0, -np.inf)
