"""`DecodeObservation` for Gymnasium's vector environments, named as Gymnasium names its own."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from bmdp_agents.protocols import Array
from bmdp_agents.running.codebook import LABEL
from bmdp_agents.running.vector import GymnasiumCopies
from bmdp_agents.wrapper_core import GYMNASIUM_FORM, DecodingWrapper

__all__ = ["DecodeObservation"]


class DecodeObservation(DecodingWrapper, gym.vector.VectorWrapper):
    """A `DecodingWrapper` above all copies of a Gymnasium vector environment, in any autoreset mode."""

    _form = GYMNASIUM_FORM

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode in every copy, or in those of `options["reset_mask"]`."""
        mask = (options or {}).get("reset_mask", np.ones(self.num_envs, bool))  # the environment removes it
        observations, infos = self.env.reset(seed=seed, options=options)
        copies, (rows, _) = np.flatnonzero(mask).tolist(), self._codebook.shape.reader.read_many(observations)
        self._labeller.abandon(copies)
        self._labeller.start(copies, rows[copies])
        labels = self._labeller.labels.copy()
        return self._shown(observations, labels), _with(infos, np.array(mask, bool), {LABEL: labels.copy()})

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Step every copy, and show the labels. Raises `ResetNeeded` if no episodes are running."""
        with self._labeller.stepping():
            observations, rewards, terminated, truncated, infos = self.env.step(actions)
            reset = np.logical_or(terminated, truncated) & self._resets_in_step
            finals = {copy: infos["final_obs"][copy] for copy in np.flatnonzero(reset).tolist()}
            arrivals, bonuses = self._labeller.advance_vector(
                actions, rewards, observations, terminated, truncated, finals
            )
        labels = self._labeller.labels
        infos = _with(
            infos, np.ones_like(reset), {LABEL: labels.copy(), "extrinsic_reward": np.array(rewards)}
        )
        if finals:
            infos["final_obs"] = np.full(self.num_envs, None, object)
            for copy, observation in finals.items():
                infos["final_obs"][copy] = self._shown(observation, arrivals[copy])
            last = {LABEL: arrivals, "extrinsic_reward": np.array(rewards)}
            infos["final_info"] = _with(infos.get("final_info", {}), reset, last)
        paid = rewards + bonuses if bonuses.any() else rewards
        return self._shown(observations, labels.copy()), paid, terminated, truncated, infos

    def _wrap(self, env: Any) -> None:
        gym.vector.VectorWrapper.__init__(self, env)
        self._resets_in_step = GymnasiumCopies(env).mode is AutoresetMode.SAME_STEP
        self.single_observation_space = self._shown_space(env.single_observation_space)
        if self._codebook.keep_observation is not True:
            self.observation_space = batch_space(self.single_observation_space, self.num_envs)


def _with(infos: dict[str, Any], mask: Array, entries: dict[str, Array]) -> dict[str, Any]:
    """Gymnasium pairs each key with a mask of the copies that have it."""
    if not isinstance(infos, dict):
        raise TypeError("DecodeObservation needs infos in one dict: put DictInfoToList above it")
    return infos | entries | {f"_{key}": mask.copy() for key in entries}
