"""Observations taken at their word: each distinct one is a cluster."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bmdp_agents.decoders.auto.arrays import compact, fingerprints, squared_norms
from bmdp_agents.decoders.auto.columns import FixedColumns
from bmdp_agents.decoders.auto.data import Data
from bmdp_agents.decoders.auto.fit import MOST_STATES, Fit
from bmdp_agents.decoders.auto.joining import join
from bmdp_agents.decoders.auto.pictures import Picture
from bmdp_agents.experience.columns import CACHED_ENTRIES, blocks
from bmdp_agents.protocols import NONE, Array
from bmdp_agents.schema import saved


@saved("exact-table")
@dataclass
class Table:
    """Looks observations up by their fingerprints. One that is new goes to the nearest that is not.

    Attributes:
        ignored: the columns that show only the level.
        keys: [clusters] fingerprints.
        points: [clusters, features] the observations, or their pictures' features.
    """

    ignored: FixedColumns
    picture: Picture | None
    keys: Array
    points: Array
    joined: Array

    origin, adds_states = "exact", True
    _unsaved = ("_index", "_scaled")

    @cached_property
    def _index(self) -> dict[int, int]:
        return {key: cluster for cluster, key in enumerate(self.keys.tolist())}

    @cached_property
    def _scaled(self) -> tuple[Array, Array]:
        """Scales by which no column is louder than the typical one, and the points in them."""
        points = self.points.astype(float) - self.points[0]
        scales = points.std(0)
        scales = np.maximum(scales, np.median(scales[scales > 0]) if scales.any() else 1)
        return scales, (points / scales).astype(np.float32)

    @property
    def is_full(self) -> bool:
        return len(self.keys) >= MOST_STATES

    def _blanked(self, observations: Array) -> Array:
        if len(self.ignored.columns):
            observations = observations.copy()
            observations[:, self.ignored.columns] = 0
        return observations

    def _read(self, observations: Array) -> Array:
        return self.picture(self._blanked(observations)) if self.picture else self._blanked(observations)

    def _keys(self, observations: Array) -> list[int]:
        parts = (observations[block] for block in blocks(observations, entries=CACHED_ENTRIES))
        return [key for part in parts for key in fingerprints(self._blanked(part)).tolist()]

    def _nearest(self, observation: Array) -> int:
        if not len(self.keys):
            return 0
        scales, points = self._scaled
        point = (self._read(observation[None])[0].astype(float) - self.points[0]) / scales
        return int(squared_norms(points - point.astype(np.float32)).argmin())

    def clusters(self, observations: Array) -> Array:
        """NONE for those that are new."""
        return np.array([self._index.get(key, NONE) for key in self._keys(observations)], np.int64)

    def predict(self, observations: Array, levels: Array) -> Array:
        clusters = self.clusters(observations)
        for row in np.flatnonzero(clusters == NONE):
            clusters[row] = self._nearest(observations[row])
        return self.joined[clusters]

    def predict_one(self, observation: Array, level: int) -> int:
        cluster = self._index.get(fingerprints(self._blanked(observation[None])).item())
        return self.joined.item(self._nearest(observation) if cluster is None else cluster)

    def recognises(self, observations: Array, levels: Array) -> Array:
        return self.clusters(observations) != NONE

    def overlooks(self, observations: Array, levels: Array) -> bool:
        return bool(len(self.ignored.columns) and self.ignored.differ(observations, levels).any())

    def watch(self, observations: Array, levels: Array) -> Array:
        index, keys, new = self._index, self._keys(observations), []
        for row, key in enumerate(keys):
            if key not in index and len(index) < MOST_STATES:
                index[key] = len(index)
                new.append(row)
        if new:
            points = [self._read(observations[row, None]) for row in new]
            self.points = np.vstack([self.points, *points] if len(self.keys) else points)
            self.joined = np.append(self.joined, self.joined.max(initial=-1) + 1 + np.arange(len(new)))
            self.keys = np.append(self.keys, np.array([keys[row] for row in new], np.uint64))
            vars(self).pop("_scaled", None)
        clusters = [index.get(key, NONE) for key in keys]
        return self.predict(observations, levels) if NONE in clusters else self.joined[clusters]


def fit_table(data: Data, held: Table | None = None) -> Iterator[Fit]:
    """A `held` table keeps the observations that the log has since dropped."""
    experience, steps = data.experience, data.steps
    ignored = FixedColumns.of(experience.observations, experience.levels, constants=False)
    if held is None or not np.array_equal(held.ignored.columns, ignored.columns):
        picture = None if experience.shape is None else Picture(experience.shape)
        held = Table(ignored, picture, np.zeros(0, np.uint64), np.zeros(0), np.zeros(0, np.int64))
    table = replace(held, ignored=ignored)
    keys = data.mapped(lambda rows: np.array(table._keys(rows), np.uint64))
    keys, clusters = np.unique(keys, return_inverse=True)
    joined = join(data, clusters, clusters)

    def model() -> Table:
        table.watch(experience.observations, experience.levels)
        places = np.array([table._index.get(key, NONE) for key in keys.tolist()])
        states = len(joined) + np.arange(len(table.keys))
        states[places[places != NONE]] = joined[places != NONE]
        table.joined = compact(states)
        return table

    yield Fit("exact", steps, clusters, joined[clusters], model)
