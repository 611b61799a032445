"""The empirical model: what followed each level, state and action, stored sparsely."""

import numpy as np

from bmdp_agents.protocols import NONE, Array, Episode, TabularSpec
from bmdp_agents.saving.schema import saved

PENDING_STEPS = 20_000  # episodes are counted in batches, of a size that bounds temporary arrays
END = 0  # the successor of a last step; state s is successor s + 1


@saved("counts", "horizon visits reward_sums reward_squares edges edge_counts _pending _pending_steps")
class Counts:
    """Visits and rewards as [levels, states, actions], and a sorted list of the transitions seen.

    The tables grow with the states. A step from or to the state NONE is skipped.
    """

    def __init__(self, spec: TabularSpec) -> None:
        self.horizon = spec.horizon
        shape = spec.horizon or 1, 1, spec.n_actions
        self.visits = np.zeros(shape)
        self.reward_sums = np.zeros(shape)
        self.reward_squares = np.zeros(shape)
        self.edges = np.zeros(0, np.int64)  # flat indices into [levels, states, actions, 1 + states]
        self.edge_counts = np.zeros(0)
        self._pending: list[Episode] = []
        self._pending_steps = 0

    @property
    def n_states(self) -> int:
        return self.visits.shape[1]

    def add(self, episode: Episode) -> None:
        if len(episode.actions):
            self._pending.append(episode)
            self._pending_steps += len(episode.actions)
        if self._pending_steps >= PENDING_STEPS:
            self.flush()

    def flush(self) -> None:
        """Count the pending episodes. When this is called makes no difference to the result."""
        if not self._pending:
            return
        episodes, self._pending, self._pending_steps = self._pending, [], 0
        lengths = np.array([len(episode.actions) for episode in episodes])
        ends = lengths.cumsum()
        states = np.concatenate([episode.states[:-1] for episode in episodes]).astype(np.int64)
        successors = np.concatenate([episode.states[1:] for episode in episodes]).astype(np.int64)
        actions = np.concatenate([episode.actions for episode in episodes])
        rewards = np.concatenate([episode.rewards for episode in episodes]).astype(float)
        levels = np.arange(ends[-1]) - np.repeat(ends - lengths, lengths) if self.horizon else 0 * states
        last = levels + 1 == (self.horizon or 0)
        last[ends - 1] |= [bool(episode.terminated) for episode in episodes]
        known = (states != NONE) & (last | (successors != NONE))
        successors = np.where(last, END, successors + 1)[known]
        states, rewards = states[known], rewards[known]
        self._grow(max(states.max(initial=0) + 1, successors.max(initial=0)))

        pairs = np.ravel_multi_index((levels[known], states, actions[known]), self.visits.shape)
        np.add.at(self.visits.reshape(-1), pairs, 1.0)
        np.add.at(self.reward_sums.reshape(-1), pairs, rewards)
        np.add.at(self.reward_squares.reshape(-1), pairs, rewards**2)
        self._count_edges(pairs * (self.n_states + 1) + successors)

    def _count_edges(self, edges: Array) -> None:
        places = np.searchsorted(self.edges, edges)
        fresh = np.unique(edges[np.append(self.edges, NONE)[places] != edges])
        if len(fresh):
            slots = np.searchsorted(self.edges, fresh)
            self.edges = np.insert(self.edges, slots, fresh)
            self.edge_counts = np.insert(self.edge_counts, slots, 0)
            places = np.searchsorted(self.edges, edges)
        np.add.at(self.edge_counts, places, 1.0)

    def _grow(self, n_states: int) -> None:
        if n_states <= self.n_states:
            return
        indices = np.unravel_index(self.edges, (*self.visits.shape, self.n_states + 1))
        padding = (0, 0), (0, n_states - self.n_states), (0, 0)
        self.visits = np.pad(self.visits, padding)
        self.reward_sums = np.pad(self.reward_sums, padding)
        self.reward_squares = np.pad(self.reward_squares, padding)
        self.edges = np.ravel_multi_index(indices, (*self.visits.shape, n_states + 1))
