"""States as whatever actions affect: splits, boundary moves and merges, each judged by the control score."""

import itertools
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bmdp_agents.decoders.auto.arrays import best_cut, compact, distinct_rows, in_chunks
from bmdp_agents.decoders.auto.boundaries import Boundaries, discriminant, normalised, one_hot
from bmdp_agents.decoders.auto.control import Steps
from bmdp_agents.decoders.auto.directions import projections
from bmdp_agents.decoders.auto.feature_map import FeatureMap
from bmdp_agents.protocols import Array, Experience
from bmdp_agents.saving.schema import saved

IDEAS = ("directions", "boundaries", "merge", "kernel")
MAX_GUIDED_STATES = 12
LEAST_GAIN = 0.5  # nats; smaller moves are noise
STATE_COST = 5.0  # nats that a further state must earn,
STATE_SHARE = 0.03  # plus this share of the score, since the search flatters it more as the data grow
DISTINCT = 0.2  # states that decide this share of one action's outcomes are worth having at any score
SHORTLIST = 3  # how many proposed splits are refined in full
MAX_SPLITS = 4  # these three bound the work of one fit; the next goes on from its result
SPLIT_STATES = 4
MERGE_PAIRS = 8
PASSES = 8
DOUBT_SHARE = 0.2  # with more observations than this near a boundary, the states are no clean blocks


class Candidate(NamedTuple):
    score: float
    beliefs: Array  # [distinct observations, states]
    labels: Array  # [rows], from the observations alone, each left out of its own fit

    @property
    def n_states(self) -> int:
        return self.beliefs.shape[1]


def advantage(steps: Steps, first: Candidate, second: Candidate) -> float:
    """In nats. Further states must pay their way, by showing actions' effects or predicting the others."""
    if first.n_states < second.n_states:
        return -advantage(steps, second, first)
    gain, extra = first.score - second.score, first.n_states - second.n_states
    if extra:
        gain += steps.refinement(second.labels, first.labels)
    gain -= extra * (STATE_COST + STATE_SHARE * max(first.score, second.score, 0))
    if extra and gain < STATE_COST and steps.distinction(second.labels, first.labels).least > DISTINCT:
        return STATE_COST
    return gain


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
        self.rng = rng
        self.boundaries = Boundaries(self.features, self.ids, self.steps)

    def start(self, labels: Array) -> Candidate:
        """Refine a labelling of the experience's rows."""
        return self._refined(one_hot(compact(labels[self.firsts])))

    def climb(self, best: Candidate) -> Candidate:
        for _ in range(MAX_SPLITS):
            while merged := self._winner(self._merges(best), best):
                best = merged
            if not (split := self._winner(self._splits(best), best)):
                break
            best = split
            if best.n_states > SPLIT_STATES + 1:
                break
        return best

    def _winner(self, proposals: Iterable[Array], best: Candidate) -> Candidate | None:
        """The proposed labelling of distinct observations that gains most once refined, if any gains."""

        def gain(candidate: Candidate) -> float:
            return advantage(self.steps, candidate, best)

        rough = sorted((self._candidate(one_hot(compact(labels)), labels) for labels in proposals), key=gain)
        merging = bool(rough) and rough[0].n_states < best.n_states
        refined = [self._refined(candidate.beliefs) for candidate in rough[-1 if merging else -SHORTLIST :]]
        winner = max(refined, key=gain, default=None)
        return winner if winner and gain(winner) > LEAST_GAIN else None

    def _candidate(self, beliefs: Array, labels: Array) -> Candidate:
        return Candidate(self.steps.control(labels[self.ids]), beliefs, labels[self.ids])

    def _refined(self, beliefs: Array) -> Candidate:
        if beliefs.shape[1] > 1 and "boundaries" not in self.without:
            beliefs = self.boundaries.refine(beliefs, PASSES)
            beliefs = beliefs[:, beliefs.sum(0) > 1]
        return self._candidate(beliefs, self.boundaries.seen(beliefs).argmax(1))

    def _merges(self, best: Candidate) -> Iterator[Array]:
        labels = best.beliefs.argmax(1)
        if best.n_states > 2 and "merge" not in self.without:
            pairs = np.array(list(itertools.combinations(range(best.n_states), 2)))
            if len(pairs) > MERGE_PAIRS:
                pairs = pairs[np.argsort(self.steps.unlikeness(labels[self.ids], best.n_states)[*pairs.T])]
            for kept, gone in pairs[:MERGE_PAIRS]:
                yield np.where(labels == gone, kept, labels)

    def _splits(self, best: Candidate) -> Iterator[Array]:
        labels, guided = best.beliefs.argmax(1), "directions" not in self.without
        large = self.rng.permutation(np.flatnonzero(np.bincount(labels) >= 8))
        for label in large[: SPLIT_STATES if best.n_states < MAX_GUIDED_STATES else 0]:
            inside = labels == label
            for values in projections(
                self.features, self.ids, self.steps, self.levels, labels[self.ids], int(label), guided
            ):
                proposal = labels.copy()
                proposal[inside] = np.where(best_cut(values[inside], even=True), best.n_states, label)
                yield proposal


@saved("auto-guided", "map n_states score clean _weights _biases")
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
    thorough: bool,
    rng: np.random.Generator,
) -> Guided:
    """The best decoder reached from any labelling in `starts`, in linear or kernel features.

    Unless `thorough`, a labelling with many states only has its boundaries moved.
    """
    best: tuple[Search, Candidate] | None = None
    for kernel in kernels:
        search = Search(experience, columns, kernel, without, rng)
        for labels in starts:
            found = search.start(labels)
            if thorough or found.n_states <= SPLIT_STATES:
                found = search.climb(found)
            if best is None or advantage(search.steps, found, best[1]) > 0:
                best = search, found
    assert best is not None
    return Guided(*best)
