"""The unsupervised learning oracle, ULO, and the decoding functions f that it returns."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bmdp_agents.decoders import make_decoder
from bmdp_agents.protocols import NONE, Array, DynamicsDecoder, Episode, Experience, Trajectory
from bmdp_agents.schema import saved


@saved("decoding-functions")
@dataclass(frozen=True)
class Decoding:
    """f, one function per level: a fitted decoder, then a table from its clusters to the learner's states.

    With no decoder, everything is state 0.
    """

    decoder: DynamicsDecoder | None
    states: Array  # [levels, clusters + 1]; the last column is for clusters that the fit did not show
    shown: Array | None = None  # [features] False for a column that the decoder sees as 0

    def clusters(self, observations: Array, levels: Array) -> Array:
        """The decoder's own labels [n] for observations [n, features] at levels [n]."""
        if self.decoder is None:
            return np.zeros(len(observations), np.int64)
        return np.asarray(self.decoder.decode(self._masked(observations), levels))

    def __call__(self, observations: Array, levels: Array) -> Array:
        """The learner's states [n] for the same."""
        return self.states[levels, np.minimum(self.clusters(observations, levels), self.states.shape[1] - 1)]

    def state(self, observation: Array, level: int) -> int:
        """The state of one observation: the per-step path."""
        if decode_one := getattr(self.decoder, "decode_one", None):
            cluster = decode_one(self._masked(observation), level)
        else:
            cluster = self.clusters(observation[None], np.array([level])).item()
        return self.states.item(level, min(cluster, self.states.shape[1] - 1))

    def episode(self, trajectory: Trajectory) -> Episode:
        """The trajectory, decoded."""
        states = self(trajectory.observations, levels_of(trajectory, len(self.states)))
        return Episode(states, trajectory.actions, trajectory.rewards, trajectory.terminated)

    def swapped(self, level: int, one: int, other: int) -> "Decoding":
        """The same functions, with two outputs of one level exchanged."""
        states, row = self.states.copy(), self.states[level]
        states[level, row == one], states[level, row == other] = other, one
        return replace(self, states=states)

    def _masked(self, observations: Array) -> Array:
        return observations if self.shown is None else observations * self.shown


@saved("oracle", "hide_level decoder n_states n_levels")
class Oracle:
    """Turns trajectories into decoding functions. No fit knows of another, so labels may be permuted."""

    def __init__(
        self, decoder: Any, n_states: int, horizon: int | None, pool_levels: bool, hide_level: bool = False
    ) -> None:
        self.hide_level = hide_level
        self.decoder = make_decoder(decoder, pool_levels=pool_levels, n_states=n_states)  # never fitted
        self.n_states = n_states
        self.n_levels = horizon + 1 if horizon else 1

    def blank(self) -> Decoding:
        """The f that is used before any fit, which sees state 0 everywhere."""
        return Decoding(None, np.zeros((self.n_levels, 1), np.int64))

    def fit(self, trajectories: Sequence[Trajectory], rng: np.random.Generator) -> Decoding:
        """A new f, fitted to these trajectories."""
        data = self.experience(trajectories)
        shown = _columns_beside_level(data) if self.hide_level else None
        if shown is not None:
            data = replace(data, observations=data.observations * shown)
        decoder = deepcopy(self.decoder)
        decoder.refit(data, rng)
        clusters = np.asarray(decoder.decode(data.observations, data.levels))
        if clusters.dtype.kind not in "iu" or clusters.min() < 0:
            raise ValueError(f"A decoder's labels must be integers from 0, not {np.unique(clusters)!r:.80}")
        states = np.zeros((self.n_levels, clusters.max() + 2), np.int64)
        if clusters.max() < self.n_states:
            states[:, :-1] = np.arange(clusters.max() + 1)
        else:
            for level in np.unique(data.levels):
                here = data.levels == level
                found, index = np.unique(clusters[here], return_inverse=True)
                states[level, found] = _fold(data.observations[here], index, self.n_states)
        return Decoding(decoder, states, shown)

    def experience(self, trajectories: Sequence[Trajectory]) -> Experience:
        """The trajectories' observations, one a row."""
        observations = np.concatenate([each.observations for each in trajectories])
        levels = np.concatenate([levels_of(each, self.n_levels) for each in trajectories])
        ends = np.cumsum([len(each.actions) for each in trajectories])
        actions = np.insert(np.concatenate([each.actions for each in trajectories]), ends, NONE)
        rewards = np.insert(np.concatenate([each.rewards for each in trajectories]), ends, 0)
        successors = np.where(actions == NONE, NONE, np.arange(len(actions)) + 1)
        return Experience(observations, levels, actions, rewards, successors, np.full(len(actions), NONE))


def levels_of(trajectory: Trajectory, n_levels: int) -> Array:
    """The level of each observation. A stationary task has one level."""
    return np.arange(len(trajectory.observations)) % n_levels


def _columns_beside_level(data: Experience) -> Array | None:
    """Which columns vary within some level, or None if that is all of them or none."""
    _, first_rows, index = np.unique(data.levels, return_index=True, return_inverse=True)
    varies = (data.observations != data.observations[first_rows][index]).any(axis=0)
    return varies if varies.any() and not varies.all() else None


def _fold(observations: Array, clusters: Array, n_states: int) -> Array:
    """A state for each cluster: the `n_states` largest have their own, and the others join the nearest."""
    sizes = np.bincount(clusters)
    means = np.array([observations[clusters == each].mean(axis=0, dtype=float) for each in range(len(sizes))])
    kept = np.sort(np.argsort(-sizes, kind="stable")[:n_states])
    states = np.array([((means[kept] - mean) ** 2).sum(axis=1).argmin() for mean in means])
    states[kept] = np.arange(len(kept))
    return states
