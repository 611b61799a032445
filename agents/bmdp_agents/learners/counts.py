"""What followed each level, state and action. Storage grows with the distinct transitions seen."""

from collections.abc import Sequence
from itertools import dropwhile
from typing import NamedTuple

import numpy as np

from bmdp_agents.protocols import NONE, Array, Episode, TabularSpec
from bmdp_agents.schema import saved

PENDING_STEPS = 20_000  # episodes are counted in batches, of a size that bounds temporary arrays
END = -1  # the successor of an episode's last step


class Transitions(NamedTuple):
    """The distinct transitions seen, as columns [n], sorted by the first four of them.

    Attributes:
        levels: All 0 on a stationary task.
        states: Where the step began.
        actions: What was played.
        successors: The next state, or `END` where the episode ended.
        counts: How often this happened.
        rewards: The mean reward of those steps.
        variances: The variance of their rewards.
    """

    levels: Array
    states: Array
    actions: Array
    successors: Array
    counts: Array
    rewards: Array
    variances: Array


def step_columns(episodes: Sequence[Episode], horizon: int | None) -> tuple[Array, ...]:
    """The level, state, action, successor and reward of every step [n], and whether its episode terminated
    there. There must be at least one episode, and none may be empty."""
    lengths = np.array([len(episode.actions) for episode in episodes])
    ends = lengths.cumsum()
    visited = np.concatenate([episode.states for episode in episodes], dtype=np.int64)
    steps = np.arange(ends[-1])
    places = steps + np.arange(len(episodes)).repeat(lengths)
    levels = steps - (ends - lengths).repeat(lengths) if horizon else 0 * steps
    actions = np.concatenate([episode.actions for episode in episodes])
    rewards = np.concatenate([episode.rewards for episode in episodes], dtype=float)
    terminated = np.zeros(len(steps), bool)
    terminated[ends - 1] = [episode.terminated for episode in episodes]
    return levels, visited[places], actions, visited[places + 1], rewards, terminated


@saved("counts", "horizon n_actions n_states keys sums origin lowest highest allowed _pending _pending_steps")
class Counts:
    """Counts transitions and their rewards. A step from or to the state NONE is skipped.

    Rewards are summed as differences from the first one, `origin`, so that a large constant costs no digits.

    Args:
        spec: Gives the horizon and the number of actions. States may lie beyond `spec.n_states`.

    Attributes:
        allowed: The sorted flat indices into [states, levels, actions] of all that a mask has allowed.
    """

    def __init__(self, spec: TabularSpec) -> None:
        self.horizon, self.n_actions = spec.horizon, spec.n_actions
        self.n_states = 1
        self.keys = np.zeros(0, np.int64)  # sorted flat indices into [levels, states, actions, 1 + states]
        self.sums = np.zeros((3, 0))  # per key: the steps, their rewards and their squared rewards
        self.origin = 0.0
        self.lowest, self.highest = np.inf, -np.inf  # of rewards, with 0 for the time after an early end
        self.allowed = np.zeros(0, np.int64)
        self._pending: list[Episode] = []
        self._pending_steps = 0

    def add(self, episode: Episode) -> None:
        """Note an episode or, on a stationary task, a segment of one."""
        if len(episode.actions):
            self._pending.append(episode)
            self._pending_steps += len(episode.actions)
        if self._pending_steps >= PENDING_STEPS:
            self.flush()

    def transitions(self, origin: float = 0.0, unit: float = 1.0) -> Transitions:
        """A copy of everything counted, with each reward r read as (r − `origin`) / `unit`."""
        self.flush()
        levels, states, actions, successors = np.unravel_index(self.keys, self._shape)
        counts = self.sums[0].copy()
        means, squares = self.sums[1:] / counts
        rewards, variances = (means + (self.origin - origin)) / unit, np.maximum(squares - means**2, 0)
        return Transitions(levels, states, actions, successors + END, counts, rewards, variances / unit**2)

    def is_empty(self) -> bool:
        """Whether no step has been counted."""
        self.flush()
        return not len(self.keys)

    def reward_range(self) -> float:
        """The largest difference between two rewards. While it is 0, all policies have looked alike."""
        self.flush()
        return max(self.highest - self.lowest, 0.0)

    def flush(self) -> None:
        """Count the pending episodes. When this is called makes no difference to the result."""
        if not self._pending:
            return
        episodes, self._pending, self._pending_steps = self._pending, [], 0
        self._note_masks(episodes)
        levels, states, actions, successors, rewards, terminated = step_columns(episodes, self.horizon)
        at_horizon = levels + 1 == (self.horizon or 0)
        last = at_horizon | terminated
        known = (states != NONE) & (last | (successors != NONE))
        if not known.any():
            return
        successors = np.where(last, END, successors)[known]
        states, rewards = states[known], rewards[known]
        if not len(self.keys):
            self.origin = float(rewards[0])
        earned = np.append(rewards, 0) if (last & known & ~at_horizon).any() else rewards
        self.lowest = min(self.lowest, float(earned.min()))
        self.highest = max(self.highest, float(earned.max()))
        self._grow(int(max(states.max(), successors.max())) + 1)
        keys = np.ravel_multi_index((levels[known], states, actions[known], successors - END), self._shape)
        places, rewards = self._places(keys), rewards - self.origin
        for sums, terms in zip(self.sums, (1.0, rewards, rewards**2), strict=True):
            np.add.at(sums, places, terms)

    def _note_masks(self, episodes: list[Episode]) -> None:
        """Once masks have been seen, an episode without any allows everything."""
        if not len(self.allowed):
            episodes = list(dropwhile(lambda episode: episode.masks is None, episodes))
        found = [self.allowed]
        for episode in episodes:
            states = episode.states[: self.horizon].astype(np.int64)
            masks = (
                np.ones((len(episode.actions), self.n_actions)) if episode.masks is None else episode.masks
            )
            steps, actions = masks[: self.horizon].nonzero()
            cells = states[steps] * self.horizon + steps if self.horizon else states[steps]
            found.append((cells * self.n_actions + actions)[states[steps] != NONE])
        if episodes:
            self.allowed = np.unique(np.concatenate(found))

    @property
    def _shape(self) -> tuple[int, int, int, int]:
        return self.horizon or 1, self.n_states, self.n_actions, self.n_states + 1

    def _places(self, keys: Array) -> Array:
        """Where each key is stored, after making room for the new ones."""
        places = self.keys.searchsorted(keys)
        fresh = keys[self.keys.take(places, mode="clip") != keys] if len(self.keys) else keys
        if not len(fresh):
            return places
        merged = np.concatenate([self.keys, np.unique(fresh)])
        order = merged.argsort(kind="stable")  # merges the two sorted runs in linear time
        self.sums = np.concatenate([self.sums, np.zeros((3, len(merged) - len(self.keys)))], 1).take(order, 1)
        self.keys = merged[order]
        return self.keys.searchsorted(keys)

    def _grow(self, n_states: int) -> None:
        if n_states > self.n_states:
            indices = np.unravel_index(self.keys, self._shape)
            self.n_states = n_states
            self.keys = np.asarray(np.ravel_multi_index(indices, self._shape))
