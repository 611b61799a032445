"""PPE: predictive path elimination (Efroni et al. 2022)."""

from typing import Any

import numpy as np

from bmdp_agents.arguments import whole_number
from bmdp_agents.base import Horizon
from bmdp_agents.baselines.levelwise import LevelwiseAgent
from bmdp_agents.baselines.samples import Steps
from bmdp_agents.neural.settings import Schedule, positive
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved


@saved("ppe-agent", "threshold max_paths hidden schedule paths _returns _best _best_ended")
class PPEAgent(LevelwiseAgent):
    """Predictive path elimination, for near-deterministic tasks with exogenous noise.

    Efroni, Misra, Krishnamurthy, Agarwal and Langford, "Provably Filtering Exogenous Distractors using
    Multistep Inverse Dynamics", ICLR 2022. A path is a sequence of actions. At each level:

        extend each kept path by every action, and play each equally often
        train a classifier to tell the path from the last observation
        of paths that it cannot tell apart, keep the one that has earned most

    After horizon × `episodes_per_level` episodes it plays its best path and learns no more. The policy never
    looks at an observation, so it fails where the best action depends on chance.

    docs/baselines.md lists how it differs from the authors' code and settings.

    Args:
        env: As for `Agent`, like `horizon`, `seed` and `env_seed`. There must be a horizon.
        episodes_per_level: At least the number of actions.
        threshold: Two of n paths count as one if their predicted chances differ by less than `threshold` / n
            on average.
        max_paths: The most paths kept at a level. Fewer are kept if their extensions could not all be played.
        hidden: The width of the classifier's two hidden layers.
        learning_rate, batch_size, epochs: Of Adam.
        patience: Training stops after this many epochs without a better held-out loss.
        device: Where the networks train, such as "cuda".

    Attributes:
        level: How many levels have been learned.
        paths: The kept paths to that level, with actions counted from 0.

    Raises:
        ValueError: If there is no horizon, a space is not supported, or a number is out of range.
        ImportError: If torch is not installed.
    """

    def __init__(
        self,
        env: Any,
        *,
        episodes_per_level: int = 1500,
        horizon: Horizon = "auto",
        seed: int | None = None,
        env_seed: int | None = None,
        threshold: float = 0.625,
        max_paths: int = 100,
        hidden: int = 56,
        learning_rate: float = 0.003,
        batch_size: int = 256,
        epochs: int = 50,
        patience: int = 20,
        device: str = "cpu",
    ) -> None:
        super().__init__(env, episodes_per_level, horizon, seed, env_seed, device)
        self.threshold = positive("threshold", threshold)
        self.max_paths = whole_number("max_paths", max_paths, 1)
        self.hidden = whole_number("hidden", hidden, 1)
        self.schedule = Schedule.checked(learning_rate, batch_size, epochs, patience)
        self.paths: list[list[int]] = [[]]
        self._returns = np.zeros(1)  # of each path
        self._best: list[int] = []
        self._best_ended: tuple[float, list[int]] = (-np.inf, [])  # of the paths that end their episodes

    def _cover_size(self) -> int:
        return len(self.paths)

    def _follow(self, policy: int, observation: Array, level: int) -> int:
        path = self.paths[policy]
        return path[level] if level < len(path) else 0

    def _best_action(self, observation: Array, level: int) -> int:
        return self._best[level] if level < len(self._best) else 0

    def _learn_level(self, steps: Steps) -> None:
        from bmdp_agents.baselines.ppe_classifier import path_chances

        if not len(steps) or len(self.paths[0]) < self.level:  # no path is known to get this far
            return
        played, labels, counts = np.unique(
            steps.roll_ins * self.n_actions + steps.actions, return_inverse=True, return_counts=True
        )
        parents, actions = np.divmod(played, self.n_actions)
        paths = [[*self.paths[parent], int(action)] for parent, action in zip(parents, actions, strict=True)]
        returns = self._returns[parents] + np.bincount(labels, steps.rewards) / counts
        ended = np.bincount(labels, steps.going_on) == 0
        for index in np.flatnonzero(ended):
            self._best_ended = max(self._best_ended, (float(returns[index]), paths[index]))
        order = [index for index in np.argsort(-returns, kind="stable") if not ended[index]]
        if not order:
            self._best = self._best_ended[1]
            return
        chances = path_chances(steps.following, labels, self.hidden, self.schedule, self.rng)
        room = min(self.max_paths, self.episodes_per_level // self.n_actions)
        kept = distinct_paths(chances, order, self.threshold, room)
        self.paths, self._returns = [paths[index] for index in kept], returns[kept]
        self._best = max(self._best_ended, (self._returns[0], self.paths[0]))[1]


def distinct_paths(chances: Array, order: list[int], threshold: float, room: int) -> list[int]:
    """Up to `room` paths, taken in `order`, whose predicted `chances` [n, paths] differ from all before."""
    columns, kept = np.ascontiguousarray(chances.T), [order[0]]
    for path in order[1:]:
        if len(kept) == room:
            break
        if np.abs(columns[kept] - columns[path]).mean(axis=1).min() >= threshold / len(columns):
            kept.append(path)
    return kept
