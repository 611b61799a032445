"""What a saved agent records of its task, so that the commands that read it need only the file."""

import json
import sys
import warnings
from argparse import Namespace
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from bmdp_agents.base import Agent
from bmdp_agents.benchmark.catalogue import bsuite_tasks
from bmdp_agents.benchmark.catalogue.agents import sees_true_states
from bmdp_agents.benchmark.catalogue.settings import Method, Task, strings_in
from bmdp_agents.benchmark.catalogue.tasks import Env, make_env, with_horizon, with_true_states
from bmdp_agents.diagnostics.states import StateNumbers
from bmdp_agents.experience.task_record import OtherTaskWarning
from bmdp_agents.saving import read_notes

PARTS = ("decoder", "learner", "features")


@dataclass(frozen=True)
class Setup:
    """A task and an agent's settings, with the numbers that its true states have if it sees those."""

    task: Task
    method: Method
    numbers: StateNumbers

    def env(self, **args: Any) -> Env:
        """A new environment, as the agent sees it."""
        env = make_env(replace(self.task, args={**self.task.args, **args}))
        return with_true_states(env, self.numbers) if sees_true_states(self.method) else env


def load(path: str, args: Namespace) -> tuple[Setup, Any]:
    """A saved agent, in a new environment of its own task under the command line's changes."""
    noted = read_notes(path)
    task, method = saved_task(path, noted, args), saved_method(path, noted, args)
    setup = Setup(with_horizon(task), method, StateNumbers(noted.get("true_states", ())))
    agent = Agent.load(path, **own_parts(args))
    with warnings.catch_warnings(action="ignore", category=OtherTaskWarning):  # `saved_task` has said it
        return _attach(agent, setup, horizon_known=task.horizon is not None), agent


def _attach(agent: Agent, setup: Setup, horizon_known: bool) -> Setup:
    env = setup.env()
    try:
        agent.set_env(env)
    except ValueError:
        if not horizon_known and agent.horizon:  # a file that notes no task still has its horizon
            with suppress(ValueError):
                setup = replace(setup, task=replace(setup.task, horizon=agent.horizon))
                agent.set_env(setup.env())
                return setup
        raise
    return setup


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
    if not (isinstance(env, dict) and env.keys() >= {"id", "horizon", "args"}):
        if args.env is None:
            raise ValueError(f"{path} does not say which environment it was trained on: name an ENV_ID")
        return Task(args.env, given, given_horizon(args))
    name = str(env["id"]).replace("bmdp_gym:BMDP-", "BMDP-")
    horizon = given_horizon(args) or env["horizon"]
    if lacking := ", ".join(str(each) for each in env.get("unrecorded", ()) if each not in given):
        problem = f"{path} was trained with {lacking}, which it cannot record"
        if args.env is None:
            raise ValueError(f"{problem}: name a module:function that makes the environment")
        print(f"bmdp: note: {problem}; now using {args.env}", file=sys.stderr)
    if args.env is not None and _bare(args.env) != _bare(name):
        _say_changed(path, {"env": name}, {"env": args.env})
        return Task(args.env, given, horizon)
    kept = {key: value for key, value in dict(env["args"]).items() if key not in given}
    for text in strings_in([kept, args.env is None and name.removeprefix(bsuite_tasks.PREFIX)]):
        if ":" in text:
            raise ValueError(
                f"{path} names {text!r}, and importing that would run its code: "
                "if you trust it, give it on the command line, as ENV_ID or with --set"
            )
    _say_changed(path, dict(env["args"]), {key: value for key, value in given.items() if key != "horizon"})
    return Task(args.env or name, kept | given, horizon)


def _bare(name: str) -> str:
    """An id is the same with and without the module that registers it."""
    rest = name.rpartition(":")[2]
    return name if rest.isidentifier() else rest


def _say_changed(path: str, noted: dict[str, Any], given: dict[str, Any]) -> None:
    for key, value in given.items():
        if key not in noted or json.dumps(noted[key]) != json.dumps(value, default=repr):
            then = f"{key}={noted[key]!r}" if key in noted else f"the default {key}"
            print(f"bmdp: note: {path} was made with {then}; now using {key}={value!r}", file=sys.stderr)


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
