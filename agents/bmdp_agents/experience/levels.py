"""Learns to read the level from an observation, for `predict` calls that do not carry it."""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.protocols import NONE, Array
from bmdp_agents.schema import saved

SAMPLE_BYTES = 32 * 2**20  # 32 episodes of 500 levels with 512 features
SAMPLE_EPISODES = 128  # plenty for a mean per level
LEAST_EPISODES = 4  # one held out, three to fit; wider observations are folded until these fit
REQUIRED_ACCURACY = 0.999  # on held-out episodes; below it the level counts as not shown
LEAST_SPREAD = 1e-3  # of a feature within a level, as a share of its whole spread; keeps exact codes finite
LEAST_RIDGE = 0.05  # added to the correlations, whose small eigenvalues are mostly sampling error
OUTLYING = 4.0  # times the largest squared distance seen in fitting: perhaps a level that was never reached


@dataclass(frozen=True)
class Discriminant:
    """Linear discriminant analysis: the nearest level mean, discounting what varies within a level."""

    levels: Array  # [k] those that were seen
    centre: Array  # [features]
    spread: Array  # [features]
    axes: Array  # [rank, features] principal axes within a level
    shrink: Array  # [rank] what whitening takes off each axis
    means: Array  # [k, features] whitened

    @classmethod
    def fit(cls, rows: Array, levels: Array) -> "Discriminant":
        """Fit to rows [n, features] at levels [n]."""
        seen, group, counts = np.unique(levels, return_inverse=True, return_counts=True)
        centre = rows.mean(axis=0, dtype=np.float64)
        residuals = (rows - centre).astype(np.float32)
        means = np.add.reduceat(residuals[np.argsort(group)], np.cumsum(counts) - counts) / counts[:, None]
        whole_spread = residuals.std(axis=0)
        residuals -= means.astype(np.float32)[group]
        spread = np.maximum(residuals.std(axis=0), LEAST_SPREAD * whole_spread)
        spread[whole_spread == 0] = np.inf
        residuals /= spread * np.sqrt(len(rows))
        variances, axes = _principal_axes(residuals)
        ridge = max(LEAST_RIDGE, rows.shape[1] / len(rows))
        shrink = 1 - np.sqrt(ridge / (ridge + variances))
        means /= spread
        return cls(seen, centre, spread, axes, shrink, means - (means @ axes.T * shrink) @ axes)

    def nearest(self, rows: Array) -> tuple[Array, Array]:
        """The level of each row, and its squared distance from that level's mean."""
        points = ((rows - self.centre) / self.spread).astype(np.float32)
        points -= (points @ self.axes.T * self.shrink) @ self.axes
        best = (points @ self.means.T - 0.5 * (self.means**2).sum(axis=1)).argmax(axis=1)
        return self.levels[best], ((points - self.means[best]) ** 2).sum(axis=1)


def _principal_axes(rows: Array) -> tuple[Array, Array]:
    """Eigenvalues and eigenvectors of rowsᵀ·rows, through whichever Gram matrix is smaller."""
    wide = rows.shape[1] > len(rows)
    variances, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = variances > 1e-4  # the rest is rounding error, and far below the ridge
    variances, axes = variances[kept], vectors.T[kept]
    return variances, axes @ rows / np.sqrt(variances)[:, None] if wide else axes


@saved("level-reader", "horizon rng sample episodes")
class LevelReader:
    """Keeps a bounded, even sample of episodes, and fits on it only when asked for a level."""

    _unsaved = ("fitted",)
    fitted: tuple[Discriminant | None, float] | None = None

    def __init__(self, horizon: int, rng: np.random.Generator) -> None:
        self.horizon = horizon
        self.rng = rng
        self.sample: list[Array] = []
        self.episodes = 0

    def add(self, observations: Array) -> None:
        """Note the observations [T, features] on which an episode's actions were chosen."""
        self.episodes += 1
        room = SAMPLE_BYTES // (self.horizon * observations[0].nbytes)
        if len(self.sample) < min(max(room, LEAST_EPISODES), SAMPLE_EPISODES):
            self.sample.append(self._folded(observations).copy())
        elif (slot := int(self.rng.random() * self.episodes)) < len(self.sample):
            self.sample[slot] = self._folded(observations).copy()
        else:
            return
        self.fitted = None

    def read(self, rows: Array) -> Array:
        """The level of each row, or NONE where it cannot be told."""
        if self.fitted is None:
            self.fitted = self._fit()
        discriminant, reach = self.fitted
        if discriminant is None:
            return np.full(len(rows), NONE)
        levels, distances = discriminant.nearest(self._folded(rows))
        return np.where(distances <= reach, levels, NONE)

    def _folded(self, rows: Array) -> Array:
        """Rows that are too wide to keep, with columns added together. What shows the level still does."""
        room = SAMPLE_BYTES // (LEAST_EPISODES * self.horizon)
        if rows[:1].nbytes <= room:
            return rows
        folded = np.zeros((len(rows), width := max(1, room // 4)), np.float32)
        for first in range(0, rows.shape[1], width):
            columns = rows[:, first : first + width]
            folded[:, : columns.shape[1]] += columns
        return folded

    def _fit(self) -> tuple[Discriminant | None, float]:
        if len(self.sample) < 2:
            return None, 0.0
        rows = np.concatenate([self._folded(episode) for episode in self.sample])
        levels = np.concatenate([np.arange(len(episode)) for episode in self.sample])
        held_out = np.cumsum(levels == 0) % LEAST_EPISODES == 1
        trial = Discriminant.fit(rows[~held_out], levels[~held_out])
        held_out &= levels <= trial.levels[-1]
        guesses, distances = trial.nearest(rows[held_out])
        if np.mean(guesses == levels[held_out]) < REQUIRED_ACCURACY:
            return None, 0.0
        discriminant = Discriminant.fit(rows, levels)
        if np.mean(discriminant.nearest(rows)[0] == levels) < REQUIRED_ACCURACY:
            return None, 0.0  # the few held-out episodes were lucky
        all_seen = len(discriminant.levels) == self.horizon
        return discriminant, np.inf if all_seen else OUTLYING * (1 + float(distances.max()))


@saved("level-table", "levels confirmed")
class LevelTable:
    """The same for integer observations: they show the level as long as none has come up at two levels."""

    def __init__(self) -> None:
        self.levels: dict[int, int] | None = {}
        self.confirmed = False  # some observation has come again after the start, at the same level

    def add(self, observations: Array) -> None:
        """Note the observations [T, 1] on which an episode's actions were chosen."""
        if self.levels is None:
            return
        for level, state in enumerate(observations[:, 0].tolist()):
            self.confirmed |= level > 0 and state in self.levels
            if self.levels.setdefault(state, level) != level:
                self.levels = None
                return

    def read(self, rows: Array) -> Array:
        """The level of each row, or NONE where it cannot be told."""
        known = self.levels if self.levels and self.confirmed else {}
        return np.array([known.get(state, NONE) for state in rows[:, 0].tolist()], np.int64)
