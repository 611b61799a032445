"""Making a task's environment, and the tasks that are more than a Gymnasium id."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

import bmdp_gym
from bmdp_agents.benchmark.names import load, unknown
from bmdp_agents.benchmark.settings import Task

Env = gym.Env[Any, Any]


def wine_lock(*, instance: int = 0, **lock_args: Any) -> Env:
    """the paper's lock, shown as rows of scikit-learn's wine table (13 features in unlike units)"""
    from sklearn.datasets import load_wine

    rows, cultivars = load_wine(return_X_y=True)
    emission = bmdp_gym.emissions.Dataset(
        rows, cultivars, classes=np.random.default_rng(instance).permutation(3)
    )
    return gym.make("BMDP-Lock-v0", emission=emission, instance=instance, **lock_args)


def frozen_lake(*, instance: int = 0) -> Env:
    """Gymnasium's slippery FrozenLake, each state shown as a noisy random vector"""
    return bmdp_gym.EmitObservation(gym.make("FrozenLake-v1", is_slippery=True), instance=instance)


def cliff_walking(*, instance: int = 0) -> Env:
    """Gymnasium's CliffWalking with a 200-step limit, likewise"""
    return bmdp_gym.EmitObservation(gym.make("CliffWalking-v1", max_episode_steps=200), instance=instance)


def taxi(*, instance: int = 0) -> Env:
    """Gymnasium's Taxi, likewise"""
    newest = gym.envs.registration.find_highest_version(None, "Taxi")
    return bmdp_gym.EmitObservation(gym.make(f"Taxi-v{newest}"), instance=instance)


def door_key(*, instance: int = 0) -> Env:
    """MiniGrid's DoorKey-5x5, the fully observed grid (needs minigrid)"""
    try:
        from minigrid.core.constants import OBJECT_TO_IDX
        from minigrid.wrappers import FullyObsWrapper, ImgObsWrapper
    except ImportError as error:
        raise ImportError("door-key needs MiniGrid: pip install minigrid") from error

    env = ImgObsWrapper(FullyObsWrapper(gym.make("MiniGrid-DoorKey-5x5-v0")))
    # The cells hold small codes. MiniGrid's bound of 255 would have them scaled as if they were pixels.
    env.observation_space = gym.spaces.Box(0, max(OBJECT_TO_IDX.values()), (5, 5, 3), np.uint8)
    return env


TASKS: dict[str, Callable[..., Env]] = {
    "wine-lock": wine_lock,
    "frozen-lake": frozen_lake,
    "cliff-walking": cliff_walking,
    "taxi": taxi,
    "door-key": door_key,
}


def make_env(task: Task, instance: int | None = None, *, for_evaluation: bool = False) -> Env:
    """The task's environment. `instance` goes to our own tasks, unless their arguments fix it."""
    name, args = task.env, {**task.args, **(task.eval_args if for_evaluation else {})}
    if task.horizon is not None:
        args["horizon"] = task.horizon
    if callable(name):
        return name(**args)
    module, _, bare = name.rpartition(":")
    if instance is not None and _is_ours(task):
        args.setdefault("instance", instance)
    if name in TASKS:
        return TASKS[name](**args)
    if module and bare.isidentifier():
        return load(name)(**args)
    if not is_named(name):
        raise unknown_env(name)
    return gym.make(name, **args)


def is_named(name: str) -> bool:
    """Whether `name` may stand for an environment. One with a module is not known until it is imported."""
    return ":" in name or name in TASKS or name in gym.registry


def unknown_env(name: str, labels: Iterable[str] = ()) -> ValueError:
    others = [key for key in gym.registry if key[:3] == name[:3]]
    return unknown("environment", name, dict.fromkeys([*labels, *bmdp_gym.ENV_IDS, *TASKS, *others]))


def with_horizon(task: Task) -> Task:
    """The task with its horizon stated in one place, even where it is one of our tasks' defaults."""
    args = dict(task.args)
    horizon = args.get("horizon") if task.horizon is None else task.horizon
    args.pop("horizon", None)
    if horizon is None and _is_ours(task):
        with make_env(task) as env:
            horizon = getattr(env.unwrapped, "horizon", None)
    return replace(task, horizon=horizon, args=args)


def _is_ours(task: Task) -> bool:
    return isinstance(task.env, str) and task.env.removeprefix("bmdp_gym:") in (*TASKS, *bmdp_gym.ENV_IDS)


def has_ground_truth(env: Env) -> bool:
    return isinstance(env.unwrapped, bmdp_gym.BlockMDPEnv)


class _LatentState(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env) -> None:
        super().__init__(env)
        self.observation_space = gym.spaces.Discrete(env.get_wrapper_attr("mdp").n_states)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        return info["latent_state"], info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, info = self.env.step(action)
        return info["latent_state"], reward, terminated, truncated, info


def show_true_states(env: Env) -> Env:
    """The same environment with its true state as the observation, for skylines."""
    if has_ground_truth(env):
        return _LatentState(env)
    if isinstance(env, bmdp_gym.EmitObservation):
        return env.env
    if isinstance(env.observation_space, gym.spaces.Discrete):
        return env
    raise ValueError("this agent needs true states, and the environment has none to show")
