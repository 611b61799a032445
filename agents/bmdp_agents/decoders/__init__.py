"""Decoders map observations to integer labels. Each is imported when first asked for."""

import copy
import inspect
from typing import Any

from bmdp_agents.arguments import flag
from bmdp_agents.names import resolve
from bmdp_agents.protocols import DynamicsDecoder

DECODERS = {
    "auto": "bmdp_agents.decoders.auto:AutoDecoder",
    "kmeans": "bmdp_agents.decoders.sklearn.kmeans:make_kmeans",
    "dbscan": "bmdp_agents.decoders.sklearn.dbscan:make_dbscan",
    "gmm": "bmdp_agents.decoders.sklearn.gmm:make_gmm",
    "gaussian": "bmdp_agents.decoders.mixtures.estimators:GaussianClusterer",
    "bernoulli": "bmdp_agents.decoders.mixtures.estimators:BernoulliClusterer",
    "subspace": "bmdp_agents.decoders.mixtures.estimators:SubspaceClusterer",
    "categorical": "bmdp_agents.decoders.mixtures.estimators:CategoricalClusterer",
    "poisson": "bmdp_agents.decoders.mixtures.estimators:PoissonClusterer",
    "dirichlet": "bmdp_agents.decoders.mixtures.estimators:DirichletClusterer",
    "inverse": "bmdp_agents.decoders.inverse:InverseDecoder",
}


def make_decoder(
    decoder: Any, *, pool_levels: bool | None = None, n_states: int | None = None
) -> DynamicsDecoder:
    """A decoder of the caller's own, ready to be fitted. What was passed in is never changed.

    Args:
        decoder: A name in `DECODERS`, `"module:Name"`, a scikit-learn clusterer or pipeline, a
            `DynamicsDecoder`, or a class or function that makes one.
        pool_levels: Whether a clusterer is fitted to all levels at once. It also goes to makers that take it.
        n_states: Goes to makers that take it.

    Raises:
        ValueError: If the name is unknown.
        TypeError: If `decoder` is none of these, as an encoder of observations is not.
    """
    pool_levels = None if pool_levels is None else flag("pool_levels", pool_levels)
    made = resolve(decoder, "decoder", DECODERS) if isinstance(decoder, str) else decoder
    if _is_encoder(made):
        raise TypeError(
            f"{made!r:.80} looks like an encoder of observations. Pass it as features=, and the decoder will "
            "find the states in what it gives. A decoder is a name, a clusterer, or has refit and decode."
        )
    if inspect.isclass(made) or (callable(made) and not _is_decoder(made)):
        made = _call(made, pool_levels=pool_levels, n_states=n_states)
    elif isinstance(made, DynamicsDecoder):
        made = copy.deepcopy(made)
    if isinstance(made, DynamicsDecoder):
        return made
    if not _is_decoder(made):
        raise TypeError(
            f"A decoder is one of {', '.join(DECODERS)}, 'module:Name', a clusterer with fit(X), "
            f"or an object with refit and decode; got {made!r}."
        )
    from bmdp_agents.decoders.sklearn.clusterer import ClustererDecoder

    return ClustererDecoder(made, pool_levels=bool(pool_levels))


def _is_decoder(candidate: Any) -> bool:
    return isinstance(candidate, DynamicsDecoder) or hasattr(candidate, "fit")


def _is_encoder(candidate: Any) -> bool:
    """Whether it is a transformer, a torch module, or a function that needs observations."""
    if inspect.isclass(candidate) or isinstance(candidate, DynamicsDecoder):
        return False
    if hasattr(candidate, "fit"):
        clusters = hasattr(candidate, "predict") or hasattr(candidate, "fit_predict")
        return (
            hasattr(candidate, "get_feature_names_out") and hasattr(candidate, "transform") and not clusters
        )
    if hasattr(candidate, "forward") or not callable(candidate):
        return callable(candidate)
    try:
        parameters = inspect.signature(candidate).parameters.values()
    except ValueError:  # compiled code, such as NumPy's functions
        return True
    required = [each for each in parameters if each.default is each.empty and "VAR" not in each.kind.name]
    return any(each.name not in ("pool_levels", "n_states") for each in required)


def _call(maker: Any, **offered: Any) -> Any:
    taken = inspect.signature(maker).parameters
    return maker(**{name: value for name, value in offered.items() if name in taken and value is not None})
