"""Steps a vector environment for an agent, with no transition across a reset."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.vector import AutoresetMode

from bmdp_agents.protocols import Array
from bmdp_agents.runtime.envs import is_sb3_vector
from bmdp_agents.runtime.loop import Goal, Loop, checked_action
from bmdp_agents.runtime.recording import SEGMENT_STEPS, Recording

if TYPE_CHECKING:
    from bmdp_agents.base import Agent


@dataclass(frozen=True)
class VectorStep:
    observations: Any
    rewards: Array
    terminated: Array
    ended: Array
    infos: Any
    finals: dict[int, Any]  # the last observations of the copies that have already been reset


class GymnasiumCopies:
    """A Gymnasium vector environment, in any autoreset mode."""

    def __init__(self, env: Any) -> None:
        self.env = env
        # The attribute comes first: some releases write the mode into metadata that a whole class shares.
        declared = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
        self.mode = AutoresetMode(declared or AutoresetMode.NEXT_STEP)

    def reset(self, seed: int) -> Any:
        return self.env.reset(seed=seed)[0]

    def step(self, actions: Array) -> VectorStep:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        ended = np.logical_or(terminated, truncated)
        same_step = self.mode is AutoresetMode.SAME_STEP
        finals = {copy: infos["final_obs"][copy] for copy in np.flatnonzero(ended & same_step).tolist()}
        return VectorStep(observations, rewards, terminated, ended, infos, finals)

    def restart(self, step: VectorStep) -> Any:
        """Observations that start the ended copies anew, or None if the next step will bring them."""
        if self.mode is AutoresetMode.DISABLED:
            return self.env.reset(options={"reset_mask": step.ended})[0]
        return step.observations if self.mode is AutoresetMode.SAME_STEP else None


class SB3Copies:
    """A Stable-Baselines3 `VecEnv`, which resets within the step."""

    def __init__(self, env: Any) -> None:
        self.env = env

    def reset(self, seed: int) -> Any:
        self.env.seed(seed)
        return self.env.reset()

    def step(self, actions: Array) -> VectorStep:
        observations, rewards, ended, infos = self.env.step(actions)
        truncated = np.array([info.get("TimeLimit.truncated", False) for info in infos], bool)
        finals = {copy: infos[copy]["terminal_observation"] for copy in np.flatnonzero(ended).tolist()}
        return VectorStep(observations, rewards, ended & ~truncated, ended, infos, finals)

    def restart(self, step: VectorStep) -> Any:
        return step.observations


class VectorLoop(Loop):
    """A copy that is absent from the agent's running episodes is waiting for its reset, and takes no step."""

    def __init__(self, agent: "Agent", env: Any) -> None:
        super().__init__(agent, env)
        self.copies = SB3Copies(env) if is_sb3_vector(env) else GymnasiumCopies(env)

    def play(self, goal: Goal) -> None:
        agent, n = self.agent, self.env.num_envs
        while True:
            if not agent._running:  # all ended together: a seeded reset lets a saved run resume exactly
                self._start(self.copies.reset(agent._next_reset_seed(n)), np.ones(n, bool))
            actions = np.zeros(n, np.int64)
            for copy, recording in agent._running.items():
                action = agent._act(recording.observations[-1], recording.steps if agent.horizon else 0, copy)
                actions[copy] = checked_action(action, agent.n_actions)
            taken = actions + agent._shape.first_action
            step = self.copies.step(taken)
            self._record(step, actions.tolist(), goal)
            if goal.on_step and not goal.on_step(
                step.observations, taken, step.rewards, step.ended, step.infos
            ):
                return
            if self.reached(goal):
                return

    def _start(self, observations: Any, starting: Array) -> None:
        rows, _ = self.agent._reader.read_many(observations)
        for copy in np.flatnonzero(starting).tolist():
            self.agent._running[copy] = Recording(rows[copy].copy())

    def _record(self, step: VectorStep, actions: list[int], goal: Goal) -> None:
        agent, running = self.agent, self.agent._running
        agent.num_timesteps += len(running)
        rows, _ = agent._reader.read_many(step.observations)
        if not np.isfinite(step.rewards).all():
            raise ValueError(f"The environment gave the rewards {step.rewards}; rewards must be finite")
        for copy, reward in enumerate(np.asarray(step.rewards, float).tolist()):
            row = agent._reader.read(step.finals[copy]) if copy in step.finals else rows[copy].copy()
            if (recording := running.get(copy)) is None:
                running[copy] = Recording(row)
                continue
            recording.add(actions[copy], reward, row)
            ended, at_horizon = bool(step.ended[copy]), recording.steps == agent.horizon
            if at_horizon and not ended:
                raise ValueError(
                    f"An episode outlasts the horizon of {agent.horizon}, and a vector environment's "
                    f"copies cannot be cut short. Make them with max_episode_steps={agent.horizon}."
                )
            if ended or (agent.horizon is None and len(recording.rewards) == SEGMENT_STEPS):
                self.hand_over(copy, bool(step.terminated[copy]) or at_horizon, ended, goal)
        if running and step.ended.any() and (observations := self.copies.restart(step)) is not None:
            self._start(observations, step.ended)
