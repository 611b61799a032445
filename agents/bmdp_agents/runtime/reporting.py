"""Tells callbacks, the progress bar and the logger how a `learn` call is going."""

import math
import sys
import time
from typing import TYPE_CHECKING, Any

import numpy as np

from bmdp_agents.runtime.envs import Snapshot, innermost, is_sb3_vector, is_vector

if TYPE_CHECKING:
    from bmdp_agents.base import Agent


class Callbacks:
    """Runs Stable-Baselines3's callbacks, and plain functions of `(locals, globals)`, after every step.

    What Stable-Baselines3 calls a rollout is here the steps from one update of the learner to the next.
    """

    def __init__(self, agent: "Agent", callback: Any, last_timestep: float) -> None:
        given = list(callback) if isinstance(callback, list | tuple) else [callback]
        self.objects = [each for each in given if hasattr(each, "init_callback")]
        self.functions = [each for each in given if not hasattr(each, "init_callback")]
        for each in given:
            if isinstance(each, type) or not (callable(each) or hasattr(each, "init_callback")):
                raise TypeError(
                    "callback must be a Stable-Baselines3 callback object, a function of (locals, globals) "
                    f"or a list of them, not {each!r}"
                )
        self.agent = agent
        self.shares_env = any(_evaluates_on(each, agent.env) for each in self.objects)
        self.updated = False
        self.locals: dict[str, Any] = {"self": agent, "total_timesteps": last_timestep}

    def __enter__(self) -> "Callbacks":
        for each in self.objects:
            each.init_callback(self.agent)
            each.on_training_start(self.locals, {})
            each.on_rollout_start()
        return self

    def __exit__(self, *_: object) -> None:
        for each in self.objects:
            each.on_training_end()

    def on_update(self) -> None:
        self.updated = True

    def on_step(self, observations: Any, actions: Any, rewards: Any, ended: Any, infos: Any) -> bool:
        self.locals.update(new_obs=observations, infos=infos)
        self.locals.update(actions=np.asarray(actions), rewards=np.asarray(rewards), dones=np.asarray(ended))
        before = Snapshot(self.agent.env) if self.shares_env else None
        answers = [each(self.locals, {}) for each in self.functions]
        go_on = all(answer is None or answer for answer in answers)
        for each in self.objects:
            each.update_locals(self.locals)
            go_on &= bool(each.on_step())
            if self.updated:
                each.on_rollout_end()
                each.on_rollout_start()
        self.updated = False
        if before and not before.matches(self.agent.env):
            self.agent._active_loop().abandon_episodes()
        return go_on


def _evaluates_on(callback: Any, env: Any) -> bool:
    """Whether an `EvalCallback` was given the training environment, whose episodes it would then upset."""
    eval_env = getattr(callback, "eval_env", None)
    if eval_env is not None and innermost(eval_env) is innermost(env):
        return True
    children = [*getattr(callback, "callbacks", ()), getattr(callback, "callback", None)]
    return any(_evaluates_on(child, env) for child in children if child is not None)


class ProgressBar:
    """Counts episodes where their number is given, and else steps."""

    def __init__(self, agent: "Agent", steps: int | None, episodes: int | None) -> None:
        from tqdm.auto import tqdm

        self.agent = agent
        self.counter = "num_timesteps" if episodes is None else "num_episodes"
        self.start = getattr(agent, self.counter)
        total, unit = (steps, "step") if episodes is None else (episodes, "episode")
        self.bar = tqdm(total=total, unit=unit, file=sys.stderr)

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        self.on_update()
        self.bar.close()

    def on_update(self) -> None:
        if recent := self.agent._recent:
            mean = sum(total for total, _ in recent) / len(recent)
            self.bar.set_postfix_str(f"recent return {mean:.3g}", refresh=False)
        done = getattr(self.agent, self.counter) - self.start
        self.bar.update(min(done, self.bar.total or math.inf) - self.bar.n)


class LogWriter:
    """Writes to a Stable-Baselines3 logger after every `interval` updates, and when learning stops."""

    def __init__(self, agent: "Agent", interval: int) -> None:
        self.agent = agent
        self.interval = interval
        self.updates = 0
        self.started = time.perf_counter()
        self.first_timestep = self.written_at = agent.num_timesteps

    def __enter__(self) -> "LogWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self._write()

    def on_update(self) -> None:
        self.updates += 1
        if self.updates % self.interval == 0:
            self._write()

    def _write(self) -> None:
        agent = self.agent
        if agent.num_timesteps > self.written_at:
            self.written_at = agent.num_timesteps
            seconds = time.perf_counter() - self.started
            agent.logger.record("time/fps", int((agent.num_timesteps - self.first_timestep) / seconds))
            agent.dump_logs()


class SB3Model:
    """What Stable-Baselines3's callbacks ask of a model. The library is imported only when they do."""

    env: Any
    num_episodes: int
    num_timesteps: int
    _recent: Any
    _logger: Any = None
    _logs = False  # whether `learn` writes to the logger by itself

    @property
    def logger(self) -> Any:
        if self._logger is None:
            from stable_baselines3.common.logger import Logger

            self._logger = Logger(folder=None, output_formats=[])
        return self._logger

    def set_logger(self, logger: Any) -> None:
        """Log to what `stable_baselines3.common.logger.configure` returns."""
        self._logger, self._logs = logger, True

    def dump_logs(self) -> None:
        """Write the counters, and the mean return and length of recent episodes, to the logger."""
        if self._recent:
            mean_return, mean_length = np.mean(self._recent, axis=0).tolist()
            self.logger.record("rollout/ep_rew_mean", mean_return)
            self.logger.record("rollout/ep_len_mean", mean_length)
        if isinstance(n_states := getattr(self, "n_states", None), int):
            self.logger.record("train/n_states", n_states)
        self.logger.record("time/episodes", self.num_episodes)
        self.logger.record("time/total_timesteps", self.num_timesteps)
        self.logger.dump(step=self.num_timesteps)

    def get_env(self) -> Any:
        """The environment. A single one comes as a `VecEnv` of one copy, as callbacks expect."""
        if self.env is None or is_vector(self.env):
            return self.env
        from stable_baselines3.common.vec_env import DummyVecEnv

        return DummyVecEnv([lambda: self.env])

    def get_vec_normalize_env(self) -> Any:
        if not is_sb3_vector(self.env):
            return None
        from stable_baselines3.common.vec_env import unwrap_vec_normalize

        return unwrap_vec_normalize(self.env)
