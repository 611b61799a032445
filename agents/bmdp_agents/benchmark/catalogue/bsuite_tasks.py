"""bsuite's environments by their ids, as in `bsuite:deep_sea/10`."""

import inspect
from collections.abc import Mapping
from functools import partial
from typing import Any

import gymnasium as gym

from bmdp_agents.names import unknown
from bmdp_gym import from_dm_env

PREFIX = "bsuite:"


def bsuite_settings() -> Mapping[str, Mapping[str, Any]]:
    """The arguments behind each id. Raises `ImportError` without bsuite."""
    try:
        from bsuite import sweep
    except ImportError as error:
        raise ImportError("this needs bsuite: pip install 'bmdp-gym[bsuite]'") from error
    return sweep.SETTINGS


def bsuite_task(name: str, /, *, max_episode_steps: int | None = None) -> gym.Env[Any, Any]:
    """The id fixes the task, and `reset(seed=)` its chance."""
    bsuite_id, settings = name.removeprefix(PREFIX), bsuite_settings()
    if bsuite_id not in settings:
        experiment = bsuite_id.partition("/")[0]
        if own := [each for each in settings if each.startswith(f"{experiment}/")]:
            raise ValueError(f"{name} is no setting of bsuite's: give one from {PREFIX}{own[0]} to {own[-1]}")
        raise unknown("bsuite id", bsuite_id, [each for each in settings if each.endswith("/0")])
    env = from_dm_env(partial(_build, bsuite_id))
    return env if max_episode_steps is None else gym.wrappers.TimeLimit(env, max_episode_steps)


def _build(bsuite_id: str, seed: int | None) -> Any:
    from bsuite.bsuite import EXPERIMENT_NAME_TO_ENVIRONMENT as LOADERS

    experiment, args = bsuite_id.partition("/")[0], dict(bsuite_settings()[bsuite_id])
    if experiment == "deep_sea_stochastic":  # whose own loader takes no seed
        experiment, args["deterministic"] = "deep_sea", False
    if "seed" in inspect.signature(LOADERS[experiment]).parameters:
        args["seed"] = None if seed is None else seed % 2**32
    return LOADERS[experiment](**args)
