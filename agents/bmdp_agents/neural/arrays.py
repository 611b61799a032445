"""What is kept of a trained network. Using it needs no torch, and saving it stores no code."""

from dataclasses import dataclass

import numpy as np

from bmdp_agents.experience.columns import blocks
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

LEAK = 0.01  # the slope of the leaky rectifier below 0


@saved("network-layer")
@dataclass(frozen=True)
class Affine:
    """One layer: rows [n, inputs], or one row, times `weights` [inputs, outputs], plus `bias` [outputs]."""

    weights: Array
    bias: Array

    def __call__(self, rows: Array) -> Array:
        return rows @ self.weights + self.bias


@saved("input-scaling")
@dataclass(frozen=True)
class Scaling:
    """Centres observations and divides them all by one spread, so that quiet columns stay quiet."""

    centre: Array
    spread: float

    @classmethod
    def fit(cls, rows: Array) -> "Scaling":
        """The columns that vary in `rows` [n, features] get a mean variance of 1."""
        centre, varying = rows.mean(axis=0, dtype=np.float64), rows.min(axis=0) < rows.max(axis=0)
        squares = sum(((rows[block] - centre) ** 2).sum(axis=0) for block in blocks(rows))
        return cls(
            centre, float(np.sqrt(np.mean(squares, where=varying) / len(rows))) if varying.any() else 1.0
        )

    def __call__(self, rows: Array) -> Array:
        return np.concatenate(
            [((rows[block] - self.centre) / self.spread).astype(np.float32) for block in blocks(rows)]
        )

    def then(self, layer: Affine) -> Affine:
        """One layer on raw observations that does what `layer` does on scaled ones."""
        weights = layer.weights.astype(np.float64) / self.spread
        return Affine(weights, layer.bias - self.centre @ weights)

    def absorbed(self, layer: Affine) -> Affine:
        """The reverse of `then`: one layer on scaled observations that does what `layer` does on raw ones."""
        return Affine(layer.weights * self.spread, layer(self.centre))


def forward(layers: list[Affine], rows: Array) -> Array:
    """The outputs of layers with a leaky rectifier between each two."""
    for layer in layers[:-1]:
        rows = layer(rows)
        rows = np.maximum(rows, LEAK * rows)
    return layers[-1](rows)
