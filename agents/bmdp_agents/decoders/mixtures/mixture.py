"""Fitting a mixture of any family, and using the result."""

import numpy as np
from numpy.typing import ArrayLike

from bmdp_agents.decoders.mixtures.bernoulli import Bernoulli
from bmdp_agents.decoders.mixtures.categorical import Categorical
from bmdp_agents.decoders.mixtures.dirichlet import Dirichlet
from bmdp_agents.decoders.mixtures.family import Family
from bmdp_agents.decoders.mixtures.gaussian import Gaussian
from bmdp_agents.decoders.mixtures.partition import Partition
from bmdp_agents.decoders.mixtures.poisson import Poisson
from bmdp_agents.decoders.mixtures.search import MAX_COMPONENTS, search
from bmdp_agents.decoders.mixtures.subspace import Subspace
from bmdp_agents.protocols import NONE, Array
from bmdp_agents.schema import saved

FAMILIES: dict[str, type[Family]] = {
    "gaussian": Gaussian,
    "bernoulli": Bernoulli,
    "subspace": Subspace,
    "categorical": Categorical,
    "poisson": Poisson,
    "dirichlet": Dirichlet,
}


@saved("mixture", "n_features log_evidence labels n_components _family _rule")
class Mixture:
    """What `fit_mixture` returns.

    Attributes:
        n_components: How many were found.
        labels: What `predict` gives for the training rows, [n]. They use all of `range(n_components)`.
        log_evidence: Compares fits of one family to the same rows, and nothing else.
    """

    def __init__(self, partition: Partition, n_features: int) -> None:
        self.n_features = n_features
        self.log_evidence = partition.log_evidence
        self._family = partition.family
        winners = partition.rule().scores(partition.Z).argmax(axis=1)
        used, self.labels = np.unique(winners, return_inverse=True)
        self.n_components = len(used)
        self._rule = partition.rule(used)

    def predict(self, X: ArrayLike) -> Array:
        """The most probable component [n] of rows `X` [n, features]. Raises `ValueError` for other shapes."""
        rows = as_rows(X)
        if rows.shape[1] != self.n_features:
            raise ValueError(f"The mixture was fitted to {self.n_features} features; got {rows.shape[1]}.")
        return self._rule.scores(self._family.encode(rows)).argmax(axis=1)

    def predict_one(self, x: Array) -> int:
        """`predict` for one flat array, with no checks: this is the per-step path."""
        return int(self._rule.scores(self._family.encode(x)).argmax())


def fit_mixture(
    family: str, X: ArrayLike, rng: np.random.Generator, labels: ArrayLike | None = None
) -> Mixture:
    """Cluster the rows of `X`, choosing the number of components.

    The families are the example oracles of Feng et al. (2020, Appendix B).

    Args:
        family: "gaussian", "bernoulli", "subspace", "categorical", "poisson" or "dirichlet".
        X: Rows [n, features].
        rng: The source of all chance.
        labels: Integers [n] to start from, in which -1 marks a row with no label yet. Components keep the
            order of the labels that they came from, and new ones follow.

    Raises:
        ValueError: If the family is unknown, or the rows are empty, not finite or of another shape.
    """
    if family not in FAMILIES:
        raise ValueError(f"Unknown family {family!r}. Choose from {', '.join(FAMILIES)}.")
    rows = as_rows(X)
    if len(rows) == 0:
        raise ValueError("Cannot fit a mixture to no rows.")
    model = FAMILIES[family](rows)
    partition = Partition(model, model.encode(rows), _starting_labels(labels, len(rows)))
    return Mixture(search(partition, rng), rows.shape[1])


def as_rows(X: ArrayLike) -> Array:
    rows = np.asarray(X, dtype=np.float64)
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise ValueError(f"Expected observations of shape [rows, features]; got shape {rows.shape}.")
    if not np.isfinite(rows).all():
        raise ValueError("The observations hold NaN or infinite values.")
    return rows


def _starting_labels(labels: ArrayLike | None, n_rows: int) -> Array:
    given = np.zeros(n_rows, np.int64) if labels is None else np.asarray(labels)
    if given.shape != (n_rows,) or given.dtype.kind not in "iu":
        raise ValueError(f"Expected {n_rows} integer labels, one a row; got {given.dtype} {given.shape}.")
    used, sizes = np.unique(given[given >= 0], return_counts=True)
    if len(used) == 0:
        return np.zeros(n_rows, np.int64)
    largest = used[np.argsort(-sizes, kind="stable")[:MAX_COMPONENTS]]
    return np.where(np.isin(given, largest), given.astype(np.int64), NONE)
