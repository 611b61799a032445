"""The contracts between an agent and its two parts, the decoder and the tabular learner."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
NONE = -1  # stands for a missing row, action or label in integer arrays


@dataclass(frozen=True)
class TabularSpec:
    """What a learner is told about its task. With no horizon the task is stationary and discounted."""

    n_states: int
    n_actions: int
    horizon: int | None
    discount: float = 1.0
    total_episodes: int | None = None
    max_return: float | None = None


@dataclass(frozen=True)
class Episode:
    """An episode on integer states or, on a stationary task, a short segment of one."""

    states: Array  # [T + 1]
    actions: Array  # [T]
    rewards: Array  # [T]
    terminated: bool


@dataclass(frozen=True)
class Trajectory:
    """An `Episode` before decoding. With a horizon, row t is at level t; without, all are at level 0."""

    observations: Array  # [T + 1, features]
    actions: Array  # [T], counted from 0
    rewards: Array  # [T]
    terminated: bool


@dataclass(frozen=True)
class Experience:
    """The observations that an agent has kept, one a row, with what happened around each."""

    observations: Array  # [n, features]
    levels: Array  # [n]
    actions: Array  # [n] the action taken on seeing the row; NONE at the end of a trajectory
    rewards: Array  # [n] the reward for that action
    successors: Array  # [n] the row that came next; NONE if there is none, or it was not kept
    labels: Array  # [n] the row's label so far, to start from; NONE if it has none


@runtime_checkable
class TabularLearner(Protocol):
    """Explores and learns on integer states. It can be rebuilt by replaying its `update` calls."""

    def act(self, level: int, state: int) -> int:
        """The action to take while learning."""

    def greedy(self, level: int, state: int) -> int:
        """The action believed best. Must not change the learner or draw random numbers."""

    def update(self, episode: Episode) -> None:
        """Learn from an episode, which may have been played by another policy."""


LearnerFactory = Callable[[TabularSpec, np.random.Generator], TabularLearner]


@runtime_checkable
class Decoder(Protocol):
    """A clusterer in scikit-learn's style, which sees observations alone."""

    def fit(self, X: Array) -> Any: ...

    def predict(self, X: Array) -> Array: ...


@runtime_checkable
class DynamicsDecoder(Protocol):
    """A decoder that also sees levels, actions and rewards.

    Labels are small non-negative integers. They may be permuted by each `refit`: the agent matches them.
    The optional members `decode_one`, `watch`, `surprised` and `notices_new_states` are in docs/agent.md.
    """

    def refit(self, experience: Experience, rng: np.random.Generator) -> None:
        """Fit to everything kept so far."""

    def decode(self, observations: Array, levels: Array) -> Array:
        """Labels [n] for observations [n, features] at levels [n]. Changes nothing."""
