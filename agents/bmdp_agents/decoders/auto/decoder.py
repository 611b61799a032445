"""The default decoder: learn what varies within a state, discount it, and cluster what is left."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np

from bmdp_agents.arguments import flag
from bmdp_agents.decoders.auto import views
from bmdp_agents.decoders.auto.arrays import agreement, combine
from bmdp_agents.decoders.auto.contest import Contest
from bmdp_agents.decoders.auto.covers import Cover
from bmdp_agents.decoders.auto.markers import Markers
from bmdp_agents.decoders.auto.model import Model
from bmdp_agents.decoders.auto.search import Fit
from bmdp_agents.decoders.auto.steps import Steps
from bmdp_agents.decoders.auto.table import Table, is_noise_free
from bmdp_agents.decoders.auto.verdict import NO_EFFECT, NoCleanBlocksWarning, doubt
from bmdp_agents.protocols import Array, Experience
from bmdp_agents.schema import saved

IDEAS = ("dynamics", "merge", "directions", "boundaries", "kernel", "markers")
SAMPLE_ROWS = 2_500  # a fit sees this many rows, or more if the states need them:
ROWS_PER_CLUSTER, ROWS_PER_CELL = 16, 5
SAMPLE_ENTRIES = 2**23  # and fewer if they are very wide
LEAST_PAUSE, LONGEST_PAUSE = 1.4, 4.0  # the data grow by such a factor between fits from scratch
SAME = 0.9  # two fits that put this share of the rows together have found the same states
WARNING_ROWS = 4_000  # and a doubt must have lasted while the data doubled
WARNING_EPISODES = 200  # in a deep lock, only the first steps of each show what actions do


@saved(
    "auto-decoder",
    "without pool_levels model clean doubt surprised _ignored _shows_level _rows_seen _rows_when_clean "
    "_next_contest _pause _reproduced _warned",
)
class AutoDecoder:
    """Finds the states with no count, noise level or kind of data given. docs/method.md explains how.

    Args:
        pool_levels: True forbids the offset that each level may otherwise add to its observations.
        without: Ideas to switch off, for ablations: "dynamics" (any use of actions), "merge" (joining looks
            into states), "directions" (discounting directions of nuisance), "boundaries" (letting the
            steps around a doubtful row decide it), "kernel" or "markers".

    Attributes:
        clean: Whether the labels passed every test of being a block MDP's states, at the last refit.
        doubt: If not, the test that they failed, and what to try.

    Raises:
        ValueError: If an idea is unknown, or `pool_levels` is not a flag.
    """

    def __init__(self, pool_levels: bool = False, without: Collection[str] = ()) -> None:
        self.without = [without] if isinstance(without, str) else list(without)
        if unknown := set(self.without) - set(IDEAS):
            raise ValueError(f"Unknown idea {unknown.pop()!r}. Choose from {', '.join(IDEAS)}.")
        self.pool_levels = pool_levels is not None and flag("pool_levels", pool_levels)
        self.model: Any = Table(np.zeros(0, np.int64))  # one from an old file may have `predict` alone
        self.clean, self.surprised = True, False
        self.doubt: str | None = None
        self._ignored: tuple[Array, Array] | None = None
        self._rows_seen = self._rows_when_clean = self._next_contest = 0
        self._pause = LEAST_PAUSE
        self._warned = self._shows_level = self._reproduced = False

    @property
    def notices_new_states(self) -> bool:
        """Whether `watch` gives a state a label at its first observation."""
        return self.clean and getattr(self.model, "eager", False)

    def decode_one(self, observation: Array, level: int) -> int:
        """What `decode` gives for one observation [features]."""
        if hasattr(self.model, "predict_one"):
            return self.model.predict_one(observation, level)
        return int(self.model.predict(observation[None], np.array([level]))[0])

    def decode(self, observations: Array, levels: Array) -> Array:
        """Labels [n] for observations [n, features] at levels [n]. Changes nothing."""
        return self.model.predict(observations, levels)

    def recognises(self, observations: Array, levels: Array) -> Array:
        """Which observations [n, features] at levels [n] match a known state, and are not just nearest."""
        if not hasattr(self.model, "recognises"):
            return np.ones(len(levels), bool)
        return self.model.recognises(observations, levels)

    def watch(self, observations: Array, levels: Array) -> Array:
        """Decode a fresh trajectory's observations [n, features], adding the states that they reveal."""
        self._rows_seen += len(observations)
        if not hasattr(self.model, "watch"):
            self.surprised = True
            return self.decode(observations, levels)
        if self._ignored is not None and (self.clean or isinstance(self.model, Table)):
            columns, values = self._ignored  # a state may be the first to use one of them
            self.surprised |= bool((observations[:, columns] != values.take(levels, 0, mode="clip")).any())
        return self.model.watch(observations, levels)

    def refit(self, experience: Experience, rng: np.random.Generator) -> None:
        """Fit to everything kept so far. Gives one `NoCleanBlocksWarning` if a doubt lasts."""
        self._rows_seen, self.surprised = max(self._rows_seen, len(experience.levels)), False
        steps = Steps(experience, self._sample_size(experience), rng)
        observations = experience.observations[steps.rows]
        varying, self._ignored = views.varying_columns(experience.observations, experience.levels)
        if len(steps) < 4 or is_noise_free(observations.take(varying, 1), steps):
            if not (isinstance(self.model, Table) and np.array_equal(self.model.columns, varying)):
                self.model = Table(varying)
            self.model.watch(experience.observations, experience.levels)
            self._conclude(None)
            return
        fit = self._fit(Contest(experience, steps, varying, self.without, rng))
        self.model = fit.markers if isinstance(fit, Cover) else Model(fit, self._rows_seen)
        self._ignored = None if isinstance(fit, Cover) else self._ignored  # markers see every column
        found, episodes = doubt(fit), self._rows_seen * np.mean(experience.levels == 0)
        self._conclude(found, is_early=found == NO_EFFECT and episodes < WARNING_EPISODES)

    def _fit(self, contest: Contest) -> Fit | Cover:
        resumes = isinstance(self.model, Model | Markers)
        due = self._rows_seen >= self._next_contest or not resumes
        contest.shows_level = self._shows_level
        if due and not self.pool_levels and not (isinstance(self.model, Markers) and self.clean):
            self._shows_level = contest.read_level()
        held = contest.resume(self.model, lightly=not due) if resumes else None
        if held and not due:
            return held
        fit = contest.best(held, thorough=held is None or not (self.clean and self._reproduced))
        self._reproduced = sum(agreement(fit.states, each.states) > SAME for each in contest.fits) > 1
        stands = held and self.clean and agreement(fit.states, held.states) > SAME
        longest = LONGEST_PAUSE if fit.is_firm and self._reproduced else LEAST_PAUSE**2
        self._pause = min(self._pause * LEAST_PAUSE, longest) if stands else LEAST_PAUSE
        self._next_contest = int(self._pause * self._rows_seen)
        return fit

    def _conclude(self, found: str | None, is_early: bool = False) -> None:
        self.doubt, self.clean = found, found is None
        if self.clean:
            self._rows_when_clean = self._rows_seen
        elif not (self._warned or is_early) and self._rows_seen >= max(
            WARNING_ROWS, 2 * self._rows_when_clean
        ):
            self._warned = True
            warnings.warn(f"The decoder found no clean blocks: {found}", NoCleanBlocksWarning, stacklevel=3)

    def _sample_size(self, experience: Experience) -> int:
        n_cells = int(combine(experience.levels, experience.labels).max()) + 1
        n_clusters = len(self.model.means) if isinstance(self.model, Model) else 0
        size = max(SAMPLE_ROWS, ROWS_PER_CLUSTER * n_clusters, ROWS_PER_CELL * n_cells)
        width = experience.observations.shape[1] if experience.shape is None else views.MOST_FEATURES
        return min(size, max(SAMPLE_ENTRIES // max(width, 256), 2 * n_cells))
