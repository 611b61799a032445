"""Stable-Baselines3's PPO, A2C and DQN, shown the level and set up for short episodes."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.arguments import optional_number
from bmdp_agents.baselines.network_view import NetworkView
from bmdp_agents.names import unknown
from bmdp_agents.protocols import Array

try:
    import stable_baselines3 as sb3
    import torch
    from stable_baselines3.common.callbacks import BaseCallback, CallbackList
    from stable_baselines3.common.logger import Logger
except ImportError as error:
    raise ImportError("the deep baselines need Stable-Baselines3: pip install 'bmdp-gym[sb3]'") from error

# The library's defaults are made for millions of steps: PPO would update once in 100 episodes of 20 steps,
# and DQN would refresh its target once in 500. These update often, and keep exploring.
SETTINGS: dict[str, dict[str, Any]] = {
    "PPO": {"n_steps": 256, "learning_rate": 1e-3, "ent_coef": 0.01},
    "A2C": {"n_steps": 16, "learning_rate": 2e-3, "ent_coef": 0.01},
    "DQN": {
        "learning_rate": 1e-3,
        "batch_size": 64,
        "buffer_size": 100_000,
        "target_update_interval": 100,
        "exploration_fraction": 0.3,
    },
}


class DeepAgent:
    """One of `SETTINGS`' algorithms behind our `learn` and `predict`.

    The network sees the flattened observation and, where the environment has a `horizon`, the level's
    one-hot. `.model` is the Stable-Baselines3 model.

    Args:
        env: A single Gymnasium environment.
        algorithm: "PPO" (Schulman et al. 2017), "A2C" (Mnih et al. 2016) or "DQN" (Mnih et al. 2015).
        seed: Seeds the model and the environment.
        **settings: Go to the algorithm's constructor.

    Raises:
        ValueError: If the algorithm is unknown, or a space is not supported.
    """

    def __init__(self, env: gym.Env[Any, Any], algorithm: str, *, seed: int = 0, **settings: Any) -> None:
        if algorithm not in SETTINGS:
            raise unknown("algorithm", algorithm, SETTINGS)
        self._view = NetworkView(env, only_discrete=algorithm == "DQN")
        self._callbacks: list[BaseCallback] = []
        self._random_states: tuple[Any, Any, Any] | None = None
        settings = {"policy": "MlpPolicy", "device": "cpu", **SETTINGS[algorithm], **settings}
        with self._own_globals():
            self.model = getattr(sb3, algorithm)(
                env=self._view, seed=optional_number("seed", seed), **settings
            )
        if not settings.keys() & {"verbose", "tensorboard_log"}:
            self.model.set_logger(Logger(None, []))  # the default leaves an empty folder behind each run

    def learn(self, total_timesteps: int | None = None, *, episodes: int | None = None) -> "DeepAgent":
        """Take this many steps, rounded up to a whole rollout, or this many episodes.

        Raises:
            ValueError: Unless exactly one count is given, as a whole number.
        """
        if (total_timesteps is None) == (episodes is None):
            raise ValueError("give either total_timesteps or episodes")
        steps, episodes = (
            optional_number("total_timesteps", total_timesteps),
            optional_number("episodes", episodes),
        )
        if not (steps or episodes):
            return self
        callbacks = CallbackList([*self._callbacks, *([_EpisodeBudget(episodes)] if episodes else [])])
        cut_short = True
        try:
            with self._own_globals():
                self.model.learn(
                    steps or sys.maxsize, callbacks, reset_num_timesteps=not self.model.num_timesteps
                )
            cut_short = bool(episodes)
        finally:
            callbacks.locals.clear()  # they hold the callbacks, and that cycle would keep the model in memory
            if cut_short:  # the model has not noted the last observation, so it must start with a reset
                self.model.set_env(self.model.get_env(), force_reset=True)
        return self

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, tuple[Array]]:
        """The action for one observation or a batch, and the `state` that carries each copy's level."""
        rows, batched = self._view.reader.read_many(observation)
        levels = np.zeros(len(rows), dtype=int) if state is None else state[0]
        if episode_start is not None:
            levels = np.where(episode_start, 0, levels)
        inputs = np.stack([self._view.inputs(row, level) for row, level in zip(rows, levels, strict=True)])
        actions, _ = self.model.predict(inputs, deterministic=deterministic)
        if self._view.numbering:
            actions = self._view.numbering.many_to_env(actions)
        return (actions if batched else actions[0]), (levels + 1,)

    @contextmanager
    def _own_globals(self) -> Iterator[None]:
        """Stable-Baselines3 seeds and draws from the global generators: lend it some, then put ours back."""
        callers, threads = _random_states(), torch.get_num_threads()
        if self._random_states is not None:
            _set_random_states(self._random_states)
        torch.set_num_threads(1)  # quicker for networks this small, and the same on every machine
        try:
            yield
        finally:
            self._random_states = _random_states()
            _set_random_states(callers)
            torch.set_num_threads(threads)


def _random_states() -> tuple[Any, Any, Any]:
    return random.getstate(), np.random.get_state(), torch.get_rng_state()  # noqa: NPY002


def _set_random_states(states: tuple[Any, Any, Any]) -> None:
    random.setstate(states[0])
    np.random.set_state(states[1])  # noqa: NPY002
    torch.set_rng_state(states[2])


class _EpisodeBudget(BaseCallback):
    """Stops after so many episodes, and lowers DQN's ε by them: their length in steps is not known ahead."""

    model: Any

    def __init__(self, episodes: int) -> None:
        super().__init__()
        self.episodes, self.done = episodes, 0

    def _on_training_start(self) -> None:
        self.schedule: Any = getattr(self.model, "exploration_schedule", None)
        if self.schedule:
            self.model.exploration_schedule = lambda _: self.schedule(1 - self.done / self.episodes)

    def _on_step(self) -> bool:
        self.done += int(self.locals["dones"][0])
        return self.done < self.episodes

    def _on_training_end(self) -> None:
        if self.schedule:
            self.model.exploration_schedule = self.schedule
