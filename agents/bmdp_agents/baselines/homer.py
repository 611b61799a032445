"""HOMER: kinematic state abstraction by contrastive learning (Misra et al. 2020)."""

from typing import Any

import numpy as np

from bmdp_agents.arguments import checked_levels, whole_number
from bmdp_agents.base import Horizon
from bmdp_agents.baselines.homer_policies import fitted_q_iteration, regress_by_action
from bmdp_agents.baselines.levelwise import LevelwiseAgent
from bmdp_agents.baselines.samples import Steps
from bmdp_agents.neural.arrays import Affine
from bmdp_agents.neural.settings import Schedule
from bmdp_agents.protocols import Array
from bmdp_agents.schema import saved


@saved("homer-agent", "n_states hidden restarts schedule _encoders _cover _kept _best")
class HomerAgent(LevelwiseAgent):
    """HOMER, which learns abstract states by telling real transitions from false ones.

    Misra, Henaff, Krishnamurthy and Langford, "Kinematic State Abstraction and Provably Efficient
    Rich-Observation Reinforcement Learning", ICML 2020. At each level:

        follow a policy of the cover, and take each action equally often
        train a classifier to tell real transitions from ones whose next observation was swapped; it sees
            that observation through a bottleneck of `n_states` values, which are the abstract states
        for each abstract state, learn the last action that reaches it, after the best policy of the cover

    After horizon × `episodes_per_level` episodes it finds a policy for reward by fitted Q-iteration on the
    same episodes, plays it, and learns no more. Until then `predict` gives the first action.

    docs/baselines.md lists how it differs from the authors' code and settings.

    Args:
        env: As for `Agent`, like `horizon`, `seed` and `env_seed`. There must be a horizon.
        episodes_per_level: At least the number of actions.
        n_states: Abstract states per level. States that are always reached together need only one.
        hidden: The width of the classifier's hidden layer.
        restarts: Classifiers trained per level. The one with the best held-out loss is used.
        learning_rate, batch_size, epochs: Of Adam.
        patience: Training stops after this many epochs without a better held-out loss.
        device: Where the networks train, such as "cuda".

    Attributes:
        level: How many levels have been learned.

    Raises:
        ValueError: If there is no horizon, a space is not supported, or a number is out of range.
        ImportError: If torch is not installed.
    """

    def __init__(
        self,
        env: Any,
        *,
        episodes_per_level: int = 1000,
        horizon: Horizon = "auto",
        seed: int | None = None,
        env_seed: int | None = None,
        n_states: int = 2,
        hidden: int = 56,
        restarts: int = 4,
        learning_rate: float = 0.02,
        batch_size: int = 256,
        epochs: int = 50,
        patience: int = 10,
        device: str = "cpu",
    ) -> None:
        super().__init__(env, episodes_per_level, horizon, seed, env_seed, device)
        self.n_states = whole_number("n_states", n_states, 1)
        self.hidden = whole_number("hidden", hidden, 1)
        self.restarts = whole_number("restarts", restarts, 1)
        self.schedule = Schedule.checked(learning_rate, batch_size, epochs, patience)
        self._encoders: dict[int, Affine] = {}  # by level, the scores of its abstract states
        self._cover: list[list[Affine]] = [[]]  # a policy is, for each level, the values of the actions
        self._kept: list[Steps] = []  # of each level, until the policy for reward is found
        self._best: list[Affine] = []

    def decode(self, observations: Any, level: Any) -> Any:
        """The abstract state of one observation or of each in a batch; 0 at level 0 and at unlearned ones."""
        rows, batched = self._reader.read_many(observations)
        levels, states = checked_levels(level, len(rows), self.horizon), np.zeros(len(rows), np.int64)
        for each in self._encoders.keys() & set(levels.tolist()):
            states[levels == each] = self._encoders[each](rows[levels == each]).argmax(axis=1)
        return states if batched else states[0]

    def _cover_size(self) -> int:
        return len(self._cover)

    def _follow(self, policy: int, observation: Array, level: int) -> int:
        return _action(self._cover[policy], observation, level)

    def _best_action(self, observation: Array, level: int) -> int:
        return _action(self._best, observation, level)

    def _learn_level(self, steps: Steps) -> None:
        if len(steps) and len(self._cover[0]) == self.level:  # else no policy is known to get this far
            self._kept.append(steps)
            if steps.going_on.any():
                self._extend_cover(steps)
        if self.level + 1 == self.horizon:
            self._best, self._kept = fitted_q_iteration(self._kept, self.n_actions), []

    def _extend_cover(self, steps: Steps) -> None:
        from bmdp_agents.baselines.homer_encoder import fit_encoder

        encoder = self._encoders[self.level + 1] = fit_encoder(
            steps, self.n_actions, self.n_states, self.hidden, self.restarts, self.schedule, self.rng
        )
        states = encoder(steps.following).argmax(axis=1)
        tries, cover = np.bincount(steps.roll_ins), []
        for state in np.unique(states[steps.going_on]):
            values = regress_by_action(steps, (states == state) & steps.going_on, self.n_actions)
            reached = np.bincount(steps.roll_ins, values(steps.observations).max(axis=1))
            cover.append([*self._cover[(reached / np.maximum(tries, 1)).argmax()], values])
        self._cover = cover


def _action(policy: list[Affine], observation: Array, level: int) -> int:
    return int(policy[level](observation).argmax()) if level < len(policy) else 0
