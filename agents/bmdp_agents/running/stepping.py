"""How the collector steps a single environment, and a vector of them with no transition across a reset."""

from functools import cached_property
from typing import Any

import numpy as np

from bmdp_agents.experience.recording import Recording, checked_reward
from bmdp_agents.protocols import Array
from bmdp_agents.running.collector import Collector, Goal, Player, Progress, checked_action
from bmdp_agents.running.envs import EnvShape, is_sb3_vector, is_vector
from bmdp_agents.running.vector import GymnasiumCopies, SB3Copies, VectorStep, sb3_info


def make_collector(env: Any, shape: EnvShape, player: Player, progress: Progress, goal: Goal) -> Collector:
    """The collector for a Gymnasium environment, or for a vector environment of either library."""
    return (_VectorCollector if is_vector(env) else _SingleCollector)(env, shape, player, progress, goal)


class _SingleCollector(Collector):
    def _reset_env(self, seed: int) -> Any:
        result = self.env.reset(seed=seed)
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise ValueError(f"The environment's reset must return (observation, info), not {result!r:.80}")
        return result[0]

    def _reset(self) -> None:
        self.progress.running[0] = Recording(self.shape.reader.read(self._first_observations(1)))

    def _step(self) -> bool:
        """Steps on until there is something to hand over or to check, since calls cost most of a step."""
        progress, goal, shape = self.progress, self.goal, self.shape
        recording, horizon, n_actions = progress.running[0], shape.horizon, shape.n_actions
        act, step, read, add = self.player.act, self.env.step, shape.reader.read, recording.add
        to_env = None if shape.actions.are_indices else shape.actions.to_env
        last = goal.timesteps if goal.on_step is None else 0  # a listener hears of every step
        row, interrupt = recording.observations[-1], goal.interrupt
        while True:
            action = act(row, recording.steps if horizon else 0, 0)
            if type(action) is not int or not 0 <= action < n_actions:
                action = checked_action(action, n_actions)
            result = step(to_env(action) if to_env else action)
            try:
                observation, reward, terminated, truncated, info = result
            except (TypeError, ValueError):
                raise ValueError(
                    "The environment's step must return (observation, reward, terminated, truncated, info), "
                    f"not {result!r:.80}"
                ) from None
            progress.timesteps += 1
            ending = add(action, reward, row := read(observation), terminated, truncated, horizon)
            if ending or progress.timesteps >= last or interrupt.pending:
                break
        over = ending is not None and self._hand_over(0, ending)
        if goal.on_step is None:
            return True
        infos = [sb3_info(info, terminated, over, observation)]
        shown = shape.reader.as_batch(self._reset_early() if over else observation)
        taken, rewards = shape.actions.many_to_env([action]), np.array([checked_reward(reward)])
        return goal.on_step(shown, taken, rewards, np.array([over]), infos)


class _VectorCollector(Collector):
    """A copy that has no running episode is waiting for its reset, and takes no step."""

    @cached_property
    def _copies(self) -> GymnasiumCopies | SB3Copies:
        return SB3Copies(self.env) if is_sb3_vector(self.env) else GymnasiumCopies(self.env)

    def _reset_env(self, seed: int) -> Any:
        return self._copies.reset(seed)

    def _reset(self) -> None:
        n = self.env.num_envs
        self._start(self._first_observations(n), np.ones(n, bool))

    def _step(self) -> bool:
        running, copies, on_step = self.progress.running, self._copies, self.goal.on_step
        actions, act, shape = [0] * self.env.num_envs, self.player.act, self.shape
        for copy, recording in running.items():
            action = act(recording.observations[-1], recording.steps if shape.horizon else 0, copy)
            actions[copy] = checked_action(action, shape.n_actions)
        step = copies.step(self.shape.actions.many_to_env(actions))
        infos, shown = copies.infos(step) if on_step else [], step.observations
        self._record_all(step, actions)
        if running and step.ended.any() and (restarted := copies.restart(step)) is not None:
            self._start(shown := restarted, step.ended)
        if on_step is None:
            return True
        if not running and not copies.resets_in_step:
            shown = self._reset_early()
        taken = self.shape.actions.many_to_env(actions)  # anew, since wrappers write to the array
        return on_step(shown, taken, step.rewards, step.ended, infos)

    def _start(self, observations: Any, starting: Array) -> None:
        rows, _ = self.shape.reader.read_many(observations)
        for copy in np.flatnonzero(starting).tolist():
            self.progress.running[copy] = Recording(rows[copy].copy())

    def _record_all(self, step: VectorStep, actions: list[int]) -> None:
        running, reader, horizon = self.progress.running, self.shape.reader, self.shape.horizon
        self.progress.timesteps += len(running)
        rows, _ = reader.read_many(step.observations)
        rewards, terminated, ended = step.rewards.tolist(), step.terminated.tolist(), step.ended.tolist()
        for copy, action in enumerate(actions):
            row = reader.read(step.finals[copy]) if copy in step.finals else rows[copy].copy()
            if copy not in running:
                running[copy] = Recording(row)
            elif ending := running[copy].add(
                action, rewards[copy], row, terminated[copy], ended[copy], horizon
            ):
                if ending.cut:
                    raise ValueError(
                        f"An episode outlasts the horizon of {horizon}, and a vector environment's "
                        f"copies cannot be cut short. Make them with max_episode_steps={horizon}."
                    )
                self._hand_over(copy, ending)
