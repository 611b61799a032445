"""The members that make an agent pass for one of Stable-Baselines3's models."""

from collections import deque
from typing import Any

import numpy as np

from bmdp_agents.running.collector import RECENT_EPISODES, Progress
from bmdp_agents.running.envs import is_sb3_vector


class SB3Model:
    """What Stable-Baselines3's callbacks ask of a model. The library is imported only when they do."""

    env: Any
    _progress: Progress
    _logger: Any = None
    _vec_env: tuple[Any, Any] | None = None  # an environment, and what `get_env` made of it
    _logs = False  # whether `learn` writes to the logger by itself

    @property
    def num_episodes(self) -> int:
        """How many episodes have ended, whatever they were used for."""
        return self._progress.episodes

    @property
    def num_timesteps(self) -> int:
        """How many steps have been taken from the environment."""
        return self._progress.timesteps

    @property
    def n_envs(self) -> int:
        """How many copies the environment has."""
        return getattr(self.env, "num_envs", 1)

    @property
    def ep_info_buffer(self) -> deque[dict[str, float]]:
        """The last 100 episodes: the return "r", the length "l", and "t", the agent's age in seconds."""
        episodes = zip(self._progress.recent, self._progress.ended_at, strict=True)
        return deque(
            ({"r": total, "l": steps, "t": age} for (total, steps), age in episodes), RECENT_EPISODES
        )

    @property
    def logger(self) -> Any:
        """The logger given to `set_logger`, or else one that writes nowhere."""
        if self._logger is None:
            from stable_baselines3.common.logger import Logger

            self._logger = Logger(folder=None, output_formats=[])
        return self._logger

    def set_logger(self, logger: Any) -> None:
        """Log to what `stable_baselines3.common.logger.configure` returns."""
        self._logger, self._logs = logger, True

    def dump_logs(self) -> None:
        """Write the counters, and the mean return and length of recent episodes, to the logger."""
        if self._progress.recent:
            mean_return, mean_length = np.mean(self._progress.recent, axis=0).tolist()
            self.logger.record("rollout/ep_rew_mean", mean_return)
            self.logger.record("rollout/ep_len_mean", mean_length)
        if isinstance(n_states := getattr(self, "n_states", None), int):
            self.logger.record("train/n_states", n_states)
        self.logger.record("time/episodes", self.num_episodes)
        self.logger.record("time/total_timesteps", self.num_timesteps)
        self.logger.dump(step=self.num_timesteps)

    def get_env(self) -> Any:
        """The environment as a `VecEnv`, which callbacks expect. `env` holds it as it was given."""
        if self.env is None:
            return None
        if self._vec_env is None or self._vec_env[0] is not self.env:
            from bmdp_agents.sb3.vec_env import as_vec_env

            self._vec_env = self.env, as_vec_env(self.env)
        return self._vec_env[1]

    def get_vec_normalize_env(self) -> Any:
        """The environment's `VecNormalize` wrapper, or None."""
        if not is_sb3_vector(self.env):
            return None
        from stable_baselines3.common.vec_env import unwrap_vec_normalize

        return unwrap_vec_normalize(self.env)
