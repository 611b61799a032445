"""Turns a stream of trajectories into stable integer states, refitting the decoder and memory as it goes."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bmdp_agents.decoders import make_decoder
from bmdp_agents.experience.columns import blocks
from bmdp_agents.experience.history import for_learner, part
from bmdp_agents.experience.labels import fill_table, match_labels
from bmdp_agents.experience.log import Log
from bmdp_agents.experience.observations import ObservationReader
from bmdp_agents.experience.recording import Recording
from bmdp_agents.memory import Memory, MemoryFitter, evidence_for_finer
from bmdp_agents.protocols import NONE, Array, Episode, Trajectory
from bmdp_agents.schema import saved

# The next refit comes when the data have grown by a share, which widens while refits change nothing.
FIRST_GAP = 0.1
WIDENING = 1.5
WIDEST_GAP = 0.2
NEW_STATE_GAP = 0.3
WIDEST_GAP_WATCHED = 1.0  # for a decoder that notices new states between refits
LABELS_AT_WIDEST = 2_000  # among so many some always change, and a refit costs their number for each row
BATCH_REFITS = 3  # on logged data; each starts from the labels of the last


@saved(
    "state-tracker",
    "decoder encoder horizon log rng n_labels _table memory _fitter",
    optional="compact _unfitted",
    resume="_gap _fitted_steps",
)
class StateTracker:
    """A decoder and a memory, the log that they are fitted to, and the table that keeps labels stable.

    A *label* is what the decoder makes of one observation, and a *state* what memory makes of
    the labels so far.

    Args:
        decoder, pool_levels, features, memory_mb, memory: As for `DecodingAgent`.
        discount: By which memory values a split, where there is no horizon.
        horizon_may_change: Whether `set_horizon` may be called.
    """

    compact = False  # True: a refit moves the highest labels into any gaps, so states count from 0 unbroken
    _unsaved = ("latest",)
    latest: Episode  # the trajectory that was added last, in the states that it had then
    _gap, _fitted_steps = FIRST_GAP, 0

    def __init__(
        self,
        decoder: Any = "auto",
        *,
        reader: ObservationReader,
        horizon: int | None,
        pool_levels: bool | None = None,
        features: Any = None,
        memory_mb: float | None = None,
        memory: bool = False,
        discount: float = 0.99,
        horizon_may_change: bool = False,
        rng: np.random.Generator,
    ) -> None:
        self.decoder: Any = make_decoder(decoder, pool_levels=pool_levels)
        if horizon_may_change:
            self._unfitted = copy.deepcopy(self.decoder)
        self.encoder = None if features is None else reader.attach(features)
        self.horizon = horizon
        self.log = Log(horizon, memory_mb, None if self.encoder else reader.picture_shape)
        if not self.encoder:
            self.log.capacity_for(reader.row_bytes, horizon)  # refuses now what could not be kept
        self.rng = rng.spawn(1)[0]
        self.n_labels = 1  # every label is below this
        self._table: list[int] = []  # the decoder's label -> the stable one
        self.memory, self._fitter = Memory(), MemoryFitter(discount) if memory else None

    @property
    def n_states(self) -> int:
        """How many labels the decoder can give."""
        return max(1, len(self._table))

    @property
    def state_limit(self) -> int:
        """Every state is below this."""
        return self.memory.n_states or self.n_labels

    @property
    def state_labels(self) -> Array:
        """The label [state_limit] of each state."""
        return self.memory.labels if self.memory.splits else np.arange(self.n_labels)

    def label(self, observation: Array, level: int) -> int:
        """The label of one observation. Changes nothing."""
        table = self._table
        if not table:
            return 0
        if self.encoder:
            observation = self.encoder.encode(observation[None])[0]
        if hasattr(self.decoder, "decode_one"):
            found = self.decoder.decode_one(observation, level)
        else:
            found = self._raw(observation[None], np.array([level])).item()
        return table[found] if found < len(table) else 0

    def decode(self, observations: Array, levels: Array) -> Array:
        """The labels [n] of observations [n, features]. Changes nothing."""
        if not self._table or not len(observations):
            return np.zeros(len(observations), np.int64)
        found = self._raw(self.encoder.encode(observations) if self.encoder else observations, levels)
        return np.append(self._table, 0)[np.minimum(found, len(self._table))]

    def state(self, recording: Recording) -> int:
        """The state that a running episode is in. Call it at every step. It changes only the recording."""
        label = self.label(recording.observations[-1], recording.steps if self.horizon else 0)
        return self.remember(recording, label)

    def remember(self, recording: Recording, label: int) -> int:
        """`state`, given the label of the latest observation."""
        memory = self.memory
        if not memory.splits:
            return label
        owner, steps, registers, state = recording.memory or (None, 0, (), 0)
        if owner is not memory:  # `add` mends this, if the episode began under other splits
            registers, state = memory.step(memory.blank, NONE, label)
        elif steps != recording.steps:
            action = recording.actions[-1] if recording.actions else recording.last_action
            registers, state = memory.step(registers, action, label)
        recording.memory = memory, recording.steps, registers, state
        return state

    def add(self, trajectory: Trajectory, recording: Recording | None = None, more: bool = False) -> bool:
        """Log a trajectory, taken from `recording`. Returns whether earlier steps now have other states.

        With `more` to come at once, a refit that is due waits for the last of them.
        """
        trajectory, log, before = self._encoded(trajectory), self.log, self.memory
        relabelled = False
        if not log.has_room(len(trajectory.observations)) and log.n_steps:
            relabelled = not self._watches and self._refit()  # or a new state might be dropped unnoticed
            log.thin()
        states = self._fresh_labels(trajectory.observations, trajectory.start)
        log.add(trajectory, states, recording)
        if before.splits:
            states = self._remembered(states, trajectory, recording)
        self.latest = Episode(
            states,
            trajectory.actions,
            trajectory.rewards,
            trajectory.terminated,
            trajectory.masks,
            trajectory.start,
        )
        gap = max(self._gap, WIDEST_GAP_WATCHED * min(1, self.n_states / LABELS_AT_WIDEST))
        due = log.n_steps >= (1 + gap) * self._fitted_steps or getattr(self.decoder, "surprised", False)
        if due and not more:
            relabelled = self._refit() or relabelled
        self._refit_memory(relabelled)
        # An episode that began before the horizon was known can only be taught by a replay.
        return relabelled or self.memory is not before or bool(self.horizon and trajectory.start)

    def fit(self, trajectories: Iterable[Trajectory]) -> None:
        """Log a whole data set, with no refit until the log is full or holds it all."""
        for trajectory in map(self._encoded, trajectories):
            if self.log.n_steps and not self.log.has_room(len(trajectory.observations)):
                due = not self._watches or self.log.n_steps >= (1 + WIDEST_GAP_WATCHED) * self._fitted_steps
                for _ in range(due if self._table else BATCH_REFITS):
                    self._refit()
                self.log.thin()
            self.log.add(trajectory, self._fresh_labels(trajectory.observations))
        for _ in range(BATCH_REFITS):
            if not self._refit():
                break
        self._refit_memory(relabelled=True)
        if any(self._findings):  # the decoder is to hear of them
            self._refit_memory(self._refit())

    def set_labels(self, labels: Array) -> None:
        """Give every step a new label, for a caller that still has all the observations."""
        relabelled = self.log.set_labels(labels)
        self._refit_memory(relabelled)

    def set_horizon(self, horizon: int | None) -> None:
        """Take the log to have this horizon, and fit to it afresh, since a fit may rest on the levels."""
        self.horizon = self.log.horizon = horizon
        self.decoder = copy.deepcopy(self._unfitted)
        if self.log.n_steps:
            self._refit()
            self._refit_memory(relabelled=True)

    def frozen(self) -> "StateTracker":
        """A copy that gives the states that this does now, whatever is learned later. Its log is empty."""
        twin = copy.copy(self)
        twin.decoder, twin._table, twin.log = copy.deepcopy(self.decoder), self._table[:], Log(self.horizon)
        twin.memory, twin._fitter = self.memory.copy(), None
        return twin

    def episodes(self, gaps: bool = False, first: int = 0) -> Iterator[Episode]:
        """The states of the trajectories from the `first` on, as learners take them.

        Steps whose state is not trusted are cut out or, with `gaps`, are NONE.
        """
        history = self.memory.applied(self.log.history(first))
        whole = gaps or history.labels.min(initial=0) != NONE
        for episode in history.episodes():
            for trusted in [episode] if whole else _trusted_parts(episode, from_start=bool(self.horizon)):
                yield from for_learner(trusted, self.horizon)

    def logged_states(self) -> Array:
        """The state [log.n_steps] of every step, in the order of logging; NONE where it is not trusted."""
        return self.log.in_own_order(self.memory.applied(self.log.history()).labels)

    @property
    def _watches(self) -> bool:
        return getattr(self.decoder, "notices_new_states", False)

    @property
    def _findings(self) -> tuple[bool, bool]:
        """Whether memory has a doubt, and whether it has a split."""
        return bool(self._fitter and self._fitter.doubt), bool(self.memory.splits)

    def _encoded(self, trajectory: Trajectory) -> Trajectory:
        if not self.encoder:
            return trajectory
        return replace(trajectory, observations=self.encoder.encode(trajectory.observations))

    def _raw(self, observations: Array, levels: Array) -> Array:
        found = np.asarray(self.decoder.decode(observations, levels))
        if found.shape != (len(observations),) or found.dtype.kind not in "iu" or found.min() < 0:
            raise ValueError(f"decode must give one integer from 0 for each observation, not {found!r:.80}")
        return found

    def _fresh_labels(self, rows: Array, start: int = 0) -> Array:
        table = self._table
        if not table:
            return np.zeros(len(rows), np.int64)
        levels = np.arange(start, start + len(rows)) if self.horizon else np.zeros(len(rows), np.int64)
        decode = getattr(self.decoder, "watch", self._raw)
        found = np.asarray(decode(rows, levels)).tolist()
        if (needed := max(found) + 1) > len(table):
            self._adopt(fill_table(np.array(table), needed))
            self._gap, table = min(self._gap, NEW_STATE_GAP), self._table
        return np.array([table[label] for label in found])

    def _remembered(self, labels: Array, trajectory: Trajectory, recording: Recording | None) -> Array:
        """The states of the trajectory just logged. The recording's memory is set to what the log implies."""
        memory = self.memory
        owner, steps, registers, state = (recording and recording.logged_memory) or (None, 0, (), 0)
        if not trajectory.start:
            states, registers = memory.run(labels, trajectory.actions)
        elif owner is memory and steps == trajectory.start:
            states, registers = memory.run(
                labels[1:], trajectory.actions[1:], registers, trajectory.actions.item(0)
            )
            states = np.append(state, states)
        else:
            whole = self.log.latest_episode()
            states, registers = memory.run(whole.labels, whole.actions)
        if recording:
            recording.memory = recording.logged_memory = memory, recording.steps, registers, states.item(-1)
        return states[-len(labels) :]

    def _refit(self) -> bool:
        experience = self.log.experience()
        if self._fitter:
            experience = replace(
                experience,
                history_tested=True,
                history_doubt=self._fitter.doubt,
                history_splits=len(self.memory.splits),
                history_evidence=partial(evidence_for_finer, experience, self.log.kept_episodes()),
            )
        self.decoder.refit(experience, self.rng)
        rows, levels = experience.observations, experience.levels
        found = np.concatenate([self._raw(rows[block], levels[block]) for block in blocks(rows)])
        table = match_labels(experience.labels, found)
        if self.compact:
            table = fill_table(np.where(table < len(table), table, NONE), len(table))
        if table.max() >= 2 * len(table) + 4:  # most states are gone, and tables should not stay that large
            table = table.argsort().argsort()
        changed = self.log.relabel(table[found])
        self.n_labels = self.log.n_labels
        self._adopt(table)
        if self.memory.splits and not changed:
            self.memory.applied(self.log.history())  # even a few new labels can make new states
        widest = WIDEST_GAP_WATCHED if self._watches else WIDEST_GAP
        self._gap = FIRST_GAP if changed else min(widest, WIDENING * self._gap)
        self._fitted_steps = self.log.n_steps
        return changed

    def _refit_memory(self, relabelled: bool) -> None:
        if self._fitter:
            before = self._findings
            self.memory = self._fitter.refit(self.memory, self.log, relabelled)
            if self._findings != before:
                self._fitted_steps = 0  # the decoder is to hear of it with the next trajectory

    def _adopt(self, table: Array) -> None:
        self._table = table.tolist()
        self.n_labels = max(self.n_labels, int(table.max()) + 1)


def _trusted_parts(episode: Episode, from_start: bool) -> Iterator[Episode]:
    """The runs between untrusted steps. With a horizon only the first is of use: others start mid-way."""
    start = 0
    for stop in [*np.flatnonzero(episode.states == NONE).tolist(), len(episode.states)]:
        if stop - start > 1:
            yield part(episode, start, stop - 1)
        if from_start:
            return
        start = stop + 1
