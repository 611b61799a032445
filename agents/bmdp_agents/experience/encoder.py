"""A user's fixed encoder in front of the decoder."""

import sys
from typing import Any

import numpy as np

from bmdp_agents.experience import precision
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved

MAX_FEATURES = 1_000_000  # a 512 × 512 colour image fits


@saved("encoder", "features start takes_rows width dtype", roles={"features": "features"})
class Encoder:
    """Wraps a function, a fitted transformer or a torch module from n observations to features [n, k].

    A row no longer holds its text, so the reader has each observation encoded as it arrives and appends the
    features to its row. The columns before them still serve to read the level.

    Args:
        features: What to wrap. It is never fitted or changed.
        start: The column at which the reader appends.

    Raises:
        TypeError: If `features` is none of the three.
    """

    def __init__(self, features: Any, start: int) -> None:
        if isinstance(features, type) or not (hasattr(features, "transform") or callable(features)):
            raise TypeError(
                f"features must be a function, a fitted transformer or a torch module, not {features!r}"
            )
        self.features = features
        self.start = start
        # scikit-learn's transformers note the width of the rows that they were fitted to.
        self.takes_rows = getattr(getattr(features, "__self__", features), "n_features_in_", None) == start
        self.width: int | None = None  # k, once a batch has been encoded
        self.dtype: str | None = None  # likewise: the narrowest that loses nothing, from float32 up

    def append(self, batch: Any, rows: Array) -> Array:
        """Rows with their features, given a batch of observations as the environment gave them."""
        if not len(rows):
            return rows
        encoded = self.features_of(rows.copy() if self.takes_rows else batch, len(rows))
        return np.concatenate(
            [rows, encoded if encoded.dtype.kind == "f" else precision.split(encoded)], axis=1
        )

    def encode(self, rows: Array) -> Array:
        """The features [n, k] of rows that the reader gave."""
        columns, dtype = rows[:, self.start :], self.dtype or "float32"
        return columns.astype(dtype) if np.dtype(dtype).kind == "f" else precision.joined(columns, dtype)

    def features_of(self, batch: Any, n: int) -> Array:
        """The checked features [n, k] of a batch."""
        try:
            output = _apply(self.features, batch)
        except Exception as refusal:
            refusal.add_note(f"features was given a batch of observations: {_described(batch)}")
            raise
        if hasattr(output, "toarray") and output.shape[-1] <= MAX_FEATURES:  # a sparse matrix
            output = output.toarray()
        if (width := np.prod(getattr(output, "shape", ())[1:])) > MAX_FEATURES:
            raise ValueError(f"features gave {width:,} numbers an observation; the limit is {MAX_FEATURES:,}")
        try:
            encoded = np.asarray(output)
            encoded = encoded if encoded.dtype.kind in "biuf" else np.asarray(output, np.float64)
        except (TypeError, ValueError):
            raise ValueError(f"features must give an array of numbers, not {output!r:.80}") from None
        if encoded.shape[:1] != (n,) or not encoded.size:
            raise ValueError(
                f"features must give a row for each observation, but gave the shape {encoded.shape} for {n}"
            )
        if not np.isfinite(encoded).all():
            raise ValueError("features gave NaN or infinite values")
        encoded = encoded.reshape(n, -1)
        if self.width not in (None, encoded.shape[1]):
            raise ValueError(f"features gave {encoded.shape[1]} numbers an observation, after {self.width}")
        self.width = encoded.shape[1]
        return self._in_own_type(encoded)

    def _in_own_type(self, encoded: Array) -> Array:
        is_wide = precision.exceeds_float64(encoded)
        self.dtype = self.dtype or (encoded.dtype if is_wide else np.result_type(encoded, np.float32)).name
        if is_wide and self.dtype == "float64":
            raise ValueError("features gave integers beyond 2**53, after numbers that were kept as float64")
        with np.errstate(over="ignore", invalid="ignore"):
            kept = encoded.astype(self.dtype)
        if not (np.isfinite(kept) if kept.dtype.kind == "f" else kept == encoded).all():
            raise ValueError(
                f"features gave values that do not fit {self.dtype}, the type that it first gave"
            )
        return kept


def _apply(features: Any, batch: Any) -> Any:
    torch = sys.modules.get("torch")  # a module or a tensor implies that it is imported
    if torch and isinstance(features, torch.nn.Module):
        output = _forward(torch, features, batch)
    else:
        output = getattr(features, "transform", features)(batch)
    if not (torch and torch.is_tensor(output)):
        return output
    return (output.float() if output.element_size() < 4 else output).detach().cpu().numpy()


def _forward(torch: Any, module: Any, batch: Any) -> Any:
    """Run a module in evaluation mode, so that dropout is off and batch norm learns nothing."""
    if isinstance(batch, list) and hasattr(module, "encode"):  # how sentence encoders take strings
        return module.encode(batch)
    weights = next((each for each in module.parameters() if each.is_floating_point()), torch.zeros(0))

    def tensors(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: tensors(each) for key, each in part.items()}
        if isinstance(part, np.ndarray):  # int64 stays, for embeddings
            return torch.as_tensor(part, dtype=None if part.dtype == np.int64 else weights.dtype).to(
                weights.device
            )
        return tuple(map(tensors, part)) if isinstance(part, tuple) else part

    training = [each for each in module.modules() if each.training]
    try:
        for each in training:
            each.training = False
        with torch.no_grad():
            return module(tensors(batch))
    finally:
        for each in training:
            each.training = True


def _described(batch: Any) -> str:
    if isinstance(batch, dict):
        return "{" + ", ".join(f"{key!r}: {_described(part)}" for key, part in batch.items()) + "}"
    if isinstance(batch, tuple):
        return "(" + ", ".join(map(_described, batch)) + ")"
    return "a list of strings" if isinstance(batch, list) else f"{batch.dtype} of shape {batch.shape}"
