"""The contracts between an agent and its two parts, the decoder and the tabular learner."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from bmdp_agents.schema import saved

Array = NDArray[Any]
NONE = -1  # stands for a missing row, action or label in integer arrays


@saved("tabular-spec")
@dataclass(frozen=True)
class TabularSpec:
    """What a learner is told about its task. With no horizon the task is stationary and discounted.

    Attributes:
        n_states: Every state is below this, unless the learner `grows`.
        n_actions: Actions count from 0 and are below this.
        horizon: The number of levels, or None.
        discount: 1 where there is a horizon.
        total_episodes: The length of training, where it is known.
        max_return: The best possible expected return, where it is known.
    """

    n_states: int
    n_actions: int
    horizon: int | None
    discount: float = 1.0
    total_episodes: int | None = None
    max_return: float | None = None


@saved("episode", optional="masks start")
@dataclass(frozen=True)
class Episode:
    """An episode on integer states or, on a stationary task, a short segment of one.

    Attributes:
        states: [T + 1].
        actions: [T], counted from 0.
        rewards: [T].
        terminated: Whether nothing more could have been earned, which a time limit does not imply.
        masks: [T + 1, actions], true where an action was allowed. None if all always were. The last row is
            all false where it is not known.
        start: How many steps of the episode came before this segment.
    """

    states: Array
    actions: Array
    rewards: Array
    terminated: bool
    masks: Array | None = None
    start: int = 0


@saved("trajectory", optional="masks start")
@dataclass(frozen=True)
class Trajectory:
    """An `Episode` before decoding. With a horizon, row t is at level t; without, all are at level 0.

    Attributes:
        observations: [T + 1, features].
        actions: [T], counted from 0.
        rewards: [T].
        terminated: As in `Episode`, like `masks` and `start`.
    """

    observations: Array
    actions: Array
    rewards: Array
    terminated: bool
    masks: Array | None = None
    start: int = 0


@saved("experience", optional="history_tested history_doubt history_splits")
@dataclass(frozen=True)
class Experience:
    """The observations that an agent has kept, one a row, with what happened around each.

    Attributes:
        observations: [n, features]. Pictures keep their type, such as `uint8`.
        levels: [n].
        actions: [n], the action taken on seeing the row; NONE at the end of a trajectory.
        rewards: [n], the reward for that action.
        successors: [n], the row that came next; NONE if there is none, or it was not kept.
        labels: [n], the row's label so far, to start from; NONE if it has none.
        shape: The shape that a row had as a picture, when it was one.
        history_tested: Whether memory tests what the episode so far tells, so that the decoder need not.
        history_doubt: What that test found, if history matters and no split captures it.
        history_splits: How many splits memory holds. Each shows that actions matter.
        history_evidence: A function of some rows, in order, their labels and finer ones. It gives the nats by
            which the finer labels and their history tell more of what follows than either does alone.
    """

    observations: Array
    levels: Array
    actions: Array
    rewards: Array
    successors: Array
    labels: Array
    shape: tuple[int, ...] | None = None
    history_tested: bool = False
    history_doubt: str | None = None
    history_splits: int = 0
    history_evidence: Callable[[Array, Array, Array], float] | None = None

    _unsaved = ("history_evidence",)


@runtime_checkable
class TabularLearner(Protocol):
    """Explores and learns on integer states. It can be rebuilt by replaying its `update` calls."""

    def act(self, level: int, state: int) -> int:
        """The action to take while learning."""

    def greedy(self, level: int, state: int) -> int:
        """The action believed best. Must not change the learner or draw random numbers."""

    def update(self, episode: Episode) -> None:
        """Learn from an episode, which may have been played by another policy."""


class GrowingLearner(TabularLearner, Protocol):
    """An optional member of a learner."""

    grows: bool  # true: it takes states beyond `spec.n_states`, so it is not rebuilt when more appear


class RelearningLearner(TabularLearner, Protocol):
    """An optional member of a learner, which then is not rebuilt when the decoder relabels the past."""

    def relearn(self, episodes: Iterable[Episode]) -> None:
        """Replace all experience with these episodes, and keep whatever does not depend on labels.

        A state whose label is no longer known is NONE. Steps from or to it should be skipped.
        """


class MaskingLearner(TabularLearner, Protocol):
    """An optional member of a learner, which then is told the environment's action masks.

    To any other learner, a masked action is another name for the next allowed one.
    """

    takes_masks: bool  # true: `act` and `greedy` get the step's mask, and plans should heed `Episode.masks`

    def act(self, level: int, state: int, mask: Array | None = None) -> int:
        """The action to take while learning, among those that `mask` [actions] allows."""

    def greedy(self, level: int, state: int, mask: Array | None = None) -> int:
        """The action believed best, among those that `mask` [actions] allows."""


LearnerFactory = Callable[[TabularSpec, np.random.Generator], TabularLearner]


@runtime_checkable
class Decoder(Protocol):
    """A clusterer in scikit-learn's style, which sees observations alone.

    Without `predict`, it needs `fit_predict(X)` or `labels_`.
    """

    def fit(self, X: Array) -> Any:
        """Find clusters in observations [n, features]."""

    def predict(self, X: Array) -> Array:
        """The integer labels [n] of observations [n, features]."""


@runtime_checkable
class DynamicsDecoder(Protocol):
    """A decoder that also sees levels, actions and rewards.

    Labels are small non-negative integers. They may be permuted by each `refit`: the agent matches them.
    It may also have any member of `StepDecoder`, `WatchingDecoder` and `JudgingDecoder`.
    """

    def refit(self, experience: Experience, rng: np.random.Generator) -> None:
        """Fit to everything kept so far."""

    def decode(self, observations: Array, levels: Array) -> Array:
        """Labels [n] for observations [n, features] at levels [n]. Changes nothing."""


class StepDecoder(DynamicsDecoder, Protocol):
    """An optional member of a decoder. Without it, each step is decoded as a batch of one."""

    def decode_one(self, observation: Array, level: int) -> int:
        """What `decode` gives for one observation [features]."""


class WatchingDecoder(DynamicsDecoder, Protocol):
    """Optional members of a decoder that changes between refits. It may have any of them alone."""

    surprised: bool  # true asks for a refit now; read after each trajectory
    notices_new_states: bool  # true says that `watch` catches them, so refits may be rarer

    def watch(self, observations: Array, levels: Array) -> Array:
        """Like `decode`, for each fresh trajectory. It may add states, and must keep the old ones' labels."""


class JudgingDecoder(DynamicsDecoder, Protocol):
    """Optional members of a decoder that can doubt its own labels. It may have any of them alone."""

    clean: bool  # whether the labels behave as the states of a block MDP do; sweeps record it
    doubt: str | None  # if not, why; messages quote it
    undecided: bool  # true while `doubt` only says that there are too few steps to tell; nothing warns then

    def recognises(self, observations: Array, levels: Array) -> Array:
        """Which observations [n, features] at levels [n] match a known state. `plan` asks this of a goal."""
