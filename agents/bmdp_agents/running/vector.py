"""One way to reset and step the vector environments of Gymnasium and of Stable-Baselines3."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import iterate

from bmdp_agents.protocols import Array

MASK_KEY = "action_mask"  # in an info, as Gymnasium's Taxi and PettingZoo have it


@dataclass(frozen=True)
class VectorStep:
    """What n copies gave in one step."""

    observations: Any
    rewards: Array  # [n]
    terminated: Array  # [n]
    ended: Array  # [n] terminated or truncated
    infos: Any
    finals: dict[int, Any]  # the last observations of the copies that have already been reset


def sb3_info(info: dict[str, Any], terminated: Any, ended: Any, observation: Any) -> dict[str, Any]:
    """One copy's info, with the two entries that a Stable-Baselines3 `VecEnv` adds."""
    info = {**info, "TimeLimit.truncated": bool(ended and not terminated)}
    if ended:
        info["terminal_observation"] = deepcopy(observation)  # the reset may reuse its buffer
    return info


class GymnasiumCopies:
    """A Gymnasium vector environment, in any autoreset mode."""

    def __init__(self, env: Any) -> None:
        self.env = env
        # The attribute comes first: some releases write the mode into metadata that a whole class shares.
        declared = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
        self.mode = AutoresetMode(declared or AutoresetMode.NEXT_STEP)
        self.resets_in_step = self.mode is AutoresetMode.SAME_STEP
        self._infos: Any = {}  # the latest

    def reset(self, seed: int | None) -> Any:
        """The first observations of all copies."""
        observations, self._infos = self.env.reset(seed=seed)
        return observations

    def step(self, actions: Array) -> VectorStep:
        """Step all copies."""
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        terminated, truncated = np.asarray(terminated, bool).ravel(), np.asarray(truncated, bool).ravel()
        ended, finals, self._infos = terminated | truncated, {}, infos
        for copy in np.flatnonzero(ended).tolist() if self.resets_in_step else ():
            finals[copy] = infos["final_obs"][copy] if isinstance(infos, dict) else infos[copy]["final_obs"]
        return VectorStep(observations, np.asarray(rewards), terminated, ended, infos, finals)

    def restart(self, step: VectorStep) -> Any:
        """Observations that start the ended copies anew, or None if the next step will bring them."""
        if self.mode is AutoresetMode.DISABLED:
            observations, self._infos = self.env.reset(options={"reset_mask": step.ended})
            return observations
        return step.observations if self.resets_in_step else None

    def masks(self) -> list[Any] | None:
        """Each copy's action mask in the latest infos, or None if none has one."""
        if not isinstance(infos := self._infos, dict):
            return [info.get(MASK_KEY) for info in infos]
        if MASK_KEY not in infos:
            return None
        present = infos.get(f"_{MASK_KEY}", [True] * self.env.num_envs)
        return [mask if there else None for mask, there in zip(infos[MASK_KEY], present, strict=True)]

    def infos(self, step: VectorStep) -> list[dict[str, Any]]:
        """An info for each copy, as Stable-Baselines3 would give it. Call this before any restart."""
        infos = []
        for copy, shown in enumerate(iterate(self.env.observation_space, step.observations)):
            info = _of_copy(step.infos, copy) if isinstance(step.infos, dict) else dict(step.infos[copy])
            info.update(info.pop("final_info", None) or {})
            infos.append(
                sb3_info(info, step.terminated[copy], step.ended[copy], info.pop("final_obs", shown))
            )
        return infos


def _of_copy(infos: dict[str, Any], copy: int) -> dict[str, Any]:
    """Gymnasium keeps an array for each key, and under "_key" which copies have it."""
    info = {}
    for key, values in infos.items():
        if not str(key).startswith("_") and (f"_{key}" not in infos or infos[f"_{key}"][copy]):
            if isinstance(values, dict):
                info[key] = _of_copy(values, copy)
            else:
                info[key] = values[copy] if getattr(values, "ndim", 0) else values
    return info


class SB3Copies:
    """A Stable-Baselines3 `VecEnv`, with the members of `GymnasiumCopies`."""

    resets_in_step = True

    def __init__(self, env: Any) -> None:
        self.env = env
        self._infos: list[dict[str, Any] | None] = []  # the latest; None for a copy that has been reset

    def reset(self, seed: int | None) -> Any:
        self.env.seed(seed)
        self._infos = [None] * self.env.num_envs
        return self.env.reset()

    def step(self, actions: Array) -> VectorStep:
        observations, rewards, ended, infos = self.env.step(actions)
        truncated = np.array([info.get("TimeLimit.truncated", False) for info in infos], bool)
        finals = {copy: infos[copy]["terminal_observation"] for copy in np.flatnonzero(ended).tolist()}
        self._infos = [None if copy in finals else info for copy, info in enumerate(infos)]
        return VectorStep(observations, rewards, ended & ~truncated, ended, infos, finals)

    def restart(self, step: VectorStep) -> Any:
        return step.observations

    def masks(self) -> list[Any] | None:
        after_reset = self.env.unwrapped.reset_infos  # a wrapper's own are never filled
        return [
            (after_reset[copy] if info is None else info).get(MASK_KEY)
            for copy, info in enumerate(self._infos)
        ]

    def infos(self, step: VectorStep) -> list[dict[str, Any]]:
        return list(step.infos)
