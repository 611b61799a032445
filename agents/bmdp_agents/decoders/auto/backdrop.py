"""The features that show nothing but the level, which the agent knows anyway."""

import numpy as np

from bmdp_agents.protocols import Array, Experience
from bmdp_agents.saving.schema import saved

BLOCK_ROWS = 512  # most features drop out within the first block


@saved("auto-backdrop", "fixed values varying")
class Backdrop:
    """`fixed` columns have one value at each level, `values` [levels, fixed]. The others are `varying`."""

    def __init__(self, experience: Experience) -> None:
        X, levels = experience.observations, experience.levels
        examples = np.zeros(levels.max() + 1, np.int64)
        examples[levels] = np.arange(len(levels))
        fixed = np.arange(X.shape[1])
        for start in range(0, len(X), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            fixed = fixed[(X[block][:, fixed] == X[examples[levels[block]]][:, fixed]).all(0)]
            if not len(fixed):
                break
        self.fixed = fixed[:0] if len(fixed) == X.shape[1] else fixed
        self.values = X[examples][:, self.fixed]
        self.varying = np.setdiff1d(np.arange(X.shape[1]), self.fixed)

    def is_broken_by(self, observations: Array, levels: Array) -> bool:
        if not len(self.fixed):
            return False
        return bool((observations[:, self.fixed] != self.values.take(levels, 0, mode="clip")).any())
