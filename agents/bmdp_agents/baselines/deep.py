"""Stable-Baselines3's and sb3-contrib's algorithms, shown the level, with the policy that suits the space."""

import copy
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.arguments import check_arguments, optional_number, whole_number
from bmdp_agents.baselines.generators import GlobalGenerators
from bmdp_agents.baselines.network_view import NetworkView, flat_inputs
from bmdp_agents.names import unknown
from bmdp_agents.neural import checked_device
from bmdp_agents.protocols import Array

try:
    import stable_baselines3 as sb3
    import torch
    from stable_baselines3.common.callbacks import BaseCallback, CallbackList
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import DummyVecEnv
except ImportError as error:
    raise ImportError("the deep baselines need Stable-Baselines3: pip install 'bmdp-gym[sb3]'") from error

# For tasks that declare a horizon. Others get the library's defaults, which are made for millions of steps:
# PPO would update once in 100 episodes of 20 steps, and DQN would refresh its target once in 500.
_PPO = {"n_steps": 256, "learning_rate": 1e-3, "ent_coef": 0.01}
SHORT_EPISODES: dict[str, dict[str, Any]] = {
    "PPO": _PPO,
    "MaskablePPO": _PPO,
    "RecurrentPPO": {"learning_rate": 1e-3, "ent_coef": 0.01},
    "A2C": {"n_steps": 16, "learning_rate": 2e-3, "ent_coef": 0.01},
    "DQN": {
        "learning_rate": 1e-3,
        "batch_size": 64,
        "target_update_interval": 100,
        "exploration_fraction": 0.3,
    },
}
REPLAY_STEPS, REPLAY_NUMBERS = 10**6, 2**30  # the library's buffer, unless its observations would be more
MOST_COPIES = 1_024


class DeepAgent:
    """A deep RL algorithm behind our `learn` and `predict`. `.model` is the Stable-Baselines3 model.

    Pictures go through convolutions, and each key of a `Dict` through an extractor of its own. Where the
    environment has a `horizon`, the network sees the level too.

    Args:
        env: A single Gymnasium environment.
        algorithm: "PPO", "A2C" or "DQN", or sb3-contrib's "RecurrentPPO" or "MaskablePPO".
        seed: Seeds the model and the environment.
        copies: Of the environment, stepped side by side. The library's `n_steps` counts the steps of each.
        device: Where the networks run, such as "cuda".
        **settings: Go to the algorithm's constructor.

    Attributes:
        hyperparameters: All that it was given in place of the library's defaults.

    Raises:
        ValueError: If the algorithm, a setting or the device is unknown, or a space is not supported.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        algorithm: str,
        *,
        seed: int = 0,
        copies: int = 1,
        device: str = "cpu",
        **settings: Any,
    ) -> None:
        kind, seed = _algorithm(algorithm), optional_number("seed", seed) or 0
        if (copies := whole_number("copies", copies, 1)) > MOST_COPIES:
            raise ValueError(f"copies is limited to {MOST_COPIES:,}, not {copies:,}")
        settings = check_arguments(kind, settings, fixed=("env", "seed"))
        self.algorithm, self.device = algorithm, checked_device(device)
        self.horizon = env.get_wrapper_attr("horizon") if env.has_wrapper_attr("horizon") else None
        self._view: NetworkView | None = None
        self._callbacks: list[BaseCallback] = []
        self._generators = GlobalGenerators(seed)
        another = (
            env.get_wrapper_attr("another") if env.has_wrapper_attr("another") else lambda: copy.deepcopy(env)
        )
        envs = [env, *(another() for _ in range(copies - 1))]
        vector, family = self._viewed(envs, algorithm == "DQN", settings.get("policy"))
        own: dict[str, Any] = {"policy": f"{family}{'Lstm' * (algorithm == 'RecurrentPPO')}Policy"}
        own |= SHORT_EPISODES[algorithm] if self.horizon else {}
        if (
            algorithm == "DQN"
            and (room := REPLAY_NUMBERS // gym.spaces.flatdim(vector.observation_space)) < REPLAY_STEPS
        ):
            own["buffer_size"] = room
        self.hyperparameters = own | settings
        with self._own_globals():
            self.model = kind(env=vector, seed=seed, device=self.device, **self.hyperparameters)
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
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """The action for one observation or a batch, and the `state` that carries any level and memory.

        DQN's policy is always greedy, and only MaskablePPO heeds `action_masks`.
        """
        levels, memory = state or (0, None)
        if episode_start is not None:
            levels = np.where(episode_start, 0, levels)
        inputs, batched = self._inputs(observation, levels)
        masks = {"action_masks": action_masks} if self.algorithm == "MaskablePPO" else {}
        starts = None if episode_start is None else np.atleast_1d(episode_start)
        actions, memory = self.model.predict(
            inputs, memory, starts, deterministic or self.algorithm == "DQN", **masks
        )
        if self._view and self._view.numbering:
            actions = self._view.numbering.many_to_env(actions)
        state = (levels + 1, memory) if self.horizon or memory is not None else None
        return (actions if batched else actions[0]), state

    def _viewed(self, envs: list[gym.Env[Any, Any]], only_discrete: bool, policy: Any) -> tuple[Any, str]:
        """The vector environment to train on, and the word with which its policy's name starts."""
        views = [NetworkView(env, only_discrete, policy) for env in envs]
        self._view = views[0]
        return DummyVecEnv([lambda view=view: Monitor(view) for view in views]), views[0].kind

    def _inputs(self, observations: Any, levels: Any) -> tuple[Any, bool]:
        assert self._view is not None
        return self._view.inputs(observations, levels)

    @contextmanager
    def _own_globals(self) -> Iterator[None]:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # quicker for networks this small, and the same on every machine
        try:
            with self._generators.in_use():
                yield
        finally:
            torch.set_num_threads(threads)


def _algorithm(name: str) -> Any:
    if name not in SHORT_EPISODES:
        raise unknown("algorithm", name, SHORT_EPISODES)
    try:
        return getattr(sb3, name, None) or getattr(import_module("sb3_contrib"), name)
    except ImportError as error:
        raise ImportError(f"{name} needs sb3-contrib: pip install sb3-contrib") from error


def arrivals(step: dict[str, Any]) -> Array:
    """From a callback's `locals`, what each copy's step led to, as rows. That may have ended its episode."""
    shown, rows = step["new_obs"], []
    for k, info in enumerate(step["infos"]):
        own = {key: part[k] for key, part in shown.items()} if isinstance(shown, dict) else shown[k]
        rows.append(flat_inputs(info.get("terminal_observation", own)))
    return np.array(rows)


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
        self.done += int(self.locals["dones"].sum())
        return self.done < self.episodes

    def _on_training_end(self) -> None:
        if self.schedule:
            self.model.exploration_schedule = self.schedule
