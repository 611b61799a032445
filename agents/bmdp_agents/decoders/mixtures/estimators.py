"""The mixtures as scikit-learn clusterers."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bmdp_agents.decoders.mixtures.mixture import fit_mixture
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved


@saved(
    "mixture-clusterer",
    "random_state",
    optional="n_features_in_ mixture_ labels_ n_components_ log_evidence_",
)
class MixtureClusterer(ClusterMixin, BaseEstimator):
    """A mixture that chooses its number of components.

    The base of the six clusterers. Fitting sets `labels_`, `n_components_`, `log_evidence_` and `mixture_`.

    Args:
        random_state: An integer, a NumPy generator of either kind, or None for a fresh one.
    """

    family: ClassVar[str]

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def fit(self, X: Array, y: None = None) -> Self:
        """Cluster rows `X` [n, features]; `y` is ignored. Raises `ValueError` if they are not finite."""
        seed = self.random_state
        rng = np.random.default_rng(seed.randint(2**31) if isinstance(seed, np.random.RandomState) else seed)
        self.mixture_ = fit_mixture(self.family, validate_data(self, X), rng)
        self.labels_ = self.mixture_.labels
        self.n_components_ = self.mixture_.n_components
        self.log_evidence_ = self.mixture_.log_evidence
        return self

    def predict(self, X: Array) -> Array:
        """The labels [n] of rows `X` [n, features]. Raises `NotFittedError` before `fit`."""
        check_is_fitted(self)
        return self.mixture_.predict(validate_data(self, X, reset=False))


@saved("gaussian-clusterer")
class GaussianClusterer(MixtureClusterer):
    """For a mean per state plus noise of one size in every direction."""

    family = "gaussian"


@saved("bernoulli-clusterer")
class BernoulliClusterer(MixtureClusterer):
    """For bits."""

    family = "bernoulli"


@saved("subspace-clusterer")
class SubspaceClusterer(MixtureClusterer):
    """For rows that lie near a subspace per state."""

    family = "subspace"


@saved("categorical-clusterer")
class CategoricalClusterer(MixtureClusterer):
    """For codes, one column per variable."""

    family = "categorical"


@saved("poisson-clusterer")
class PoissonClusterer(MixtureClusterer):
    """For counts."""

    family = "poisson"


@saved("dirichlet-clusterer")
class DirichletClusterer(MixtureClusterer):
    """For rows of proportions."""

    family = "dirichlet"
