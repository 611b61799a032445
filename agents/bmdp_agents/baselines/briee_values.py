"""BRIEE's planner: least-squares value iteration on the features one-hot(action) ⊗ softmax(decoder)."""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.baselines.samples import Steps
from bmdp_agents.neural.arrays import Affine
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

RIDGE = 1.0  # the authors' λ for value iteration


@saved("briee-game")
@dataclass(frozen=True)
class Game:
    """The settings of the game between decoders and test functions, as `BrieeAgent` describes them."""

    n_states: int
    rounds: int
    updates: int
    hidden: int
    learning_rate: float
    batch_size: int


@saved("briee-values")
@dataclass(frozen=True)
class LevelValues:
    """The action values of a level. The features' covariance has one block for each action."""

    decoder: Affine
    weights: Array  # [states, actions]
    widths: Array  # [actions, states, states] each block's inverse, times the squared weight of the bonus
    ceiling: float

    def __call__(self, rows: Array) -> Array:
        """The values [n, actions] of observations [n, features], or [actions] of one."""
        chances = _softmax(self.decoder(rows))
        bonus = np.sqrt(np.einsum("...i,aij,...j->...a", chances, self.widths, chances))
        return np.minimum(chances @ self.weights + bonus, self.ceiling)


def least_squares_value_iteration(
    levels: dict[int, Steps], decoders: dict[int, Affine], n_actions: int, bonus: float, ceiling: float
) -> dict[int, LevelValues]:
    """The values of each level that has steps, with `bonus` × √(φᵀΣ⁻¹φ) added and at most `ceiling`."""
    values: dict[int, LevelValues] = {}
    for level in sorted(levels, reverse=True):
        steps, targets = levels[level], levels[level].rewards
        if level + 1 in values:
            targets = targets + values[level + 1](steps.following).max(axis=1) * steps.going_on
        chances = _softmax(decoders[level](steps.observations))
        taken = np.eye(n_actions)[steps.actions].T[:, None] * chances.T  # [actions, states, n]
        inverses = np.linalg.inv(taken @ chances + RIDGE * np.eye(chances.shape[1]))
        weights = np.einsum("aij,aj->ia", inverses, taken @ targets)
        values[level] = LevelValues(decoders[level], weights, bonus**2 * inverses, ceiling)
    return values


def _softmax(scores: Array) -> Array:
    """SciPy's takes several times as long on the single row that each step needs."""
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)
