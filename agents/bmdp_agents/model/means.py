"""Whether an observation is like the examples of a state, for decoders that cannot tell."""

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import splu

from bmdp_agents.protocols import Array

QUANTILE = 0.95  # of the examples' distances from their means
MARGIN = 1.2  # times its gap to the median is added, which makes 3.6 standard deviations in all
LEAST_SPREAD = 0.05  # of the typical feature's overall spread, for one that is constant within states
ROUNDING = 1e-2  # of a feature's spread
RIDGE = 1e-6  # settles the constant that levels and states could trade


class StateMeans:
    """A mean for each state, and an offset for each level if observations show it, by least squares.

    Args:
        points: The examples, [n, features].
        levels, states: Theirs, [n].
        shape: The number of levels and of states.
        by_level: Whether observations show their level.

    Attributes:
        variance: Of a feature around its state's mean.
    """

    def __init__(
        self, points: Array, levels: Array, states: Array, shape: tuple[int, int], by_level: bool
    ) -> None:
        rows = np.arange(len(points)).repeat(2)
        columns = np.column_stack([levels * by_level, shape[0] + states]).ravel()
        design = csr_array((np.ones(len(rows)), (rows, columns)), (len(points), sum(shape)))
        gram = design.T @ design + RIDGE * eye_array(sum(shape))
        terms = splu(gram.tocsc()).solve(design.T @ points)
        self.offsets, self.means, self.by_level = terms[: shape[0]], terms[shape[0] :], by_level
        self.sizes = np.bincount(states, minlength=shape[1])
        repeated = self.sizes[states] > 1
        # A state's own examples lie nearer to their mean than a new one would.
        residuals = (points - design @ terms)[repeated] / np.sqrt(1 - 1 / self.sizes[states[repeated], None])
        residuals = residuals if len(residuals) else np.zeros((1, points.shape[1]))
        self.variance = float((residuals**2).mean()) if repeated.any() else np.inf
        self.scales = np.sqrt((residuals**2).mean(0) + LEAST_SPREAD**2 * (points.var(0).mean() or 1.0))
        middle, high = np.quantile(self._norms(residuals), [0.5, QUANTILE], axis=0)
        self.limits = high + MARGIN * (high - middle) + ROUNDING

    def covers(self, point: Array, levels: Array, states: Array) -> Array:
        """Whether a point [1, features] is as near the mean of each level and state [n] as examples are."""
        sizes = self.sizes[states]
        residuals = point - self.offsets[levels * self.by_level] - self.means[states]
        near = self._norms(residuals) <= self.limits * np.sqrt(1 + 1 / np.maximum(sizes, 1))[:, None]
        return near.all(1) & (sizes > 0)

    def _norms(self, residuals: Array) -> Array:
        """[n, 2], since a state may differ a little in many features, or much in one."""
        return np.column_stack([np.linalg.norm(residuals / self.scales, order, 1) for order in (2, np.inf)])
