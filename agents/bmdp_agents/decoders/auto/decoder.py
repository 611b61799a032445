"""The default decoder: refits its model, searches again when that is due, and says what it doubts."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np

from bmdp_agents.arguments import flag
from bmdp_agents.decoders.auto.arrays import combine
from bmdp_agents.decoders.auto.checks import (
    FULL,
    TOO_FEW_STEPS,
    NoCleanBlocksWarning,
    failed_check,
    is_tested,
)
from bmdp_agents.decoders.auto.data import Data
from bmdp_agents.decoders.auto.pictures import MOST_FEATURES
from bmdp_agents.decoders.auto.refining import SPLITS
from bmdp_agents.decoders.auto.schedule import Schedule
from bmdp_agents.decoders.auto.search import FURTHER_VIEWS, STARTS, VIEWS, are_alike, holds_up, resume, search
from bmdp_agents.decoders.auto.table import Table
from bmdp_agents.protocols import Array, Experience
from bmdp_agents.schema import saved

PARTS = (*(VIEWS | FURTHER_VIEWS), *STARTS, *SPLITS, "dynamics", "merge", "directions", "peaks", "boundaries")
SAMPLE_ROWS = 2_500  # a fit sees this many rows, or more if the states need them:
ROWS_PER_CLUSTER, ROWS_PER_CELL = 16, 5
SAMPLE_ENTRIES = 2**23  # and fewer if they are very wide
MOST_TABLE_ROWS = 10_000  # a table keeps its states without a sample
RECURRING = 0.8  # states for each observation seen; with fewer, they recur


@saved("auto-decoder", "without pool_levels model doubt", resume="surprised _schedule")
class AutoDecoder:
    """Finds the states with no count, noise level or kind of data given. docs/method.md explains how.

    Args:
        pool_levels: True forbids the offset that each level may otherwise add to its observations.
        without: Parts to switch off, for ablations: any view, start or split of docs/method.md, "dynamics"
            (any use of actions and rewards), "merge" (joining clusters into states), "directions"
            (discounting directions of nuisance), "peaks" (the test for small things in pictures) or
            "boundaries" (letting its steps decide a doubtful row).

    Attributes:
        doubt: The check that the labels failed at the last refit and what to try, or None.

    Raises:
        ValueError: If a part is unknown, or `pool_levels` is not a flag.
    """

    def __init__(self, pool_levels: bool = False, without: Collection[str] = ()) -> None:
        self.without = [without] if isinstance(without, str) else list(without)
        if unknown := set(self.without) - set(PARTS):
            raise ValueError(f"Unknown part {unknown.pop()!r}. Choose from {', '.join(PARTS)}.")
        self.pool_levels = pool_levels is not None and flag("pool_levels", pool_levels)
        self.model: Any = None
        self.doubt: str | None = TOO_FEW_STEPS
        self._restart()

    def _restart(self) -> None:
        self.surprised, self._schedule = False, Schedule()

    @property
    def clean(self) -> bool:
        """Whether the labels passed every check of being a block MDP's states, with the data to fail them."""
        return self.doubt is None

    @property
    def undecided(self) -> bool:
        """Whether the only doubt is that the steps are too few to tell."""
        return self.doubt == TOO_FEW_STEPS

    @property
    def notices_new_states(self) -> bool:
        """Whether `watch` gives a state a label at its first observation."""
        return (self.clean or self.undecided) and getattr(self.model, "adds_states", False)

    def decode_one(self, observation: Array, level: int) -> int:
        """What `decode` gives for one observation [features]."""
        return self.model.predict_one(observation, level) if self.model else 0

    def decode(self, observations: Array, levels: Array) -> Array:
        """Labels [n] for observations [n, features] at levels [n]. Changes nothing."""
        return self.model.predict(observations, levels) if self.model else np.zeros(len(levels), np.int64)

    def recognises(self, observations: Array, levels: Array) -> Array:
        """Which observations [n, features] at levels [n] match a known state, and are not just nearest."""
        return self.model.recognises(observations, levels) if self.model else np.zeros(len(levels), bool)

    def watch(self, observations: Array, levels: Array) -> Array:
        """Decode a fresh trajectory's observations [n, features], adding the states that they reveal."""
        self._schedule.rows_seen += len(observations)
        if not hasattr(self.model, "watch"):  # none yet, or one from an earlier release
            self.surprised = True
            return self.decode(observations, levels)
        if self.clean or self.undecided or isinstance(self.model, Table):
            self.surprised |= self.model.overlooks(observations, levels)
        labels = self.model.watch(observations, levels)
        self.surprised |= self.model.is_full and self.doubt != FULL
        return labels

    def refit(self, experience: Experience, rng: np.random.Generator) -> None:
        """Fit to everything kept so far. Gives one `NoCleanBlocksWarning` if a check keeps failing."""
        schedule, self.surprised = self._schedule, False
        schedule.rows_seen = max(schedule.rows_seen, len(experience.levels))
        data = Data(experience, self._sample_size(experience), rng, self.without, schedule.rows_seen)
        try:
            self._refit(data)
        finally:
            data.memo.clear()  # its fits refer back to it, so large arrays would wait for the collector

    def _refit(self, data: Data) -> None:
        schedule, experience = self._schedule, data.experience
        fit = held = resume(data, self.model)
        if fit is None or (schedule.search_is_due(holds_up(fit, data)) and self._can_judge(experience)):
            fit, is_confirmed = search(data, held, self.pool_levels)
            schedule.searched(bool(held and are_alike(fit, held)), is_confirmed)
        if experience.history_splits and self.model:  # a solved task's steps no longer show why a cue matters
            labels = fit.model.predict(experience.observations, experience.levels)
            if data.memory_needs(experience.labels, labels, np.arange(len(labels))):
                self.doubt = experience.history_doubt
                return
        self.model, failure = fit.model, failed_check(fit, data)
        self.doubt = failure or (None if is_tested(fit, data) else TOO_FEW_STEPS)
        if schedule.warning_is_due(failure is not None, is_final=failure == FULL):
            warnings.warn(f"The decoder found no clean blocks: {failure}", NoCleanBlocksWarning, stacklevel=4)

    def _can_judge(self, experience: Experience) -> bool:
        """False once the states recur but the log keeps too few observations to show that they do."""
        n_states, n_seen = len(self.model.joined), self._schedule.rows_seen
        return len(experience.levels) >= min(2 * n_states, n_seen) or n_states > RECURRING * n_seen

    def _sample_size(self, experience: Experience) -> int:
        n_cells = int(combine(experience.levels, experience.labels).max()) + 1
        n_clusters = len(getattr(self.model, "means", ()))
        size = max(SAMPLE_ROWS, ROWS_PER_CLUSTER * n_clusters, ROWS_PER_CELL * n_cells)
        width = experience.observations.shape[1] if experience.shape is None else MOST_FEATURES
        size = min(size, max(SAMPLE_ENTRIES // max(width, 256), 2 * n_cells))
        return min(size, MOST_TABLE_ROWS) if isinstance(self.model, Table) else size
