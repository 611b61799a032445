"""Making a task's environment."""

import difflib
import inspect
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, find_highest_version, load_env_creator

import bmdp_gym
from bmdp_agents.arguments import check_arguments, whole_number
from bmdp_agents.benchmark.catalogue.bsuite_tasks import PREFIX, bsuite_task
from bmdp_agents.benchmark.catalogue.named_tasks import TASKS
from bmdp_agents.benchmark.catalogue.settings import Task, load
from bmdp_agents.benchmark.catalogue.tabulated import TabulatedEnv
from bmdp_agents.diagnostics.playing import declared_horizon
from bmdp_agents.diagnostics.states import StateNumbers, show_true_states
from bmdp_agents.names import unknown

Env = gym.Env[Any, Any]

_MAKE_ARGS = ("max_episode_steps", "disable_env_checker")  # gym.make keeps these to itself
# The first word of an id, and the package that registers it.
_SUITES = {
    **dict.fromkeys(["MiniGrid", "BabyAI"], "minigrid"),
    **{"ALE": "ale_py", "MiniWorld": "miniworld", "MiniHack": "minihack", "popgym": "popgym"},
}


def make_env(task: Task, instance: int | None = None, *, for_evaluation: bool = False) -> Env:
    """The task's environment. `instance` goes to our own tasks, unless their arguments fix it.

    One that has no horizon to set is given the task's as a time limit, and declares it.
    """
    name, args = task.env, {**task.args, **(task.eval_args if for_evaluation else {})}
    horizon = args.pop("horizon", None) if task.horizon is None else task.horizon
    args.pop("horizon", None)
    if instance is not None and _is_ours(task):
        args.setdefault("instance", instance)
    make, target = _maker(name)
    registered = make is not target
    own = {key: value for key, value in args.items() if not (registered and key in _MAKE_ARGS)}
    args = check_arguments(gym.make, args) if registered else args
    args |= check_arguments(target, own)
    if horizon is None:
        return make(**args)
    if _takes_horizon(target, lambda: make(**args)):
        return make(**args, **check_arguments(target, {"horizon": horizon}))
    horizon = whole_number("horizon", horizon, 1)
    if registered or "max_episode_steps" in inspect.signature(target).parameters:
        args.setdefault("max_episode_steps", horizon)  # which may lengthen its own limit
    return _WithHorizon(make(**args), horizon)


def with_true_states(env: Env, numbers: StateNumbers | None = None) -> Env:
    """The task as a skyline sees it."""
    return env.showing_true_states() if isinstance(env, TabulatedEnv) else show_true_states(env, numbers)


class _WithHorizon(gym.wrappers.TimeLimit[Any, Any]):
    def __init__(self, env: Env, max_episode_steps: int) -> None:
        super().__init__(env, max_episode_steps)
        self.horizon = max_episode_steps


def _maker(name: str | Callable[..., Any]) -> tuple[Callable[..., Env], Callable[..., Any]]:
    """What to call, and what then receives the arguments."""
    if callable(name):
        return name, name
    if name.startswith(PREFIX):
        make: Callable[..., Env] = partial(bsuite_task, name)
        return make, make
    if name in TASKS or (":" in name and name.rpartition(":")[2].isidentifier()):
        make = TASKS.get(name) or load(name, "environment")
        return make, make
    spec = _spec(name)
    target = load_env_creator(spec.entry_point) if isinstance(spec.entry_point, str) else spec.entry_point
    return partial(gym.make, spec.id), target or gym.make


def _takes_horizon(target: Callable[..., Any], make: Callable[[], Env]) -> bool:
    """Many pass on any argument, as MiniGrid's do. Those take a horizon if they have one."""
    parameters = inspect.signature(target).parameters
    if "horizon" in parameters or not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return "horizon" in parameters
    with closing(make()) as env:
        return declared_horizon(env) is not None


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


def is_named(name: str) -> bool:
    """Whether `name` may stand for an environment. One with a module is not known until it is imported."""
    return ":" in name or name in TASKS or name in gym.registry


def unknown_env(name: str, labels: Iterable[str] = ()) -> ValueError:
    """Suggests by the heart of each name, so that "lock" finds "BMDP-Lock-v0" and "cartpole" its id."""
    package = _SUITES.get(re.split("[-/]", name)[0])
    if package and package not in sys.modules:
        return ValueError(
            f"unknown environment {name!r}: name the package that has it, as in {package}:{name}"
        )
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
