"""One way to reset and step the vector environments of Gymnasium and of Stable-Baselines3."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from bmdp_agents.protocols import Array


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
