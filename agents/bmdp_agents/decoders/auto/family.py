"""States as components of a mixture, for bits, counts, codes, shares and subspaces."""

import numpy as np

from bmdp_agents.decoders.auto.arrays import in_chunks
from bmdp_agents.decoders.mixtures import fit_mixture
from bmdp_agents.protocols import Array
from bmdp_agents.saving.schema import saved


@saved("auto-components", "family columns mixture n_states")
class Components:
    """A mixture of one family, on the columns that vary within a level."""

    separated = clean = True

    def __init__(
        self, family: str, columns: Array, observations: Array, labels: Array | None, rng: np.random.Generator
    ) -> None:
        self.family, self.columns = family, columns
        self.mixture = fit_mixture(family, observations[:, columns], rng, labels)
        self.n_states = self.mixture.n_components

    def decode_one(self, observation: Array, level: int) -> int:
        return self.mixture.predict_one(observation[self.columns])

    def decode(self, observations: Array, levels: Array) -> Array:
        return in_chunks(lambda rows, _: self.mixture.predict(rows[:, self.columns]), observations, levels)
