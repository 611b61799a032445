"""The classifiers from which `told` chooses. Each takes rows [n, d] and classes [n] that count from 0."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bmdp_agents.protocols import Array

MOST_CORRELATED = 1_024  # columns; with more, the covariance is taken to be diagonal
LEAST_VARIANCE = 1e-3  # of a column within classes, as a share of its whole variance
KERNEL_ROWS = 1_500  # the solve is cubic in them
RIDGE = 0.01

Classifier = Callable[[Array], Array]  # rows [n, d] -> scores [n, classes]


def discriminant(rows: Array, classes: Array) -> Classifier:
    """A linear discriminant with equal priors, whose correlations are shrunk as by Ledoit and Wolf."""
    from scipy.sparse import csr_array
    from sklearn.covariance import ledoit_wolf

    members = csr_array((np.ones(len(rows), rows.dtype), (classes, np.arange(len(rows)))))
    centre = rows.mean(axis=0)
    means = members @ rows / np.bincount(classes)[:, None].astype(rows.dtype) - centre
    residuals = rows - centre - means[classes]
    variances = residuals.var(axis=0) + LEAST_VARIANCE * rows.var(axis=0)
    scale = np.divide(1, np.sqrt(variances), out=np.zeros_like(variances), where=np.ptp(rows, axis=0) > 0)
    weights = means * scale
    if rows.shape[1] <= MOST_CORRELATED and len(rows) > 1:
        covariance = ledoit_wolf(residuals * scale, assume_centered=True)[0]
        weights = np.linalg.solve(covariance + LEAST_VARIANCE * np.eye(len(scale)), weights.T).T
    weights = weights * scale
    offsets = (weights * means).sum(axis=1) / 2
    return lambda new: (new - centre) @ weights.T - offsets


def kernel_ridge(rows: Array, classes: Array, sharpness: float) -> Classifier:
    """Regresses each class's indicator. The Gaussian kernel's gamma is `sharpness` over the variance."""
    from scipy.linalg import cho_factor, cho_solve

    targets = np.eye(classes.max() + 1, dtype=rows.dtype)[classes]
    centre, gamma = rows.mean(axis=0), sharpness / (float(rows.var(axis=0).sum()) or 1.0)
    ranks = targets.cumsum(axis=0)[np.arange(len(rows)), classes]
    kept = np.argsort(ranks, kind="stable")[:KERNEL_ROWS]  # as evenly over the classes as can be
    rows = rows[kept] - centre
    norms = np.square(rows).sum(axis=1)

    def kernel(new: Array) -> Array:  # scikit-learn's works in float64, at several times the cost
        return np.exp(gamma * (2 * new @ rows.T - norms - np.square(new).sum(axis=1, keepdims=True)))

    gram = kernel(rows) + RIDGE * np.eye(len(rows), dtype=rows.dtype)
    weights = cho_solve(cho_factor(gram), targets[kept])
    return lambda new: kernel(new - centre) @ weights


FITTERS: list[Callable[[Array, Array], Classifier]] = [
    discriminant,
    *(partial(kernel_ridge, sharpness=sharpness) for sharpness in (0.25, 1.0, 4.0)),
]


def best_fitter(rows: Array, classes: Array) -> Callable[[Array, Array], Classifier]:
    """The most accurate on every third row of each class, if fitted to the rest. Classes are sorted."""
    held = (np.arange(len(rows)) - np.searchsorted(classes, classes)) % 3 == 1
    if not held.any() or classes[-1] >= KERNEL_ROWS:
        return discriminant
    weights = 1 / np.bincount(classes[held])[classes[held]]  # the rare states matter as much

    def accuracy(fit: Callable[[Array, Array], Classifier]) -> float:
        return weights @ (fit(rows[~held], classes[~held])(rows[held]).argmax(axis=1) == classes[held])

    return max(FITTERS, key=accuracy)
