"""Any scikit-learn clusterer or pipeline as a decoder."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.exceptions import ConvergenceWarning

from bmdp_agents.decoders.sklearn.standins import (
    Chain,
    Nearest,
    fast_predictor,
    fast_transformer,
    steps_of,
    transform,
)
from bmdp_agents.experience.labels import match_labels
from bmdp_agents.protocols import NONE, Array, Experience
from bmdp_agents.schema import saved

SIZE_PARAMETERS = ("n_clusters", "n_components", "min_samples", "min_cluster_size", "n_neighbors")
FEW_ROWS = 16  # a clusterer may refuse this many rows, whatever its parameters say, and not be at fault
MAX_NEIGHBOURS = 2000  # clusterers with no `predict` take quadratic time, and each step searches their rows


@saved("clusterer-decoder", "clusterer pool_levels _labellers _warned")
class ClustererDecoder:
    """Fits copies of a clusterer, one per level or one for all, and keeps their labels stable.

    A clusterer with no `predict` labels a new observation as its nearest clustered one. Noise (label -1) gets
    a label of its own, since a state that has only just been reached looks like noise.
    """

    def __init__(self, clusterer: Any, pool_levels: bool = False) -> None:
        if not hasattr(clusterer, "fit") or isinstance(clusterer, type):
            raise TypeError(f"A clusterer is an object with a fit(X) method; got {clusterer!r}.")
        self.clusterer = clone(clusterer, safe=False)
        self.pool_levels = pool_levels
        self._labellers: dict[int, _Labeller] = {}
        self._warned: set[str] = set()

    def refit(self, experience: Experience, rng: np.random.Generator) -> None:
        """Fit to everything kept so far. If the clusterer raises, the previous fit stays."""
        labellers = dict(self._labellers)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for group, rows in self._groups(experience.levels):
                X = np.asarray(experience.observations[rows], dtype=np.float64)
                before = labellers[group].label(X) if group in labellers else np.zeros(len(X), np.int64)
                labellers[group] = _Labeller(_fit(self.clusterer, X, before, rng), X, before)
        self._labellers = labellers
        self._warn_once(caught)

    def decode(self, observations: Array, levels: Array) -> Array:
        """Labels [n] for observations [n, features]. At a level never seen, everything is label 0."""
        X = np.asarray(observations, dtype=np.float64)
        labels = np.zeros(len(X), np.int64)
        for group, rows in self._groups(levels):
            if group in self._labellers:
                labels[rows] = self._labellers[group].label(X[rows])
        return labels

    def decode_one(self, observation: Array, level: int) -> int:
        """`decode` for one flat array: the per-step path."""
        labeller = self._labellers.get(0 if self.pool_levels else level)
        return 0 if labeller is None else labeller.label_one(np.asarray(observation, dtype=np.float64))

    def _groups(self, levels: Array) -> list[tuple[int, Any]]:
        if len(levels) == 0:
            return []
        if self.pool_levels:
            return [(0, slice(None))]
        return [(int(level), np.flatnonzero(np.equal(levels, level))) for level in np.unique(levels)]

    def _warn_once(self, caught: list[warnings.WarningMessage]) -> None:
        """Pass on each warning once, but not those that small or degenerate data always bring."""
        for warning in caught:
            source = f"{warning.category.__name__}:{warning.lineno}"
            if source not in self._warned and not issubclass(
                warning.category, ConvergenceWarning | RuntimeWarning
            ):
                self._warned.add(source)
                warnings.warn(warning.message, stacklevel=3)


@saved("labeller", "predictor table unseen")
class _Labeller:
    """A fitted predictor, with its outputs renamed to agree with the labels that its rows had before."""

    def __init__(self, predictor: Any, X: Array, before: Array) -> None:
        self.predictor = predictor
        outputs, found = np.unique(predictor.predict(X), return_inverse=True)
        stable = match_labels(before, found).tolist()
        self.table = dict(zip(outputs.tolist(), stable, strict=True))
        self.unseen = min(set(range(len(stable) + 1)) - set(stable))

    def label(self, X: Array) -> Array:
        outputs = np.asarray(self.predictor.predict(X)).tolist()
        return np.array([self.table.get(output, self.unseen) for output in outputs], np.int64)

    def label_one(self, x: Array) -> int:
        return self.table.get(self.predictor.predict(x[None])[0], self.unseen)


def _fit(template: Any, X: Array, before: Array, rng: np.random.Generator) -> Any:
    """Something with `predict`, fitted to `X` however few or alike its rows are."""
    estimator = _seeded_copy(template, rng)
    steps = steps_of(estimator)
    n_clusters = max(_sizes(steps[-1:], ("n_clusters", "n_components")), default=1)
    distinct = _distinct_rows(X, n_clusters + 1)
    if 1 < n_clusters >= len(distinct):
        return Nearest(distinct)
    for step in steps[:-1]:
        if isinstance(step, PCA | TruncatedSVD) and isinstance(step.n_components, Integral):
            step.n_components = min(step.n_components, *X.shape)
    try:
        if not hasattr(estimator, "predict"):
            return _fit_neighbours(estimator, X[_balanced_rows(before)])
        estimator.fit(X)
        return fast_predictor(estimator, X)
    except (ValueError, TypeError) as error:
        too_few = len(X) <= max([FEW_ROWS, *_sizes(steps, SIZE_PARAMETERS)])
        if type(error).__name__ == "InvalidParameterError" or not (too_few or len(distinct) == 1):
            raise
        return Nearest(X[:1])


def _fit_neighbours(estimator: Any, X: Array) -> Chain:
    *front, head = steps_of(estimator)
    if hasattr(estimator, "fit_predict"):
        labels = estimator.fit_predict(X)
    else:
        estimator.fit(X)
        if not hasattr(head, "labels_"):
            raise AttributeError(f"{head!r} is not a clusterer: it has no predict, fit_predict or labels_.")
        labels = head.labels_
    # An embedding such as t-SNE cannot place new rows, so neighbours are then sought among the raw ones.
    front = [fast_transformer(step) for step in front] if all(hasattr(s, "transform") for s in front) else []
    return Chain(front, Nearest(transform(front, X), np.maximum(labels, NONE)))


def _seeded_copy(template: Any, rng: np.random.Generator) -> Any:
    """A fresh copy in which every `random_state` that the user left unset comes from `rng`."""
    estimator = clone(template, safe=False)
    if hasattr(estimator, "get_params") and hasattr(estimator, "set_params"):
        for name, value in estimator.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                estimator.set_params(**{name: int(rng.integers(2**31))})
    return estimator


def _sizes(steps: list[Any], names: tuple[str, ...]) -> list[int]:
    values = [getattr(step, name, None) for step in steps for name in names]
    return [int(value) for value in values if isinstance(value, Integral)]


def _distinct_rows(X: Array, enough: int) -> Array:
    """The first distinct rows of `X`, at most `enough` of them."""
    found: dict[bytes, Array] = {}
    for row in X:
        found.setdefault(row.tobytes(), row)
        if len(found) == enough:
            break
    return np.array(list(found.values()))


def _balanced_rows(labels: Array) -> Array:
    """At most `MAX_NEIGHBOURS` rows: the newest of each label in turn, so that rare states lose none."""
    age = np.empty(len(labels), np.int64)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        age[rows] = np.arange(len(rows))[::-1]
    return np.sort(np.argsort(age, kind="stable")[:MAX_NEIGHBOURS])
