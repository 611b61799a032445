"""Observations drawn from labelled data."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from bmdp_gym.arguments import finite_table, one_of, refuse_where
from bmdp_gym.emissions.base import Memoryless, float_box

SPLITS = ("train", "test")
TEST_SHARE = 0.3


class Dataset(Memoryless):
    """State k shows a random row of `X` whose label is `classes[k]`, in the features' own units.

    Args:
        X: [n, ...] numbers, shown as float32; uint8 images [n, height, width, channels] stay uint8.
        y: [n] labels of any sortable kind.
        classes: the label that each state shows; by default all labels, sorted.
        bounds: the space's (low, high), for two splits to share; by default each feature's range.
        split: "test" shows a fixed 30% of each class's rows, and "train" the others; None shows all.
            The space is that of all rows, so the two splits share it.

    Raises:
        ValueError: the data is ragged, not finite or outside `bounds`, or a class has no row to show.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        classes: ArrayLike | None = None,
        bounds: tuple[ArrayLike, ArrayLike] | None = None,
        split: str | None = None,
    ) -> None:
        features = _features(X)
        names, labels = _labels(y, len(features))
        self.classes = names.tolist() if classes is None else np.atleast_1d(classes).tolist()
        self.n_states = len(self.classes)
        unused = {name: position for position, name in enumerate(names.tolist())}
        state_of = np.full(len(names), -1)
        for state, name in enumerate(self.classes):
            if name not in unused:
                raise ValueError(f"classes[{state}] is {name!r}, which is repeated or is not a label in y")
            state_of[unused.pop(name)] = state
        states = state_of[labels]
        if split is not None:
            states[_held_out(labels) != (one_of("split", split, SPLITS) == "test")] = -1
        order = np.argsort(states, kind="stable")[(states < 0).sum() :]
        self.rows, self.row_states = features[order], states[order]
        self._counts = np.bincount(self.row_states, minlength=self.n_states)
        if not self._counts.all():
            raise ValueError(f"class {self.classes[self._counts.argmin()]!r} has too few rows to split")
        self._starts = self._counts.cumsum() - self._counts
        if features.dtype == np.uint8:
            self.space = gym.spaces.Box(0, 255, features.shape[1:], dtype=np.uint8)
        else:
            low, high = (features.min(axis=0), features.max(axis=0)) if bounds is None else _bounds(bounds)
            self.space = float_box(low, high, features.shape[1:])
            outside = (features < self.space.low) | (features > self.space.high)
            refuse_where(outside, "X", features, "is {}, outside the bounds")

    def sample(
        self, states: np.ndarray, levels: np.ndarray, carry: Any, rng: np.random.Generator
    ) -> tuple[np.ndarray, Any]:
        """Random rows [n, ...] of `X` for states [n] at levels [n], and the carry as it came."""
        offsets = (rng.random(len(states)) * self._counts[states]).astype(np.int64)
        return self.rows.take(self._starts[states] + offsets, axis=0), carry

    def held_out_pair(self) -> tuple["Dataset", "Dataset"]:
        """Two emissions on alternate rows of each class; a class of one row is in both."""
        odd = (np.arange(len(self.rows)) - self._starts[self.row_states]) % 2 == 1
        second = odd | (self._counts[self.row_states] == 1)
        return Dataset(self.rows[~odd], self.row_states[~odd]), Dataset(
            self.rows[second], self.row_states[second]
        )


def _bounds(bounds: Any) -> list[np.ndarray]:
    if not isinstance(bounds, tuple | list | np.ndarray) or len(bounds) != 2:
        raise ValueError(f"bounds must be a pair (low, high), got {bounds!r}")
    return [finite_table("bounds", each) for each in bounds]


def _held_out(labels: np.ndarray) -> np.ndarray:
    """A mask of the test rows, which depends on the labels alone."""
    rng, held_out = np.random.default_rng(0), np.zeros(len(labels), dtype=bool)
    for rows in np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1]):
        held_out[rng.permutation(rows)[: round(TEST_SHARE * len(rows))]] = True
    return held_out


def _features(X: Any) -> np.ndarray:
    try:
        features = np.asarray(X.toarray() if hasattr(X, "toarray") else X)
        if features.dtype != np.uint8 or features.ndim != 4:
            with np.errstate(over="ignore"):
                features = features.astype(np.float32)
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must be a rectangular array of numbers: {error}") from None
    if features.ndim == 0 or features.size == 0:
        raise ValueError(f"X must have at least one row and one feature, got shape {list(features.shape)}")
    refuse_where(~np.isfinite(features), "X", features, "is {} as a float32, but must be finite")
    return features[:, None] if features.ndim == 1 else features


def _labels(y: ArrayLike, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted labels, and each row's position among them."""
    labels = np.asarray(y)
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"y must hold one label for each of X's {n_rows} rows, got shape {list(labels.shape)}"
        )
    labels = labels.ravel()
    try:
        refuse_where(labels != labels, "y", labels, "is {}, but every row needs a label")
        return np.unique(labels, return_inverse=True)
    except TypeError:
        raise ValueError("y has missing labels, or labels of kinds that cannot be sorted together") from None
