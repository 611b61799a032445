"""What a file records of its task: `{"id", "horizon", "args"}`, from which `gym.make` builds it again.

Where that is not the whole of it, "unrecorded" names the wrappers and the arguments that JSON cannot hold.
"""

import json
import warnings
from typing import Any

import gymnasium as gym
import numpy as np

Record = dict[str, Any]

NO_PART_OF_THE_TASK = {"render_mode", "num_envs", "vectorization_mode", "vector_kwargs", "autoreset_mode"}
ONLOOKERS = {"Monitor", "RecordEpisodeStatistics", "RecordVideo", "DataCollector"}  # they change nothing


class OtherTaskWarning(UserWarning):
    """An agent was given an environment with another id or other arguments than it learned from."""


def record_of(env: Any) -> Record | None:
    """That of a single or vector environment, or None if it does not say how it was made."""
    if "task_record" in vars(env):
        return env.task_record
    if not isinstance(env, gym.Env) and "envs" in vars(env):
        first, *others = map(record_of, env.envs)
        return first if all(each == first for each in others) else None
    is_bare = isinstance(env, gym.Env) or (isinstance(env, gym.vector.VectorEnv) and env.unwrapped is env)
    return record_of_spec(env.spec) if is_bare else None


def record_of_spec(spec: Any) -> Record | None:
    """That of an `EnvSpec`, without the arguments that its id gives anyway."""
    if spec is None:
        return None
    given, usual = (
        {**each.kwargs, "max_episode_steps": each.max_episode_steps} if each else {"max_episode_steps": None}
        for each in (spec, gym.registry.get(spec.id))
    )
    args, unrecorded = {}, [each.name for each in spec.additional_wrappers if each.name not in ONLOOKERS]
    for key in sorted(given.keys() - NO_PART_OF_THE_TASK):
        try:
            if key == "horizon" or key not in usual or _plain(given[key]) != _plain(usual[key]):
                args[key] = _plain(given[key])
        except (TypeError, ValueError):
            unrecorded += [key] * (key not in usual)
    record = {"id": spec.id, "horizon": args.pop("horizon", None), "args": args}
    return record | {"unrecorded": unrecorded} if unrecorded else record


def record_after_move(record: Record | None, env: Any) -> Record | None:
    """The record of an agent's new environment. Gives an `OtherTaskWarning` if it is not the same task."""
    new = record_of(env)
    if record and new and ":" not in record["id"] and record["id"] in gym.registry:
        then, now = ({"instance": 0, "id": each["id"], **each["args"]} for each in (record, new))
        if changed := sorted(key for key in then | now if then.get(key) != now.get(key)):
            before, after = (
                ", ".join(f"{k}={each.get(k, 'default')}" for k in changed) for each in (then, now)
            )
            message = f"The agent learned a task with {before}, and this environment has {after}"
            warnings.warn(message, OtherTaskWarning, stacklevel=3)
    return new


def checked_record(record: Any) -> Record | None:
    """A record from a user or a file. Raises `ValueError` if it has another form."""
    match record:
        case None:
            return None
        case {"id": str(), "horizon": int() | None, "args": dict()}:
            return _plain(record)
    raise ValueError(f"task must be a dict with an id, a horizon and args, not {record!r:.80}")


def _plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=np.generic.item))
