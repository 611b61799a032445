"""What one refit works on: a sample of the kept observations, and the steps around them."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from bmdp_agents.decoders.auto.arrays import fingerprints
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.experience.columns import CACHED_ENTRIES, blocks
from bmdp_agents.protocols import NONE, Array, Experience

HISTORY_EVIDENCE = 7.0  # nats: one false alarm in twenty, among some fifty questions


class Data:
    """At most `size` rows of the experience. `without` names the parts of the method to leave out.

    Attributes:
        rows_seen: how many observations there have been, kept or not.
        n_episodes: the trajectories that were kept, in whole or in part.
        shows_level: whether each level adds an offset of its own to the observations.
    """

    def __init__(
        self,
        experience: Experience,
        size: int,
        rng: np.random.Generator,
        without: Collection[str] = (),
        rows_seen: int = 0,
    ) -> None:
        if "dynamics" in without:
            missing = np.full(len(experience.levels), NONE)
            experience = replace(experience, actions=missing, successors=missing, rewards=0.0 * missing)
        self.experience, self.rng, self.without, self.shows_level = experience, rng, without, False
        self.steps, self.rows_seen = Steps(experience, size, rng), rows_seen
        self.n_episodes = np.count_nonzero(experience.successors == NONE)
        self.memo: dict[Any, Any] = {}  # what several fits or checks share

    def mapped(self, function: Callable[[Array], Array], rows: Array | None = None) -> Array:
        """A function of the sample's observations, or of these rows, in pieces that bound the memory."""
        observations, rows = self.experience.observations, self.steps.rows if rows is None else rows
        pieces = blocks(observations, len(rows), CACHED_ENTRIES)
        return np.concatenate([function(observations[rows[piece]]) for piece in pieces])

    def mapped_with_levels(self, function: Callable[[Array, Array], Array]) -> Array:
        rows, observations = self.steps.rows, self.experience.observations
        return function(
            observations if len(rows) == len(observations) else observations[rows], self.steps.levels
        )

    def memory_needs(self, finer: Array, states: Array, rows: Array | None = None) -> bool:
        """Whether finer states of the sample, or of these rows, matter in a way that no one step shows."""
        weigh, rows = self.experience.history_evidence, self.steps.rows if rows is None else rows
        return bool(weigh and finer.max() < len(finer) / 2 and weigh(rows, states, finer) > HISTORY_EVIDENCE)

    def spread(self, n: int) -> Array:
        """At most n observations, from all over the sample."""
        places = np.linspace(0, len(self.steps) - 1, min(n, len(self.steps))).astype(np.int64)
        return self.experience.observations[self.steps.rows[places]]

    @cached_property
    def originals(self) -> Array:
        """The first row of the sample that equals each. Copies, as from a data set, prove no cluster."""
        _, firsts, kinds = np.unique(self.mapped(fingerprints), return_index=True, return_inverse=True)
        return firsts[kinds]
