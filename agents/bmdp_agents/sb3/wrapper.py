"""`DecodeObservation` for Stable-Baselines3's vector environments. Importing this imports that library."""

from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecEnvWrapper

from bmdp_agents.running.callers import VEC_MONITOR_RESET, layers, running_call
from bmdp_agents.running.codebook import LABEL
from bmdp_agents.wrapper_core import SB3_FORM, DecodingWrapper


class VecDecodeObservation(DecodingWrapper, VecEnvWrapper):
    """A `DecodingWrapper` above all copies of a Stable-Baselines3 `VecEnv`, as `VecNormalize` is."""

    _form = SB3_FORM

    def reset(self) -> Any:
        """Learn from any unfinished episodes, and start one in every copy."""
        self._labeller.abandon(range(self.num_envs))
        self._follow_evaluation()
        monitor = running_call(VEC_MONITOR_RESET, "self")
        self._monitor = monitor if monitor is not None and monitor.venv is self else None
        observations = self.venv.reset()
        self._labeller.start(range(self.num_envs), self._codebook.shape.reader.read_many(observations)[0])
        return self._shown(observations, self._labeller.labels.copy())

    def step_async(self, actions: np.ndarray) -> None:
        """Start a step of every copy."""
        self._actions = np.array(actions)
        self.venv.step_async(actions)

    def step_wait(self) -> Any:
        """Finish the step, and show the labels. Raises `ResetNeeded` if no episodes are running."""
        if self._labeller.evaluating:
            self._follow_evaluation()
        with self._labeller.stepping():
            observations, rewards, ended, infos = self.venv.step_wait()
            truncated = ended & np.array([info.get("TimeLimit.truncated", False) for info in infos], bool)
            finals = {copy: infos[copy]["terminal_observation"] for copy in np.flatnonzero(ended).tolist()}
            arrivals, bonuses = self._labeller.advance_vector(
                self._actions, rewards, observations, ended & ~truncated, truncated, finals
            )
        infos = [
            {**info, LABEL: label, "extrinsic_reward": reward}
            for info, label, reward in zip(infos, arrivals.tolist(), rewards.tolist(), strict=True)
        ]
        for copy, observation in finals.items():
            infos[copy]["terminal_observation"] = self._shown(observation, arrivals[copy])
        if bonuses.any():
            rewards = (rewards + bonuses).astype(np.result_type(rewards, np.float32))
            if self._monitor is not None:  # it is about to add the rewards, and should log the task's own
                self._monitor.episode_returns -= bonuses
        return self._shown(observations, self._labeller.labels.copy()), rewards, ended, infos

    def _wrap(self, env: Any) -> None:
        VecEnvWrapper.__init__(self, env, self._shown_space(env.observation_space))
        self.env, self._monitor = env, None  # `load` looks for `env`


class CheckpointWithDecoder(CheckpointCallback):
    """`CheckpointCallback`, which beside `rl_model_64_steps.zip` saves `rl_model_decoder_64_steps.zip`.

    It takes the same arguments. Raises `ValueError` when training starts if no wrapper decodes.
    """

    def _init_callback(self) -> None:
        super()._init_callback()
        self._wrapper()

    def _on_step(self) -> bool:
        if self.n_calls % self.save_freq == 0:
            self._wrapper().save(self._checkpoint_path("decoder_", extension="zip"))
        return super()._on_step()

    def _wrapper(self) -> DecodingWrapper:
        for layer in layers(self.training_env):
            if isinstance(layer, DecodingWrapper):
                return layer
        raise ValueError("CheckpointWithDecoder needs a model that trains on a VecDecodeObservation")
