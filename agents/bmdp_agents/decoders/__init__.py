"""Decoders map observations to integer labels. Each is imported when first asked for."""

import copy
import inspect
from typing import Any

from bmdp_agents.names import resolve
from bmdp_agents.protocols import DynamicsDecoder

DECODERS = {
    "auto": "bmdp_agents.decoders.auto:AutoDecoder",
    "kmeans": "bmdp_agents.decoders.kmeans:make_kmeans",
    "dbscan": "bmdp_agents.decoders.dbscan:make_dbscan",
    "gmm": "bmdp_agents.decoders.gmm:make_gmm",
    "gaussian": "bmdp_agents.decoders.mixtures.estimators:GaussianClusterer",
    "bernoulli": "bmdp_agents.decoders.mixtures.estimators:BernoulliClusterer",
    "subspace": "bmdp_agents.decoders.mixtures.estimators:SubspaceClusterer",
    "categorical": "bmdp_agents.decoders.mixtures.estimators:CategoricalClusterer",
    "poisson": "bmdp_agents.decoders.mixtures.estimators:PoissonClusterer",
    "dirichlet": "bmdp_agents.decoders.mixtures.estimators:DirichletClusterer",
}


def make_decoder(
    decoder: Any, *, pool_levels: bool | None = None, n_states: int | None = None
) -> DynamicsDecoder:
    """A decoder of the caller's own, ready to be fitted. What was passed in is never changed.

    `decoder` is a name in `DECODERS`, `"module:Name"`, a scikit-learn clusterer or pipeline, a
    `DynamicsDecoder`, or a class or function that makes one. `pool_levels` and `n_states` go to makers that
    take them. A clusterer is fitted per level unless `pool_levels` is true.
    """
    made = resolve(decoder, "decoder", DECODERS) if isinstance(decoder, str) else decoder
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
    from bmdp_agents.decoders.clusterer import ClustererDecoder

    return ClustererDecoder(made, pool_levels=bool(pool_levels))


def _is_decoder(candidate: Any) -> bool:
    return isinstance(candidate, DynamicsDecoder) or hasattr(candidate, "fit")


def _call(maker: Any, **offered: Any) -> Any:
    taken = inspect.signature(maker).parameters
    return maker(**{name: value for name, value in offered.items() if name in taken and value is not None})
