"""Turns a stream of trajectories into stable integer states, refitting the decoder as it goes."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bmdp_agents.decoders import make_decoder
from bmdp_agents.experience.labels import fill_table, match_labels
from bmdp_agents.experience.log import Log
from bmdp_agents.experience.observations import ObservationReader
from bmdp_agents.protocols import NONE, Array, Episode, Trajectory
from bmdp_agents.schema import saved

# The next refit comes when the data have grown by a share, which widens while refits change nothing.
FIRST_GAP = 0.1
WIDENING = 1.5
WIDEST_GAP = 0.2
NEW_STATE_GAP = 0.3
WIDEST_GAP_WATCHED = 1.0  # for a decoder that notices new states between refits
BATCH_REFITS = 3  # on logged data; each starts from the labels of the last


@saved(
    "state-tracker",
    "decoder encoder horizon log rng n_labels _table _gap _fitted_steps _latest",
    optional="compact",
)
class StateTracker:
    """A decoder, the log that it is fitted to, and the table that keeps its labels stable."""

    compact = False  # True: a refit moves the highest labels into any gaps, so states count from 0 unbroken

    def __init__(
        self,
        decoder: Any = "auto",
        *,
        reader: ObservationReader,
        horizon: int | None,
        pool_levels: bool | None = None,
        features: Any = None,
        memory_mb: float | None = None,
        rng: np.random.Generator,
    ) -> None:
        self.decoder: Any = make_decoder(decoder, pool_levels=pool_levels)
        self.encoder = None if features is None else reader.attach(features)
        self.horizon = horizon
        self.log = Log(horizon, memory_mb, None if self.encoder else reader.picture_shape)
        if not self.encoder:
            self.log.capacity_for(reader.row_bytes)  # refuses now what could not be kept
        self.rng = rng.spawn(1)[0]
        self.n_labels = 1  # every label is below this
        self._table: list[int] = []  # the decoder's label -> the stable one
        self._gap = FIRST_GAP
        self._fitted_steps = 0
        self._latest: Episode | None = None

    @property
    def n_states(self) -> int:
        """How many labels the decoder can give."""
        return max(1, len(self._table))

    def label(self, observation: Array, level: int) -> int:
        """The state of one observation. Changes nothing."""
        if not self._table:
            return 0
        if self.encoder:
            observation = self.encoder.encode(observation[None])[0]
        if hasattr(self.decoder, "decode_one"):
            found = self.decoder.decode_one(observation, level)
        else:
            found = self._raw(observation[None], np.array([level])).item()
        return self._table[found] if found < len(self._table) else 0

    def decode(self, observations: Array, levels: Array) -> Array:
        """The states [n] of observations [n, features]. Changes nothing."""
        if not self._table or not len(observations):
            return np.zeros(len(observations), np.int64)
        found = self._raw(self.encoder.encode(observations) if self.encoder else observations, levels)
        return np.append(self._table, 0)[np.minimum(found, len(self._table))]

    def add(self, trajectory: Trajectory) -> bool:
        """Log a trajectory. Returns whether earlier steps changed labels enough to need a replay."""
        trajectory = self._encoded(trajectory)
        n = len(trajectory.observations)
        changed = False
        if self.log.n_steps and not self.log.has_room(n):
            changed = not self._vigilant and self._refit()  # or a new state might be dropped unnoticed
            self.log.thin()
        labels = self._fresh_labels(trajectory.observations)
        self.log.add(trajectory, labels)
        self._latest = Episode(labels, trajectory.actions, trajectory.rewards, trajectory.terminated)
        due = self.log.n_steps >= (1 + self._gap) * self._fitted_steps
        if due or getattr(self.decoder, "surprised", False):
            changed = self._refit() or changed
            self._latest = next(self.log.episodes(-1))
        return changed

    def fit(self, trajectories: Iterable[Trajectory]) -> None:
        """Log a whole data set, with no refit until the log is full or holds it all."""
        for trajectory in map(self._encoded, trajectories):
            if self.log.n_steps and not self.log.has_room(len(trajectory.observations)):
                due = not self._vigilant or self.log.n_steps >= (1 + WIDEST_GAP_WATCHED) * self._fitted_steps
                for _ in range(due if self._table else BATCH_REFITS):
                    self._refit()
                self.log.thin()
            self.log.add(trajectory, self._fresh_labels(trajectory.observations))
        for _ in range(BATCH_REFITS):
            if not self._refit():
                break

    def frozen(self) -> "StateTracker":
        """A copy that decodes as this does now, whatever is learned later. Its log is empty."""
        twin = copy.copy(self)
        twin.decoder, twin._table, twin.log = copy.deepcopy(self.decoder), self._table[:], Log(self.horizon)
        return twin

    def latest(self) -> Episode:
        """The trajectory that was added last, decoded."""
        if self._latest is None:
            raise ValueError("No trajectory has been added yet")
        return self._latest

    def episodes(self, gaps: bool = False, first: int = 0) -> Iterator[Episode]:
        """The trajectories from the `first` on. Untrusted steps are cut out or, with `gaps`, are NONE."""
        for episode in self.log.episodes(first):
            if gaps or episode.states.min() != NONE:
                yield episode
            else:
                yield from _trusted_parts(episode, from_start=bool(self.horizon))

    @property
    def _vigilant(self) -> bool:
        return getattr(self.decoder, "notices_new_states", False)

    def _encoded(self, trajectory: Trajectory) -> Trajectory:
        if not self.encoder:
            return trajectory
        rows = self.encoder.encode(trajectory.observations)
        return Trajectory(rows, trajectory.actions, trajectory.rewards, trajectory.terminated)

    def _raw(self, observations: Array, levels: Array) -> Array:
        found = np.asarray(self.decoder.decode(observations, levels))
        if found.shape != (len(observations),) or found.dtype.kind not in "iu" or found.min() < 0:
            raise ValueError(f"decode must give one integer from 0 for each observation, not {found!r:.80}")
        return found

    def _fresh_labels(self, rows: Array) -> Array:
        if not self._table:
            return np.zeros(len(rows), np.int64)
        levels = np.arange(len(rows)) if self.horizon else np.zeros(len(rows), np.int64)
        found = (
            self.decoder.watch(rows, levels) if hasattr(self.decoder, "watch") else self._raw(rows, levels)
        )
        if (needed := found.max() + 1) > len(self._table):
            self._adopt(fill_table(np.array(self._table), needed))
            self._gap = min(self._gap, NEW_STATE_GAP)
        return np.array(self._table)[found]

    def _refit(self) -> bool:
        experience = self.log.experience()
        self.decoder.refit(experience, self.rng)
        found = self._raw(experience.observations, experience.levels)
        table = match_labels(experience.labels, found)
        if self.compact:
            table = fill_table(np.where(table < len(table), table, NONE), len(table))
        if table.max() >= 2 * len(table) + 4:  # most states are gone, and tables should not stay that large
            table = table.argsort().argsort()
        changed = self.log.relabel(table[found])
        self.n_labels = self.log.n_labels
        self._adopt(table)
        widest = WIDEST_GAP_WATCHED if self._vigilant else WIDEST_GAP
        self._gap = FIRST_GAP if changed else min(widest, WIDENING * self._gap)
        self._fitted_steps = self.log.n_steps
        return changed

    def _adopt(self, table: Array) -> None:
        self._table = table.tolist()
        self.n_labels = max(self.n_labels, int(table.max()) + 1)


def _trusted_parts(episode: Episode, from_start: bool) -> Iterator[Episode]:
    """The runs between untrusted steps. With a horizon only the first is of use: others start mid-way."""
    n, start = len(episode.states), 0
    for stop in [*np.flatnonzero(episode.states == NONE).tolist(), n]:
        if stop - start > 1:
            steps, ends = slice(start, stop - 1), episode.terminated and stop == n
            yield Episode(episode.states[start:stop], episode.actions[steps], episode.rewards[steps], ends)
        if from_start:
            return
        start = stop + 1
