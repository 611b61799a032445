"""What PPE and HOMER share: they grow a policy cover, one level at a time."""

from typing import Any

import numpy as np

from bmdp_agents.arguments import whole_number
from bmdp_agents.base import Agent, Horizon
from bmdp_agents.baselines.samples import Steps
from bmdp_agents.neural import checked_device, require_torch, training_on
from bmdp_agents.protocols import NONE, Array, Trajectory
from bmdp_agents.schema import saved


@saved("levelwise-agent", "episodes_per_level level _steps _started _played _playing")
class LevelwiseAgent(Agent):
    """Spends `episodes_per_level` episodes on each level in turn, and after the last plays its best policy.

    The episodes of a level go through every pair of a policy in the cover and an action, in turn. Each
    follows its policy to the level, takes its action, and plays at random to the end. A subclass fills in
    `_cover_size`, `_follow`, `_best_action` and `_learn_level`.
    """

    _unsaved = ("device",)  # a loaded agent may be on another machine
    device = "cpu"

    def __init__(
        self,
        env: Any,
        episodes_per_level: int,
        horizon: Horizon,
        seed: int | None,
        env_seed: int | None,
        device: str,
    ) -> None:
        super().__init__(env, horizon=horizon, seed=seed, env_seed=env_seed)
        if self.horizon is None:
            raise ValueError(f"{type(self).__name__} needs episodes of a known length: pass horizon=")
        self.episodes_per_level = whole_number("episodes_per_level", episodes_per_level, self.n_actions)
        require_torch(type(self).__name__)
        self.device = checked_device(device)
        self.level = 0  # the one being explored; the horizon once all are learned
        self._start_level()

    def _start_level(self) -> None:
        self._steps = Steps(self._reader.size, self._reader.dtype)
        self._started = self._played = 0
        # By copy of the environment, its policy and action. Episodes begun for an earlier level have none.
        self._playing: dict[int, tuple[int, int]] = {}

    def _act(self, observation: Array, level: int, copy: int) -> int:
        if self.level == self.horizon:
            return self._best_action(observation, level)
        if level == 0:
            pair = self._started % (self._cover_size() * self.n_actions)
            self._playing[copy] = divmod(pair, self.n_actions)
            self._started += 1
        policy, action = self._playing.get(copy, (NONE, NONE))
        if policy == NONE or level > self.level:
            return int(self.rng.random() * self.n_actions)
        return action if level == self.level else self._follow(policy, observation, level)

    def _update(self, trajectory: Trajectory, copy: int) -> None:
        if copy not in self._playing:
            return
        self._steps.add(trajectory, self.level, self._playing.pop(copy)[0])
        self._played += 1
        if self._played >= self.episodes_per_level:
            with training_on(self.device):
                self._learn_level(self._steps)
            self.level += 1
            self._start_level()

    def _greedy(self, observations: Array, levels: Array) -> Array:
        return np.array(list(map(self._best_action, observations, levels.tolist())), np.int64)

    def _cover_size(self) -> int:
        """How many policies lead to the level being explored."""
        raise NotImplementedError

    def _follow(self, policy: int, observation: Array, level: int) -> int:
        """The action of that policy of the cover."""
        raise NotImplementedError

    def _best_action(self, observation: Array, level: int) -> int:
        """The action of the policy for reward."""
        raise NotImplementedError

    def _learn_level(self, steps: Steps) -> None:
        """Extend the cover by a level. There are no steps if every episode ended before it."""
        raise NotImplementedError
