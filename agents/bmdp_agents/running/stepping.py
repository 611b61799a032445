"""How the collector steps a single environment, and a vector of them with no transition across a reset."""

from functools import cached_property
from typing import Any

import numpy as np

from bmdp_agents.experience.recording import Recording
from bmdp_agents.protocols import Array
from bmdp_agents.running.collector import Collector, Goal, Player, Progress
from bmdp_agents.running.envs import EnvShape, is_sb3_vector, is_vector
from bmdp_agents.running.vector import GymnasiumCopies, SB3Copies, VectorStep


def make_collector(env: Any, shape: EnvShape, player: Player, progress: Progress, goal: Goal) -> Collector:
    """The collector for a Gymnasium environment, or for a vector environment of either library."""
    return (_VectorCollector if is_vector(env) else _SingleCollector)(env, shape, player, progress, goal)


class _SingleCollector(Collector):
    def _reset(self) -> None:
        observation, _ = self.env.reset(seed=self._next_seed(1))
        self.progress.running[0] = Recording(self.shape.reader.read(observation))

    def _step(self) -> bool:
        action = self._choose(0, self.progress.running[0])
        taken = action + self.shape.first_action
        observation, reward, terminated, truncated, info = self.env.step(taken)
        self.progress.timesteps += 1
        over = self._record(0, action, reward, self.shape.reader.read(observation), terminated, truncated)
        on_step = self.goal.on_step
        return on_step is None or on_step(observation, [taken], [float(reward)], [over], [info])


class _VectorCollector(Collector):
    """A copy that has no running episode is waiting for its reset, and takes no step."""

    can_cut_episodes = False

    @cached_property
    def _copies(self) -> GymnasiumCopies | SB3Copies:
        return SB3Copies(self.env) if is_sb3_vector(self.env) else GymnasiumCopies(self.env)

    def _reset(self) -> None:
        n = self.env.num_envs
        self._start(self._copies.reset(self._next_seed(n)), np.ones(n, bool))

    def _step(self) -> bool:
        actions = np.zeros(self.env.num_envs, np.int64)
        for copy, recording in self.progress.running.items():
            actions[copy] = self._choose(copy, recording)
        taken = actions + self.shape.first_action
        step = self._copies.step(taken)
        self._record_all(step, actions.tolist())
        on_step = self.goal.on_step
        return on_step is None or on_step(step.observations, taken, step.rewards, step.ended, step.infos)

    def _start(self, observations: Any, starting: Array) -> None:
        rows, _ = self.shape.reader.read_many(observations)
        for copy in np.flatnonzero(starting).tolist():
            self.progress.running[copy] = Recording(rows[copy].copy())

    def _record_all(self, step: VectorStep, actions: list[int]) -> None:
        running, reader = self.progress.running, self.shape.reader
        self.progress.timesteps += len(running)
        rows, _ = reader.read_many(step.observations)
        for copy, action in enumerate(actions):
            row = reader.read(step.finals[copy]) if copy in step.finals else rows[copy].copy()
            if copy in running:
                self._record(copy, action, step.rewards[copy], row, step.terminated[copy], step.ended[copy])
            else:
                running[copy] = Recording(row)
        if running and step.ended.any() and (observations := self._copies.restart(step)) is not None:
            self._start(observations, step.ended)
