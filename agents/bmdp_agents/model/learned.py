"""A snapshot of what an agent has learned about its task."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bmdp_agents.arguments import optional_number, whole_number
from bmdp_agents.experience.observations import ObservationReader
from bmdp_agents.experience.subsets import ranks_within
from bmdp_agents.model.matching import Matcher
from bmdp_agents.model.samples import Sample
from bmdp_agents.model.transitions import count_steps
from bmdp_agents.protocols import NONE, Array, TabularSpec
from bmdp_agents.running.tracker import StateTracker

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bmdp_gym import LatentMDP

MAX_DENSE_ENTRIES = 10**8  # 800 MB
MAX_SHOWN = 120  # states in a picture; more cannot be read


class LearnedModel:
    """The decoded states, and how often each step between them was seen. `DecodingAgent.model` makes one.

    With H levels, S states and A actions, tables have a first axis H only if the task has a horizon. States
    are the labels of `agent.decode`, unless memory has split those. Actions count from 0. Further learning
    changes nothing here.

    Attributes:
        n_states: S. A label that the decoder has but never gave is a state with no visits.
        n_actions: A.
        horizon: H, or None for a stationary task.
        discount: The agent's.
        labels: The label of each state, [S].
        splits: What each of memory's splits remembers, in a sentence.
        visits: How often each state was seen, [S].
        initial: The share of episodes that began in each state, [S].
        steps: Each distinct step, as columns `levels`, `states`, `actions`, `successors`, `ended`, `counts`
            and mean `rewards`. This is the sparse form of the tables, for models of any size.
        doubt: The test of being a block MDP's states that the default decoder's labels failed, or None.
    """

    def __init__(
        self,
        tracker: StateTracker,
        reader: ObservationReader,
        sample: Sample,
        spec: TabularSpec,
        unrewarded: int,
    ) -> None:
        self.n_states, self.n_actions = tracker.state_limit, spec.n_actions
        self.horizon, self.discount = spec.horizon, spec.discount
        episodes = list(tracker.episodes(gaps=True))
        self.labels, self.splits = tracker.state_labels, tracker.memory.describe()
        self.steps = count_steps(episodes, self.horizon, unrewarded)
        firsts = np.array([episode.states[0] for episode in episodes if not episode.start], np.int64)
        starts = np.bincount(firsts[firsts != NONE], minlength=self.n_states)
        self.initial = starts / max(starts.sum(), 1)
        arrivals = np.bincount(self.steps.successors, self.steps.counts, self.n_states)
        self.visits = starts + arrivals.astype(int)
        for shared in self.initial, self.visits, self.labels, *self.steps:  # with the agent's later plans
            shared.flags.writeable = False
        decided = not getattr(tracker.decoder, "undecided", False)
        self.doubt: str | None = getattr(tracker.decoder, "doubt", None) if decided else None
        self.matcher = Matcher(tracker.frozen(), reader, sample)

    def __repr__(self) -> str:
        sizes = f"n_states={self.n_states}, n_actions={self.n_actions}, horizon={self.horizon}"
        return f"LearnedModel({sizes}, steps={int(self.steps.counts.sum())})"

    @cached_property
    def counts(self) -> Array:
        """How often each action was tried in each state, [H, S, A]."""
        return self._table("counts", self.steps.counts).astype(np.int64)

    @cached_property
    def rewards(self) -> Array:
        """The mean reward, [H, S, A], or 0 where none was seen."""
        steps = self.steps
        return self._table("rewards", steps.paid * steps.rewards) / np.maximum(self._table("", steps.paid), 1)

    @cached_property
    def transitions(self) -> Array:
        """The frequency of each next state, [H, S, A, S]. The row of an untried action is all 0."""
        table = self._table("transitions", self.steps.counts, by_successor=True)
        table /= np.maximum(self.counts, 1)[..., None]
        return table

    def examples(self, state: int, n: int = 8) -> Any:
        """Up to n observations of a state, as a batch in the environment's own form. At least 64 are at hand
        for a state that was seen that often, unless observations are very large.

        Raises:
            ValueError: If there is no such state.
        """
        sample = self.matcher.sample
        chosen = np.flatnonzero(sample.states == self.labels[self._checked(state)])[
            : whole_number("n", n, least=1)
        ]
        return sample.observations(self.matcher.reader, chosen)

    def describe(self, state: int) -> str:
        """A state's label and what it remembers, as in "label 4; began with label 1"."""
        return self.matcher.tracker.memory.words(self._checked(state))

    def to_mdp(self, horizon: int | None = None) -> "LatentMDP":
        """The model as a `LatentMDP` with one more state, the last, which absorbs.

        Episodes that ended early lead there, and so do untried actions. Those are charged the lowest reward
        for every remaining step if any reward was negative, so that no plan prefers them.

        Args:
            horizon: For a stationary model only; by default 1 / (1 − discount).

        Raises:
            ValueError: If the model has no steps, or has another horizon.
        """
        from bmdp_gym import LatentMDP, Successors

        horizon = (
            optional_number("horizon", horizon, least=1) or self.horizon or round(1 / (1 - self.discount))
        )
        if self.horizon not in (None, horizon):
            raise ValueError(f"The model's horizon is {self.horizon}, not {horizon}")
        self.require_steps()
        steps, sink, n_levels = self.steps, self.n_states, self.horizon or 1
        pair = steps.levels, steps.states, steps.actions
        shape = n_levels, sink + 1, self.n_actions
        places = ranks_within(np.ravel_multi_index(pair, shape), np.arange(len(steps.counts)))
        successors = np.full(_checked("successors", (*shape, places.max() + 1)), sink)
        successors[*pair, places] = np.where(steps.ended, sink, steps.successors)
        counts = np.zeros(successors.shape)
        counts[*pair, places] = steps.counts
        untried = ~counts.any(-1)
        counts[untried, 0] = 1
        remaining = horizon - np.arange(n_levels)[:, None, None]
        rewards = untried * remaining * min(0.0, steps.rewards.min())
        rewards[:, :sink] += self.rewards
        levels = slice(None) if self.horizon else 0
        moves = Successors(successors[levels], (counts / counts.sum(-1, keepdims=True))[levels])
        return LatentMDP(np.append(self.initial, 0), moves, rewards[levels], horizon, terminal=[sink])

    def plot_states(self, states: Any = None, n: int = 3) -> "Figure":
        """A contact sheet with n examples of each state, by default of the 120 most visited."""
        from bmdp_agents.model.sheet import Tile, draw_sheet

        shown, n = self._shown(states), whole_number("n", n, least=1)
        tiles = [
            Tile(
                state,
                self.visits[state],
                self.examples(state, n),
                self.describe(state) if self.splits else "",
            )
            for state in shown
        ]
        return draw_sheet(tiles, f"{len(shown)} of {np.count_nonzero(self.visits):,} decoded states", n)

    def plot_graph(self, states: Any = None) -> "Figure":
        """The likely moves between the states. Of more than 120, it shows by default a way from a start to
        the best reward, and the states around that."""
        from bmdp_agents.model.graph import draw_graph

        too_many = states is None and np.count_nonzero(self.visits) > MAX_SHOWN
        return draw_graph(self.steps, self.initial, None if too_many else self._shown(states), self.horizon)

    def require_steps(self) -> None:
        """Raise `ValueError` if the agent had not yet learned from any step."""
        if not len(self.steps.counts):
            raise ValueError("The agent has not learned from any episode yet: call learn first")
        if not len(self.matcher.sample.rows):
            raise ValueError("This agent was saved with features but no observations: let it learn further")

    def _checked(self, state: int) -> int:
        if (state := whole_number("state", state)) >= self.n_states:
            raise ValueError(f"state must be from 0 to {self.n_states - 1}, not {state}")
        return state

    def _shown(self, states: Any) -> list[int]:
        self.require_steps()
        if states is None:
            most_visited = np.argsort(-self.visits, kind="stable")[:MAX_SHOWN]
            return sorted(most_visited[self.visits[most_visited] > 0].tolist())
        listed = list(dict.fromkeys(whole_number("state", state) for state in np.ravel(states).tolist()))
        if not 0 < len(listed) <= MAX_SHOWN or max(listed) >= self.n_states:
            raise ValueError(f"states must list 1 to {MAX_SHOWN} numbers from 0 to {self.n_states - 1}")
        return listed

    def _table(self, name: str, terms: Array, by_successor: bool = False) -> Array:
        keys = self.steps[: 3 + by_successor]
        shape = (self.horizon or 1, self.n_states, self.n_actions, self.n_states)[: len(keys)]
        table = np.zeros(_checked(name, shape))
        np.add.at(table, keys, terms)
        return table if self.horizon else table[0]


def _checked(name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    if math.prod(shape) > MAX_DENSE_ENTRIES:
        raise ValueError(
            f"A dense table of {name} would have {math.prod(shape):,} entries, and the limit is "
            f"{MAX_DENSE_ENTRIES:,}. Use model.steps, which lists only what was seen."
        )
    return shape
