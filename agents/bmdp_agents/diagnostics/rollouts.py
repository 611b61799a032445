"""The episodes that `diagnose` watches, all played side by side on copies of the environment."""

import numpy as np

from bmdp_agents.diagnostics.exploring import Step
from bmdp_agents.diagnostics.playing import SideBySide, copy_of, declared_horizon, freeze_statistics
from bmdp_agents.diagnostics.states import StateNumbers
from bmdp_agents.diagnostics.truth import Env
from bmdp_agents.protocols import Array
from bmdp_gym import BlockMDPEnv


class BatchedRollouts:
    """On a block MDP with no wrappers."""

    masks = None

    def __init__(self, core: BlockMDPEnv, n: int, rng: np.random.Generator) -> None:
        self._batch, self.playing = core.batch(n, rng), np.ones(n, bool)
        self.observations = self._batch.reset()
        self.states = self._batch.states.copy()

    def step(self, actions: Array) -> None:
        self.observations, _ = self._batch.step(actions)
        self.states = self._batch.states.copy()


class CopiedRollouts(SideBySide):
    """On any environment that gives true states. `steps` keeps all that happens, without the observations."""

    def __init__(self, env: Env, n: int, rng: np.random.Generator, numbers: StateNumbers) -> None:
        copies = [copy_of(env) for _ in range(n)]
        freeze_statistics(env, copies)
        super().__init__(copies, rng.integers(2**31, size=n).tolist())
        self._numbers, self._horizon, self._level = numbers, declared_horizon(env), 0
        self._first_action = int(getattr(env.action_space, "start", 0))
        self.starts = self.states = np.array([numbers(info) for info in self.infos])
        self.steps: list[Step] = []

    def step(self, actions: Array) -> None:
        acting, before, earned = np.flatnonzero(self.playing), self.states, self.returns.copy()
        super().step(actions)
        self.states = np.array([self._numbers(info) for info in self.infos])
        ended = ~self.playing if self._horizon else self.terminated
        for k in acting:
            action, reward = actions[k] - self._first_action, self.returns[k] - earned[k]
            self.steps.append(
                Step(self._level, before[k], None, action, reward, self.states[k], None, ended[k])
            )
        self._level += bool(self._horizon)
