"""How the collector steps a single environment, and a vector of them with no transition across a reset."""

from functools import cached_property
from typing import Any

import numpy as np

from bmdp_agents.experience.recording import Recording, checked_reward
from bmdp_agents.protocols import Array
from bmdp_agents.running.collector import Collector, Goal, Player, Progress, checked_action
from bmdp_agents.running.envs import EnvShape, is_sb3_vector, is_vector
from bmdp_agents.running.vector import MASK_KEY, GymnasiumCopies, SB3Copies, VectorStep, sb3_info


def make_collector(env: Any, shape: EnvShape, player: Player, progress: Progress, goal: Goal) -> Collector:
    """The collector for a Gymnasium environment, or for a vector environment of either library."""
    return (_VectorCollector if is_vector(env) else _SingleCollector)(env, shape, player, progress, goal)


class _SingleCollector(Collector):
    def _reset_env(self, seed: int) -> tuple[Any, Any]:
        result = self.env.reset(seed=seed)
        if not (isinstance(result, tuple | list) and len(result) == 2):
            raise ValueError(f"The environment's reset must return (observation, info), not {result!r:.80}")
        return result[0], self._mask(result[1]) if self.shape.masks else None

    def _reset(self) -> None:
        observation, mask = self._first_observations(1)
        self.progress.running[0] = recording = Recording(self.shape.reader.read(observation))
        recording.restrict(mask)

    def _mask(self, info: Any) -> Array | None:
        given = self._ask_masks() if self._ask_masks else info.get(MASK_KEY) if info else None
        return self.shape.actions.mask(given)

    def _step(self) -> bool:
        """Steps on until there is something to hand over or to check, since calls cost most of a step."""
        progress, goal, shape = self.progress, self.goal, self.shape
        recording, horizon, n_actions = progress.running[0], shape.horizon, shape.n_actions
        act, step, read, add = self.player.act, self.env.step, shape.reader.read, recording.add
        to_env = None if shape.actions.are_indices else shape.actions.to_env
        last = goal.timesteps if goal.on_step is None else 0  # a listener hears of every step
        row, interrupt = recording.observations[-1], goal.interrupt
        mask, heeds_masks, asks = recording.mask, shape.masks, self._ask_masks
        while True:
            level = recording.steps if horizon else 0
            action = act(row, level, 0) if mask is None else act(row, level, 0, mask)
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
            if heeds_masks and (asks or mask is not None or (info and MASK_KEY in info)):
                recording.restrict(mask := np.zeros(n_actions, bool) if terminated else self._mask(info))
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

    def _reset_env(self, seed: int) -> tuple[Any, Any]:
        return self._copies.reset(seed), self._masks()

    def _reset(self) -> None:
        n = self.env.num_envs
        self._start(*self._first_observations(n), np.ones(n, bool))

    def _masks(self) -> list[Array | None]:
        """What each copy allows now."""
        given = (
            None if not self.shape.masks else self._ask_masks() if self._ask_masks else self._copies.masks()
        )
        return (
            [None] * self.env.num_envs if given is None else [self.shape.actions.mask(each) for each in given]
        )

    def _step(self) -> bool:
        running, copies, on_step = self.progress.running, self._copies, self.goal.on_step
        actions, act, shape = [0] * self.env.num_envs, self.player.act, self.shape
        for copy, recording in running.items():
            row, level, mask = (
                recording.observations[-1],
                recording.steps if shape.horizon else 0,
                recording.mask,
            )
            action = act(row, level, copy) if mask is None else act(row, level, copy, mask)
            actions[copy] = checked_action(action, shape.n_actions)
        step = copies.step(self.shape.actions.many_to_env(actions))
        infos, shown, masks = copies.infos(step) if on_step else [], step.observations, self._masks()
        self._record_all(step, actions, masks)
        if running and step.ended.any() and (restarted := copies.restart(step)) is not None:
            self._start(shown := restarted, masks if copies.resets_in_step else self._masks(), step.ended)
        if on_step is None:
            return True
        if not running and not copies.resets_in_step:
            shown = self._reset_early()
        taken = self.shape.actions.many_to_env(actions)  # anew, since wrappers write to the array
        return on_step(shown, taken, step.rewards, step.ended, infos)

    def _start(self, observations: Any, masks: list[Array | None], starting: Array) -> None:
        rows, _ = self.shape.reader.read_many(observations)
        for copy in np.flatnonzero(starting).tolist():
            self.progress.running[copy] = recording = Recording(rows[copy].copy())
            recording.restrict(masks[copy])

    def _record_all(self, step: VectorStep, actions: list[int], masks: list[Array | None]) -> None:
        running, shape = self.progress.running, self.shape
        self.progress.timesteps += len(running)
        rows, _ = shape.reader.read_many(step.observations)
        rewards, terminated, ended = step.rewards.tolist(), step.terminated.tolist(), step.ended.tolist()
        for copy, action in enumerate(actions):
            row = shape.reader.read(step.finals[copy]) if copy in step.finals else rows[copy].copy()
            if copy not in running:
                running[copy] = Recording(row)
                running[copy].restrict(masks[copy])
                continue
            recording, mask = running[copy], masks[copy]
            ending = recording.add(action, rewards[copy], row, terminated[copy], ended[copy], shape.horizon)
            if terminated[copy] or copy in step.finals:  # no mask applies, or it is the next episode's
                mask = np.zeros(shape.n_actions, bool) if recording.masks or mask is not None else None
            recording.restrict(mask)
            if ending and ending.cut and not shape.infers:
                raise ValueError(
                    f"An episode outlasts the horizon of {shape.horizon}, and a vector environment's "
                    f"copies cannot be cut short. Make them with max_episode_steps={shape.horizon}."
                )
            if ending:
                self._hand_over(copy, ending)
