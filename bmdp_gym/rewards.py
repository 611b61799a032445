"""The shapes in which rewards may be given, and the one in which they are kept."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bmdp_gym.arguments import finite_table, refuse_where


class RewardShapes(NamedTuple):
    """What the meaning of a reward table's axes depends on."""

    horizon: int
    stationary: bool
    successors: np.ndarray  # [H or 1, S, A, K]
    by_outcome: bool  # whether a last axis runs over the K outcomes, or over all S states

    def table(self, name: str, values: ArrayLike, low: float = -np.inf, high: float = np.inf) -> np.ndarray:
        """Bring any accepted shape to [H or 1, S, A, K or 1]."""
        table = finite_table(name, values)
        refuse_where((table < low) | (table > high), name, table, f"is {{}}, outside [{low}, {high}]")
        h, (_, s, a, k) = self.horizon, self.successors.shape
        last, axis, known = (k, "K", f", K={k}") if self.by_outcome else (s, "S", "")
        if table.ndim == 0:
            return np.full((1, s, a, 1), table)
        by_level, by_next = ((h, s, a), (h, s, a, 1)), ((s, a, last), (1, s, a, last))
        three_axes = [by_next, by_level] if self.stationary else [by_level, by_next]
        for given, stored in [((s, a), (1, s, a, 1)), *three_axes, ((h, s, a, last), (h, s, a, last))]:
            if table.shape == given:
                table, is_kept = table.reshape(stored), self.by_outcome or stored[-1] == 1
                return table if is_kept else np.take_along_axis(table, self.successors, axis=-1)
        raise ValueError(
            f"{name} must have shape [S,A], [S,A,{axis}], [H,S,A] or [H,S,A,{axis}] with H={h}, S={s}, "
            f"A={a}{known}, got {list(table.shape)}"
        )
