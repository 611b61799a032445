"""Holds an agent's tabular learner, whether ours or a user's."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import numpy as np

from bmdp_agents.experience.actions import next_allowed
from bmdp_agents.learners import LEARNERS
from bmdp_agents.names import resolve
from bmdp_agents.protocols import (
    Array,
    Episode,
    LearnerFactory,
    RelearningLearner,
    TabularLearner,
    TabularSpec,
)
from bmdp_agents.running.collector import checked_action
from bmdp_agents.running.journal import Journal
from bmdp_agents.schema import saved

MAX_TABLE_ENTRIES = 10**8  # levels × states × actions: 800 MB for one table of floats


def require_table(spec: TabularSpec) -> None:
    """Raise `ValueError` if a table with an entry for every level, state and action would not fit."""
    entries = (spec.horizon or 1) * spec.n_states * spec.n_actions
    if entries > MAX_TABLE_ENTRIES:
        raise ValueError(
            f"levels × states × actions is {entries:,}, so each of the learner's tables would need "
            f"{8 * entries / 2**20:,.0f} MB; the limit is {MAX_TABLE_ENTRIES:,} entries"
        )


def resolve_learner(learner: str | LearnerFactory) -> LearnerFactory:
    """The factory for a name in `LEARNERS`, for `module:Name`, or the factory itself."""
    if isinstance(learner, str):
        learner = resolve(learner, "learner", LEARNERS)
    if not callable(learner):
        raise TypeError(
            f"learner must be a name, or a class or function to call as learner(spec, rng), not {learner!r}"
        )
    return learner


def _unwrapped(factory: Any) -> Any:
    return _unwrapped(factory.func) if isinstance(factory, functools.partial) else factory


@saved(
    "learner-slot",
    "factory rng journal spec grows",
    optional="learner",
    resume="_chosen",
    roles={"factory": "learner"},
)
class LearnerSlot:
    """Builds a learner and passes calls on to it.

    A user's learner cannot be saved without pickle. Its calls are journalled instead and replayed on
    loading, which is exact provided that it is called through the slot.
    """

    learner: TabularLearner  # there once `rebuild` has run
    spec: TabularSpec
    grows = False  # whether the learner accepts states beyond its spec's `n_states`

    def __init__(self, learner: str | LearnerFactory, rng: np.random.Generator) -> None:
        self.factory = resolve_learner(learner)
        self.rng = rng.spawn(1)[0]  # a stream of its own, which a replay can repeat
        self.journal: Journal | None = None
        self._restart()

    def _restart(self) -> None:
        self._chosen: dict[
            tuple[int, int, int], int
        ] = {}  # (level, state, action played) -> the masked choice

    @property
    def is_ours(self) -> bool:
        """Whether the learner is one of this package's, which declare their saved state."""
        return getattr(_unwrapped(self.factory), "__module__", "").startswith("bmdp_agents.")

    @property
    def relearns(self) -> bool:
        """Whether the learner takes relabelled episodes itself, and so need not be rebuilt for them."""
        return callable(getattr(self.learner, "relearn", None))

    def rebuild(self, spec: TabularSpec, episodes: Iterable[Episode] = ()) -> None:
        """Build the learner anew and replay episodes to it. If that fails, the old learner stays."""
        journal = None if self.is_ours else Journal(self.rng.bit_generator.state)
        learner = self._build(spec)
        for episode in episodes:
            if journal:
                journal.add(episode)
            learner.update(episode)
        self.spec, self.learner, self.journal = spec, learner, journal
        self.grows = bool(getattr(learner, "grows", False))

    def _after_load(self) -> None:
        """Bring a user's learner back to where it was."""
        if self.journal:
            latest = self.rng.bit_generator.state
            self.rng.bit_generator.state = self.journal.rng_state
            self.learner = self._build(self.spec)
            self.journal.replay(self.learner, self.spec.n_actions)
            self.rng.bit_generator.state = latest

    def _unsaved_now(self) -> tuple[str, ...]:
        return ("learner",) if self.journal else ()

    def require_room(self, spec: TabularSpec) -> None:
        """Raise `ValueError` if the learner's tables would not fit."""
        if not getattr(
            _unwrapped(self.factory), "grows", False
        ):  # one that grows keeps only what it has seen
            require_table(spec)

    def act(self, level: int, state: int, mask: Array | None = None) -> int:
        """The learner's action to explore with, which `mask` allows."""
        if not self.grows and state >= self.spec.n_states:  # possible only after a rebuild has failed
            state = 0
        told = mask if mask is not None and self._takes_masks else None
        action = (
            self.learner.act(level, state)
            if told is None
            else cast(Any, self.learner).act(level, state, told)
        )
        if self.journal:
            self.journal.add_act(level, state, told)
        if mask is None:
            return action
        played = next_allowed(action := checked_action(action, len(mask)), mask)
        if told is None:
            self._chosen[level, state, played] = action
        return played

    def greedy(self, level: int, state: int, mask: Array | None = None) -> int:
        """The action that the learner believes best, which `mask` allows."""
        state = state if state < self.spec.n_states or self.grows else 0
        if mask is None or mask.all():
            return self.learner.greedy(level, state)
        action = self.learner.greedy(level, state, *[mask] * self._takes_masks)
        return next_allowed(checked_action(action, len(mask)), mask)

    def greedy_actions(self, levels: Array, states: Array, masks: Array | None = None) -> Array:
        """`greedy` for arrays of levels, states and masks."""
        if masks is None:
            return np.array(
                list(map(functools.cache(self.greedy), levels.tolist(), states.tolist())), np.int64
            )
        return np.array(list(map(self.greedy, levels.tolist(), states.tolist(), masks)), np.int64)

    def update(self, episode: Episode) -> None:
        """Teach the learner an episode that has just been played."""
        if self._chosen:
            episode = self._as_chosen(episode)
        self.learner.update(episode)
        if self.journal:
            self.journal.add(episode)

    def relearn(self, episodes: Iterable[Episode]) -> None:
        """Replace the experience of a learner that `relearns`."""
        if self.journal:
            episodes = list(episodes)
        cast(RelearningLearner, self.learner).relearn(episodes)
        if self.journal:
            self.journal.add_relearning(list(episodes))

    @property
    def _takes_masks(self) -> bool:
        return bool(getattr(self.learner, "takes_masks", False))

    def _as_chosen(self, episode: Episode) -> Episode:
        """A learner that knows no masks must see what its own choices lead to, or it would repeat them."""
        if episode.masks is None:
            return episode
        actions = episode.actions.copy()
        for t, (state, played) in enumerate(zip(episode.states.tolist(), actions.tolist(), strict=False)):
            chosen = self._chosen.get((t if self.spec.horizon else 0, state, played), played)
            actions[t] = played if episode.masks[t, chosen] else chosen
        return replace(episode, actions=actions)

    def _build(self, spec: TabularSpec) -> TabularLearner:
        self.require_room(spec)
        learner = self.factory(spec, self.rng)
        missing = [name for name in ("act", "greedy", "update") if not callable(getattr(learner, name, None))]
        if missing:
            raise TypeError(f"The learner {type(learner).__name__} has no {' or '.join(missing)} method")
        return learner
