"""NumPy equivalents of fitted scikit-learn estimators, whose own `predict` takes about 1 ms for one row."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from sklearn import cluster, decomposition, mixture, preprocessing
from sklearn.pipeline import Pipeline

from bmdp_agents.decoders.mixtures.estimators import MixtureClusterer
from bmdp_agents.decoders.sklearn.dbscan import DBSCANWithSVM
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

CHUNK_ROWS = 512  # bounds the [rows, prototypes] tables of a large batch


@saved("affine")
@dataclass(frozen=True)
class Affine:
    """`(X - shift) * weights` for a vector of weights, `(X - shift) @ weights` for a matrix."""

    shift: Array
    weights: Array

    def transform(self, X: Array) -> Array:
        return (X - self.shift) * self.weights if self.weights.ndim == 1 else (X - self.shift) @ self.weights


@saved("nearest-prototype", "origin prototypes half_norms labels")
class Nearest:
    """The label of the nearest prototype."""

    def __init__(self, prototypes: Array, labels: Array | None = None) -> None:
        self.origin = prototypes.mean(axis=0)  # keeps precision when the data lie far from zero
        self.prototypes = prototypes - self.origin
        self.half_norms = (self.prototypes**2).sum(axis=1) / 2
        self.labels = np.arange(len(prototypes)) if labels is None else labels

    def predict(self, X: Array) -> Array:
        return self.labels[((X - self.origin) @ self.prototypes.T - self.half_norms).argmax(axis=1)]


@saved("likeliest-gaussian", "means diagonal roots peaks")
class Gaussians:
    """The likeliest component of a `GaussianMixture` or `BayesianGaussianMixture`."""

    def __init__(self, fitted: Any) -> None:
        self.means = fitted.means_[:, None, :]
        self.diagonal = fitted.covariance_type in ("diag", "spherical")
        roots = fitted.precisions_cholesky_
        self.roots = roots.reshape(len(roots), 1, -1) if self.diagonal else roots
        # Scores are quadratic, so one point fixes each component's constant: its own mean, the most precise.
        shares = np.diag(fitted.predict_proba(fitted.means_)).clip(np.finfo(float).tiny)
        self.peaks = (fitted.score_samples(fitted.means_) + np.log(shares))[:, None]

    def predict(self, X: Array) -> Array:
        whitened = (X - self.means) * self.roots if self.diagonal else (X - self.means) @ self.roots
        return (self.peaks - (whitened * whitened).sum(axis=2) / 2).argmax(axis=0)


@saved("svm-votes", "vectors gamma classes intercepts weights swings base_votes")
class Votes:
    """The one-against-one vote of an `SVC` with the radial kernel, and a number for `gamma`."""

    def __init__(self, svm: Any) -> None:
        self.vectors, self.gamma, self.classes = svm.support_vectors_, float(svm.gamma), svm.classes_
        owners = np.repeat(np.arange(len(self.classes)), svm.n_support_)
        first, second = np.array(list(combinations(range(len(self.classes)), 2))).T
        sign = -1 if len(self.classes) == 2 else 1  # scikit-learn flips the sign of a binary problem
        duals, self.intercepts = sign * svm.dual_coef_, sign * svm.intercept_
        self.weights = (
            duals[second - 1] * (owners == first[:, None]) + duals[first] * (owners == second[:, None])
        ).T
        ballots = np.eye(len(self.classes))
        self.swings, self.base_votes = ballots[first] - ballots[second], ballots[second].sum(axis=0)

    def predict(self, X: Array) -> Array:
        kernel = np.exp(-self.gamma * ((X[:, None, :] - self.vectors) ** 2).sum(axis=2))
        first_wins = kernel @ self.weights + self.intercepts > 0
        return self.classes[(first_wins @ self.swings + self.base_votes).argmax(axis=1)]


@saved("chain")
@dataclass(frozen=True)
class Chain:
    """A pipeline without scikit-learn's checks of its input."""

    transformers: list[Any]
    head: Any

    def predict(self, X: Array) -> Array:
        if len(X) > CHUNK_ROWS:
            starts = range(0, len(X), CHUNK_ROWS)
            return np.concatenate([self.predict(X[start : start + CHUNK_ROWS]) for start in starts])
        return np.asarray(self.head.predict(transform(self.transformers, X)))


def transform(transformers: list[Any], X: Array) -> Array:
    for transformer in transformers:
        X = transformer.transform(X)
        X = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
    return X


def steps_of(estimator: Any) -> list[Any]:
    """The estimators that a row passes through, with nested pipelines laid flat."""
    if type(estimator) is not Pipeline:
        return [estimator]
    return [
        leaf for _, step in estimator.steps if step not in (None, "passthrough") for leaf in steps_of(step)
    ]


def fast_transformer(step: Any) -> Any:
    """An equivalent of a fitted transformer, or the transformer itself. A subclass may differ, so stays."""
    kind = type(step)
    if kind is preprocessing.StandardScaler:
        ones = np.ones(step.n_features_in_)
        return Affine(step.mean_ if step.with_mean else 0 * ones, 1 / step.scale_ if step.with_std else ones)
    if kind is preprocessing.MinMaxScaler and not step.clip:
        return Affine(-step.min_ / step.scale_, step.scale_)
    if kind is decomposition.PCA:
        spread = np.sqrt(step.explained_variance_).clip(np.finfo(float).eps) if step.whiten else 1.0
        return Affine(step.mean_, step.components_.T / spread)
    if kind is decomposition.TruncatedSVD:
        return Affine(np.zeros(step.n_features_in_), step.components_.T)
    return step


def fast_head(step: Any) -> Any:
    """An equivalent of a fitted clusterer's `predict`, or the clusterer itself."""
    kind = type(step)
    if kind in (cluster.KMeans, cluster.MiniBatchKMeans, cluster.MeanShift, cluster.AffinityPropagation):
        return Nearest(step.cluster_centers_) if len(step.cluster_centers_) else step
    if kind is cluster.Birch:
        return Nearest(step.subcluster_centers_, step.subcluster_labels_)
    if kind in (mixture.GaussianMixture, mixture.BayesianGaussianMixture):
        return Gaussians(step)
    if getattr(kind, "predict", None) is MixtureClusterer.predict:
        return step.mixture_
    if kind is DBSCANWithSVM:
        return Nearest(np.zeros((1, step.n_features_in_))) if step.svm_ is None else Votes(step.svm_)
    return step


def fast_predictor(fitted: Any, X: Array) -> Any:
    """The quickest object whose `predict` is the estimator's, checked on a sample of the rows `X`."""
    *transformers, head = steps_of(fitted)
    sample = X[:: 1 + len(X) // CHUNK_ROWS]
    try:
        chain = Chain([fast_transformer(step) for step in transformers], fast_head(head))
    except AttributeError:  # another release of scikit-learn may keep its parameters elsewhere
        return fitted
    return chain if np.array_equal(chain.predict(sample), fitted.predict(sample)) else fitted
