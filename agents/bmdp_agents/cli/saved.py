"""What `bmdp train` notes in a saved agent, so that `--resume` and `bmdp eval` need only the file."""

from argparse import Namespace
from typing import Any

from bmdp_agents.benchmark.catalogue.settings import Method, Task, strings_in

PARTS = ("decoder", "learner", "features")


def note(task: Task, method: Method, true_states: list[Any]) -> dict[str, Any]:
    """`true_states` are those of an environment from elsewhere, in the order of a skyline's table."""
    env = {"id": task.env, "horizon": task.horizon, "args": task.args}
    noted = {"env": env, "agent": {"name": method.agent, "args": method.args}}
    return {**noted, "true_states": true_states} if true_states else noted


def given_horizon(args: Namespace) -> int | None:
    horizon = dict(args.set).get("horizon", args.horizon)
    if args.horizon not in (None, horizon):
        raise ValueError(f"--horizon {args.horizon} and --set horizon={horizon} disagree")
    return horizon


def agent_args(args: Namespace) -> dict[str, Any]:
    parts = {part: getattr(args, part) for part in PARTS if getattr(args, part)}
    return dict(getattr(args, "agent_set", [])) | parts


def saved_task(path: str, noted: dict[str, Any], args: Namespace) -> Task:
    """The noted task under the command line's changes. Only the command line may name a module."""
    env, given = noted.get("env"), dict(args.set)
    if not (isinstance(env, dict) and env.keys() == {"id", "horizon", "args"}):
        if args.env is None:
            raise ValueError(f"{path} does not say which environment it was trained on: name an ENV_ID")
        return Task(args.env, given, given_horizon(args))
    name = str(env["id"]).replace("bmdp_gym:BMDP-", "BMDP-")
    if args.env not in (None, env["id"], name):
        return Task(args.env, given, given_horizon(args) or env["horizon"])
    kept = {key: value for key, value in dict(env["args"]).items() if key not in given}
    for text in strings_in([kept, args.env is None and name]):
        if ":" in text:
            raise ValueError(
                f"{path} names {text!r}, and importing that would run its code: "
                "if you trust it, give it on the command line, as ENV_ID or with --set"
            )
    return Task(name, kept | given, given_horizon(args) or env["horizon"])


def saved_method(path: str, noted: dict[str, Any], args: Namespace) -> Method:
    """The noted agent, which is never imported. The command line may repeat its settings, not change them."""
    agent = noted.get("agent")
    if not (isinstance(agent, dict) and agent.keys() == {"name", "args"}):
        return Method(getattr(args, "agent", None) or "saved", agent_args(args))
    method = Method(str(agent["name"]), dict(agent["args"]))
    settings = {"agent": method.agent, **method.args}
    for key, value in {"agent": getattr(args, "agent", None) or method.agent, **agent_args(args)}.items():
        if value != settings.get(key, "auto") and key not in own_parts(args):
            raise ValueError(
                f"{path} was not trained with {key}={value}, and a saved agent keeps its settings"
            )
    return method


def own_parts(args: Namespace) -> dict[str, str]:
    """The user's own classes, which a file cannot hold."""
    return {key: value for key, value in agent_args(args).items() if key in PARTS and ":" in str(value)}
