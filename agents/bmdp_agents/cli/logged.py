"""`bmdp collect` and `bmdp fit`."""

import json
import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import Any

from bmdp_agents.agent import DecodingAgent
from bmdp_agents.arguments import check_arguments
from bmdp_agents.benchmark.catalogue.settings import Task
from bmdp_agents.benchmark.catalogue.tasks import make_env, with_horizon
from bmdp_agents.cli import saved
from bmdp_agents.cli.paths import check_writable
from bmdp_agents.experience import minari_data
from bmdp_agents.experience.trajectories import Trajectories
from bmdp_agents.files import path_to_read, protecting
from bmdp_agents.running.collecting import Recorder
from bmdp_agents.running.interrupts import DeferredInterrupt

COLLECTED = "Saved {episodes:,} episodes ({steps:,} steps) to {file}"
FITTED = "Found {n_states:,} states in {episodes:,} episodes ({steps:,} steps); saved {file}"


def collect(args: Namespace) -> int:
    if args.policy is not None:
        setup, policy = saved.load(args.policy, args)
        task, env = setup.task, policy.env
    elif args.env is None:
        raise ValueError("name an ENV_ID, or a saved agent with --policy")
    else:
        task = with_horizon(Task(args.env, dict(args.set), saved.given_horizon(args)))
        env, policy = make_env(task), None
    with closing(env):
        recorder = Recorder(env, policy, args.seed)
        recorder.task = {"id": task.env, "horizon": task.horizon, "args": task.args}
        try:
            recorder.play(args.episodes)
        except BaseException:
            if recorder.played:
                print(COLLECTED.format(**_save(recorder, args.out)), file=sys.stderr)
            raise
        return _print(args, _save(recorder, args.out), COLLECTED)


def _save(recorder: Recorder, name: str) -> dict[str, Any]:
    with DeferredInterrupt():
        data = recorder.trajectories()
        return {"file": str(data.save(name)), "episodes": len(data), "steps": data.n_steps}


def fit(args: Namespace) -> int:
    options = {"horizon": args.horizon or "auto", "seed": args.seed, **saved.agent_args(args)}
    options = check_arguments(DecodingAgent, options)
    data = _minari(args) if _names_minari(args.data) else Trajectories.load(args.data)
    agent = DecodingAgent.from_data(data, **options)
    facts = {"file": str(agent.save(args.save)), "episodes": len(data), "steps": data.n_steps}
    return _print(args, facts | {"horizon": agent.horizon, "n_states": agent.n_states}, FITTED)


def _names_minari(data: str) -> bool:
    """A Minari id ends in its version, as in D4RL/minigrid/fourrooms-v0. A file of that name comes first."""
    return not path_to_read(data, ".npz").is_file() and "-v" in data and data.rpartition("-v")[2].isdecimal()


def _minari(args: Namespace) -> Trajectories:
    dataset = minari_data.local(args.data)
    with protecting(Path(dataset.spec.data_path).rglob("*")):
        check_writable("--save", args.save, ".zip")
    return Trajectories.from_minari(dataset)


def _print(args: Namespace, facts: dict[str, Any], sentence: str) -> int:
    print(json.dumps(facts) if args.json else sentence.format(**facts))
    return 0
