"""Mixture models that choose their own number of components. Needs only NumPy and scipy.special.

The same models as scikit-learn clusterers are in `bmdp_agents.decoders.mixtures.estimators`.
"""

from bmdp_agents.decoders.mixtures.choice import choose_family
from bmdp_agents.decoders.mixtures.mixture import FAMILIES, Mixture, fit_mixture

__all__ = ["FAMILIES", "Mixture", "choose_family", "fit_mixture"]
