"""The second decoder of Feng et al. (2020): standardise, PCA, DBSCAN, then a support vector machine."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import DBSCAN
from sklearn.decomposition import PCA
from sklearn.neighbors import KDTree
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted, validate_data

from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

MIN_SAMPLES = 8  # as in the authors' code
CORE_SHARE = 0.95  # leaves out the thin tails through which clusters would touch
MAX_ROWS = 4000  # DBSCAN's memory grows with the square of a dense cluster's size


@saved("dbscan-with-svm", "n_states eps min_samples", optional="n_features_in_ svm_ labels_")
class DBSCANWithSVM(ClusterMixin, BaseEstimator):
    """DBSCAN, whose `n_states` largest clusters train an SVM that labels everything, noise included.

    With no `eps`, it is the radius at which `CORE_SHARE` of the rows are core points.
    """

    def __init__(self, n_states: int = 3, eps: float | None = None, min_samples: int = MIN_SAMPLES) -> None:
        self.n_states = n_states
        self.eps = eps
        self.min_samples = min_samples

    def fit(self, X: Array, y: None = None) -> Self:
        X = validate_data(self, X)
        rows = X[np.linspace(0, len(X) - 1, min(len(X), MAX_ROWS)).astype(int)]
        found = DBSCAN(self._radius(rows), min_samples=self.min_samples).fit_predict(rows)
        largest = np.sort(np.argsort(-np.bincount(found[found >= 0]), kind="stable")[: self.n_states])
        kept = np.isin(found, largest)
        self.svm_ = _fit_svm(rows[kept], np.searchsorted(largest, found[kept])) if len(largest) > 1 else None
        self.labels_ = self._classify(X)
        return self

    def predict(self, X: Array) -> Array:
        check_is_fitted(self)
        return self._classify(validate_data(self, X, reset=False))

    def _radius(self, X: Array) -> float:
        if self.eps is not None:
            return self.eps
        reach = KDTree(X).query(X, min(self.min_samples, len(X)))[0][:, -1]
        return max(float(np.quantile(reach, CORE_SHARE)), 1e-9 * float(np.ptp(X)), np.finfo(float).tiny)

    def _classify(self, X: Array) -> Array:
        return np.zeros(len(X), np.int64) if self.svm_ is None else self.svm_.predict(X)


def _fit_svm(X: Array, labels: Array) -> SVC:
    """With scikit-learn's default kernel width, "scale", as a number that can be read back."""
    variance = X.astype(np.float64).var()
    return SVC(gamma=1 / (X.shape[1] * variance) if variance else 1.0).fit(X, labels)


def make_dbscan(n_states: int = 3, *, standardise: bool = True, eps: float | None = None) -> Pipeline:
    """An unfitted pipeline with one principal component per state, which gives at most `n_states` labels."""
    scaler = StandardScaler() if standardise else "passthrough"
    return make_pipeline(scaler, PCA(n_states), DBSCANWithSVM(n_states, eps))
