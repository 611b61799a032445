"""Making a task's environment."""

import difflib
import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib import import_module
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, find_highest_version, load_env_creator

import bmdp_gym
from bmdp_agents.benchmark.catalogue.arguments import check_arguments
from bmdp_agents.benchmark.catalogue.named_tasks import TASKS
from bmdp_agents.benchmark.catalogue.names import load, unknown
from bmdp_agents.benchmark.catalogue.settings import Task

Env = gym.Env[Any, Any]

_MAKE_ARGS = ("max_episode_steps", "disable_env_checker")  # gym.make keeps these to itself


def make_env(task: Task, instance: int | None = None, *, for_evaluation: bool = False) -> Env:
    """The task's environment. `instance` goes to our own tasks, unless their arguments fix it."""
    name, args = task.env, {**task.args, **(task.eval_args if for_evaluation else {})}
    if task.horizon is not None:
        args["horizon"] = task.horizon
    if instance is not None and _is_ours(task):
        args.setdefault("instance", instance)
    if callable(name):
        make = name
    elif name in TASKS:
        make = TASKS[name]
    elif ":" in name and name.rpartition(":")[2].isidentifier():
        make = load(name, "environment")
    else:
        own = {key: value for key, value in args.items() if key not in _MAKE_ARGS}
        if own and (entry_point := _spec(name).entry_point):
            _check(task, load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point, own)
        check_arguments(gym.make, args)
        return gym.make(_spec(name).id, **args)
    _check(task, make, args)
    return make(**args)


def _spec(name: str) -> EnvSpec:
    module, _, bare = name.rpartition(":")
    if module:
        import_module(module)  # which registers the id
    newest = bare if bare in gym.registry or not module else f"{bare}-v{_newest(bare)}"
    if newest not in gym.registry:
        raise unknown_env(bare)
    return gym.registry[newest]


def _newest(name: str) -> int | None:
    namespace, _, name = name.rpartition("/")
    return find_highest_version(namespace or None, name)


def _check(task: Task, make: Callable[..., Any], args: dict[str, Any]) -> None:
    if "horizon" in args:
        try:
            inspect.signature(make).bind_partial(horizon=None)
        except TypeError:
            raise ValueError(
                f"{task.label} has no horizon to set: its episodes end by its own rules. "
                "For a time limit, give it the argument max_episode_steps"
            ) from None
    check_arguments(make, args)


def is_named(name: str) -> bool:
    """Whether `name` may stand for an environment. One with a module is not known until it is imported."""
    return ":" in name or name in TASKS or name in gym.registry


def unknown_env(name: str, labels: Iterable[str] = ()) -> ValueError:
    """Suggests by the heart of each name, so that "lock" finds "BMDP-Lock-v0" and "cartpole" its id."""
    ours = [*labels, *bmdp_gym.ENV_IDS, *TASKS]
    hearts = {_heart(each): each for each in [*gym.registry, *reversed(ours)]}
    for close in difflib.get_close_matches(_heart(name), hearts, n=1):
        return ValueError(f"unknown environment {name!r}: did you mean {hearts[close]!r}?")
    return unknown("environment", name, dict.fromkeys(ours))


def _heart(name: str) -> str:
    return re.sub(r"^bmdp|-v\d+$|[\W_]", "", name.casefold())


def with_horizon(task: Task) -> Task:
    """The task with its horizon stated in one place, even where it is one of our tasks' defaults.

    A horizon that follows from the instance or from other arguments stays None.
    """
    args = dict(task.args)
    horizon = args.get("horizon") if task.horizon is None else task.horizon
    args.pop("horizon", None)
    if horizon is None and _is_ours(task):
        env_id = "BMDP-Lock-v0" if task.env == "wine-lock" else str(task.env)
        horizon = None if env_id in TASKS else _spec(env_id).kwargs.get("horizon")
    return replace(task, horizon=horizon, args=args)


def _is_ours(task: Task) -> bool:
    return isinstance(task.env, str) and task.env.removeprefix("bmdp_gym:") in (*TASKS, *bmdp_gym.ENV_IDS)
