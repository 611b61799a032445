"""What drives a wrapper. Neither library tells an environment that, so it is read from the call stack."""

import inspect
from collections.abc import Iterator
from typing import Any

SYNC_RESET = {
    ("gymnasium.vector.sync_vector_env", "reset"),
    ("stable_baselines3.common.vec_env.dummy_vec_env", "reset"),
}
ASYNC_WORKER = {("gymnasium.vector.async_vector_env", "_async_worker")}
SUBPROC_WORKER = {("stable_baselines3.common.vec_env.subproc_vec_env", "_worker")}
SUBPROC_RESET = {("stable_baselines3.common.vec_env.subproc_vec_env", "reset")}
MONITOR_RESET = {("stable_baselines3.common.monitor", "reset")}
VEC_MONITOR_RESET = {("stable_baselines3.common.vec_env.vec_monitor", "reset")}
EVALUATION = {
    ("stable_baselines3.common.evaluation", "evaluate_policy"),
    ("sb3_contrib.common.maskable.evaluation", "evaluate_policy"),
}


def running_call(functions: set[tuple[str, str]], variable: str) -> Any:
    """A variable of the innermost running call to any of these (module, function), or None without one."""
    frame = inspect.currentframe()
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) not in functions:
        frame = frame.f_back
    return frame.f_locals.get(variable) if frame else None


def layers(env: Any) -> Iterator[Any]:
    """An environment and all that it wraps in this process, through vector environments too."""
    if env is not None:
        yield env
        inside = getattr(env, "__dict__", {})
        for inner in inside.get("envs") or [inside.get("venv", inside.get("env"))]:
            yield from layers(inner)
