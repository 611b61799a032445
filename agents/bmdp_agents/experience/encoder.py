"""A user's fixed encoder in front of the decoder."""

from typing import Any

import numpy as np

from bmdp_agents.protocols import Array
from bmdp_agents.saving.schema import saved


@saved("encoder", "features", roles={"features": "features"})
class Encoder:
    """Wraps a fitted transformer, or a callable, from flat observations [n, d] to features [n, k]."""

    def __init__(self, features: Any) -> None:
        if not (hasattr(features, "transform") or callable(features)):
            raise TypeError(f"features must be a callable or a fitted transformer, not {features!r}")
        self.features = features

    def encode(self, observations: Array) -> Array:
        encoded = np.asarray(getattr(self.features, "transform", self.features)(observations), np.float32)
        if encoded.shape[:1] != observations.shape[:1] or not encoded.size:
            raise ValueError(
                f"features must give a row for each row of a batch, but turned the shape "
                f"{observations.shape} into {encoded.shape}"
            )
        if not np.isfinite(encoded).all():
            raise ValueError("features gave NaN or infinite values")
        return encoded.reshape(len(observations), -1)
