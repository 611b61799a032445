"""States as whatever actions affect: splits, boundary moves and merges, each judged by the control score."""

import itertools
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from bmdp_agents.decoders.auto.arrays import best_cut, compact, distinct_rows, in_chunks
from bmdp_agents.decoders.auto.boundaries import Boundaries, discriminant, normalised, one_hot
from bmdp_agents.decoders.auto.control import Steps
from bmdp_agents.decoders.auto.directions import projections
from bmdp_agents.decoders.auto.feature_map import FeatureMap
from bmdp_agents.protocols import Array, Experience

IDEAS = ("directions", "boundaries", "merge", "kernel")
MAX_GUIDED_STATES = 12
STATE_COST = 3.0  # nats that a further state must earn,
STATE_SHARE = 0.03  # plus this share of the score, since the search flatters it more as the data grow
SHORTLIST = 3  # how many proposed splits are refined in full
PASSES = 8
DOUBT_SHARE = 0.08  # with more observations than this near a boundary, the states are no clean blocks


class Candidate(NamedTuple):
    score: float
    beliefs: Array  # [distinct observations, states]
    labels: Array  # [distinct observations], from the observations alone, each left out of its own fit

    def beats(self, other: "Candidate") -> bool:
        extra = self.beliefs.shape[1] - other.beliefs.shape[1]
        return self.score - other.score > extra * (STATE_COST + STATE_SHARE * max(self.score, other.score, 0))


class Search:
    """Climbs the control score on one sample of experience, in one set of features."""

    def __init__(
        self,
        experience: Experience,
        columns: Array,
        kernel: bool,
        without: Collection[str],
        rng: np.random.Generator,
    ) -> None:
        self.firsts, self.ids = distinct_rows(experience.observations[:, columns])
        distinct = experience.observations[self.firsts]
        self.map = FeatureMap(distinct, columns, kernel, rng)
        self.features = self.map.apply(distinct)
        self.steps, self.levels, self.without = Steps(experience), experience.levels, without
        self.boundaries = Boundaries(self.features, self.ids, self.steps)

    def start(self, labels: Array) -> Candidate:
        """Refine a labelling of the experience's rows."""
        return self._refined(one_hot(compact(labels[self.firsts])))

    def climb(self, best: Candidate) -> Candidate:
        for _ in range(MAX_GUIDED_STATES):
            for move in self._merged, self._split:
                if (moved := move(best)) is not None and moved.beats(best):
                    best = moved
                    break
            else:
                break
        return best

    def _score(self, labels: Array) -> float:
        return self.steps.control(labels[self.ids])

    def _refined(self, beliefs: Array, passes: int = PASSES, use_dynamics: bool = True) -> Candidate:
        if beliefs.shape[1] > 1 and "boundaries" not in self.without:
            beliefs = self.boundaries.refine(beliefs, passes, use_dynamics)
            beliefs = beliefs[:, beliefs.sum(0) > 1]
        labels = self.boundaries.seen(beliefs).argmax(1)
        return Candidate(self._score(labels), beliefs, labels)

    def _merged(self, best: Candidate) -> Candidate | None:
        pairs = list(itertools.combinations(range(best.beliefs.shape[1]), 2))
        if len(pairs) < 2 or "merge" in self.without:
            return None
        kept, gone = max(
            pairs, key=lambda pair: self._score(np.where(best.labels == pair[1], pair[0], best.labels))
        )
        beliefs = best.beliefs.copy()
        beliefs[:, kept] += beliefs[:, gone]
        return self._refined(np.delete(beliefs, gone, 1))

    def _split(self, best: Candidate) -> Candidate | None:
        fresh, labels = best.beliefs.shape[1], best.beliefs.argmax(1)
        if fresh >= MAX_GUIDED_STATES:
            return None
        proposals = []
        for label in np.flatnonzero(np.bincount(labels) >= 8):
            inside = labels == label
            use_contexts = "directions" not in self.without
            for values in projections(
                self.features, self.ids, self.steps, self.levels, labels[self.ids], label, use_contexts
            ):
                proposal = labels.copy()
                proposal[inside] = np.where(best_cut(values[inside]), fresh, label)
                proposals.append((self._score(proposal), proposal))
        proposals.sort(key=lambda scored: -scored[0])
        refined = [self._refined(one_hot(compact(proposal))) for _, proposal in proposals[:SHORTLIST]]
        return max(refined, key=lambda candidate: candidate.score, default=None)


class Guided:
    """The linear classifier that a search arrived at."""

    def __init__(self, search: Search, found: Candidate) -> None:
        regression = search.boundaries.regression
        regression.tune(found.beliefs)
        weights, biases = discriminant(regression.left_out(found.beliefs), found.beliefs)
        self.map = search.map
        self._weights = self.map.basis @ regression.weights(found.beliefs) @ weights
        self._biases = biases - self.map.mean @ self._weights
        self.n_states, self.score = len(biases), found.score
        doubt = normalised(search.boundaries.seen(found.beliefs)).max(1) < 0.95
        self.clean = bool(self.n_states > 1 and doubt.mean() < DOUBT_SHARE)

    def decode_one(self, observation: Array, level: int) -> int:
        return self._classify(observation[None]).item()

    def decode(self, observations: Array, levels: Array) -> Array:
        return in_chunks(self._classify, observations, levels, len(self._weights))

    def _classify(self, observations: Array, levels: Array | None = None) -> Array:
        return (self.map.lift(observations) @ self._weights + self._biases).argmax(1)


def fit_guided(
    experience: Experience,
    columns: Array,
    starts: list[Array],
    kernels: Collection[bool],
    without: Collection[str],
    rng: np.random.Generator,
) -> Guided:
    """The best decoder reached from any labelling in `starts`, in linear or kernel features."""
    best: tuple[Search, Candidate] | None = None
    for kernel in kernels:
        search = Search(experience, columns, kernel, without, rng)
        for labels in starts:
            found = search.climb(search.start(labels))
            if best is None or found.beats(best[1]):
                best = search, found
    assert best is not None
    return Guided(*best)
