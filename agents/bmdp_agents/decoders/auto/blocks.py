"""States as separated blobs: a mean for each state, plus an offset for each level, plus shared noise."""

import numpy as np

from bmdp_agents.decoders.auto import grouping
from bmdp_agents.decoders.auto.arrays import (
    combine,
    compact,
    group_means,
    in_chunks,
    squared_distances,
    squared_norms,
)
from bmdp_agents.decoders.auto.noise import Metric, fit_metric
from bmdp_agents.protocols import Array
from bmdp_agents.saving.schema import saved

MAX_ROUNDS = 8
LARGE = 2**20  # entries; a large fit gets half the rounds, and the next goes on from there
OUTDATED = 0.7  # when merging leaves a smaller share of the groups, the noise is estimated again first
TIGHT = 0.7  # neighbours this much closer than Gaussian groups would have them reveal finer groups
ROUND = 0.85  # above this, and below its inverse, the groups pass for Gaussian
HEAVY_TAILS = 4.0  # kurtosis; a Gaussian has 3
OUTLIER_SHARE = 0.6  # of the squared distance between states
LONE_SHARE = 0.1  # with more rows than this alone in their group, new states are still turning up


@saved(
    "auto-blocks",
    "columns pool_levels separated round_in_levels clean metric means sizes misfit _reach _bias _weights "
    "_biases",
)
class Blocks:
    """Nearest-mean decoding in a learned metric. `watch` adds a state at its first observation."""

    metric: Metric

    def __init__(self, columns: Array, pool_levels: bool) -> None:
        self.columns, self.pool_levels = columns, pool_levels
        self.separated = self.round_in_levels = self.clean = False

    @property
    def n_states(self) -> int:
        return len(self.sizes)

    def fit(self, observations: Array, levels: Array, labels: Array, rng: np.random.Generator) -> None:
        """Start from `labels`, and split, seed and merge until nothing changes."""
        X = observations.take(self.columns, 1)
        labels, rows = self._settle(X, levels, compact(labels), rng)
        tightness = grouping.tightness(rows, labels, rng)
        if tightness < TIGHT:
            finer = grouping.assign(rows, grouping.seed(rows / np.float32(tightness), labels))[0]
            labels, rows = self._settle(X, levels, finer, rng)
            tightness = grouping.tightness(rows, labels, rng)
        outlying = _outlier_reach(rows, labels)
        if outlying:
            labels = grouping.absorb_outliers(rows, labels, outlying)
        self.means, self.sizes = group_means(rows, labels)
        errors = squared_norms(rows - self.means[labels])
        farthest = float(errors.max()) - len(self.columns)
        self.misfit = float(errors.mean() - min(np.median(errors), len(self.columns)))
        variant = grouping.least_separation(self.means, self.sizes)
        self._reach = max(2 * grouping.GAP**2, 1.5 * farthest, variant, outlying)
        lone = (self.sizes == 1).sum() / len(rows)
        self.separated = ROUND < tightness < 1 / ROUND and self.n_states > 1
        self.round_in_levels = ROUND < tightness < 1 / ROUND and bool(self.metric.offset_errors.any())
        self.clean = bool(self.separated and lone < LONE_SHARE)
        self._compile(observations.shape[1])

    def _settle(
        self, X: Array, levels: Array, labels: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Propose groups, estimate the noise under them, and keep those that then stay apart."""
        settled = None
        for remaining in reversed(range(MAX_ROUNDS if X.size < LARGE else MAX_ROUNDS // 2)):
            self.metric, rows = fit_metric(X, levels, labels, rng, self.pool_levels)
            before, labels = labels, grouping.merge(rows, labels)
            if not remaining or (settled is not None and _alike(labels, settled)):
                break
            if labels.max() < OUTDATED * before.max():
                continue
            settled, labels = labels, grouping.split(rows, labels, rng)
            if labels.max() == settled.max():
                labels = grouping.merge(rows, grouping.seed(rows, labels))
                if _alike(labels, settled):
                    break
        return labels, rows

    def _compile(self, width: int) -> None:
        """Fold the metric into one matrix and one bias per level, so that decoding is a single product."""
        metric, means = self.metric, self.means.astype(float)
        self._bias = (len(self.columns) / self.sizes - squared_norms(means)) / 2
        self._weights = np.zeros((len(means), width))
        self._weights[:, self.columns] = weights = metric.damp(means) / metric.scales
        self._biases = self._bias - weights @ metric.centre - metric.offsets @ means.T

    def decode_one(self, observation: Array, level: int) -> int:
        scores = self._weights.dot(observation)
        scores += self._biases[level if level < len(self._biases) else -1]
        return scores.argmax()

    def decode(self, observations: Array, levels: Array) -> Array:
        return in_chunks(self._nearest, observations, levels, self.n_states)

    def _nearest(self, observations: Array, levels: Array) -> Array:
        return (observations @ self._weights.T + self._biases.take(levels, 0, mode="clip")).argmax(1)

    def watch(self, observations: Array, levels: Array) -> Array:
        """Like `decode`, but an observation that stands apart from every state starts a new one."""
        levels = np.minimum(levels, len(self._biases) - 1)
        labels = self._nearest(observations, levels)
        rows = self.metric.apply(observations.take(self.columns, 1), levels)
        while self.n_states < grouping.MAX_STATES:
            distances = squared_norms(rows - self.means[labels]) + self.metric.n_idle
            distances = distances / (1 + self.metric.offset_errors[levels])
            if not (far := distances - len(self.columns) * (1 + 1 / self.sizes[labels]) > self._reach).any():
                break
            # Far more rows pass through here than a fit sees, so the bar for a new state is higher.
            others = np.where(self.sizes[labels] > 1, 20.0, 1.0) * self.sizes[labels]
            distances *= (1 + 1 / others) / (1 + 1 / self.sizes[labels])
            strays = far & grouping.are_apart(distances, np.ones(len(rows)), others, len(self.columns))
            if not strays.any():
                break
            self.means = np.vstack([self.means, rows[strays.argmax()]])
            self.sizes = np.append(self.sizes, 1)
            self._compile(observations.shape[1])
            labels = self._nearest(observations, levels)
            labels[strays.argmax()] = self.n_states - 1
        return labels


def _outlier_reach(rows: Array, labels: Array) -> float:
    """The squared distance within which a few rows are outliers, not a state; 0 if the noise is Gaussian."""
    means, sizes = group_means(rows, labels)
    large = sizes >= grouping.SOLID_SIZE
    if large.sum() < 2 or rows.shape[1] > len(rows):
        return 0.0
    squares = (rows - means[labels])[large[labels]] ** 2
    variances = squares.mean(0)
    kurtosis = np.median((squares**2).mean(0) / np.maximum(variances**2, 1e-30))
    if kurtosis < HEAVY_TAILS:
        return 0.0
    apart = squared_distances(means[large], means[large])
    return OUTLIER_SHARE * float(np.median(apart[np.triu_indices(len(apart), 1)]))


def _alike(labels: Array, others: Array) -> bool:
    """Whether two partitions have the same groups, but for 1% of the rows."""
    agreeing = np.sort(np.bincount(combine(labels, others)))[-1 - labels.max() :]
    return bool(labels.max() == others.max() and agreeing.sum() > 0.99 * len(labels))
