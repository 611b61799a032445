"""`bmdp collect` and `bmdp fit`."""

import json
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import Any

from bmdp_agents.agent import DecodingAgent
from bmdp_agents.arguments import check_arguments
from bmdp_agents.base import Agent
from bmdp_agents.benchmark.catalogue.settings import Task
from bmdp_agents.benchmark.catalogue.tasks import make_env, with_horizon
from bmdp_agents.cli import saved
from bmdp_agents.cli.paths import check_writable
from bmdp_agents.experience.trajectories import Trajectories
from bmdp_agents.running.collecting import collect as collect_episodes


def collect(args: Namespace) -> int:
    check_writable("--out", args.out, ".npz")
    task = with_horizon(Task(args.env, dict(args.set), saved.given_horizon(args)))
    with closing(make_env(task)) as env:
        policy = None if args.policy is None else Agent.load(args.policy, env, **saved.own_parts(args))
        data = collect_episodes(env, policy, episodes=args.episodes, seed=args.seed)
    facts = {"file": str(data.save(args.out)), "episodes": len(data), "steps": data.n_steps}
    return _print(args, facts, "Saved {episodes:,} episodes ({steps:,} steps) to {file}")


def fit(args: Namespace) -> int:
    check_writable("--save", args.save, ".zip")
    options: dict[str, Any] = {"horizon": args.horizon or "auto", "seed": args.seed, **saved.agent_args(args)}
    check_arguments(DecodingAgent, options)
    if Path(args.save).expanduser().resolve() == Path(args.data).expanduser().resolve():
        raise ValueError(f"--save would overwrite the data, {args.data}")
    data = Trajectories.from_minari(args.data) if _names_minari(args.data) else Trajectories.load(args.data)
    agent = DecodingAgent.from_data(data, **options)
    facts = {"file": str(agent.save(args.save)), "episodes": len(data), "steps": data.n_steps}
    facts |= {"horizon": agent.horizon, "n_states": agent.n_states}
    return _print(
        args, facts, "Found {n_states:,} states in {episodes:,} episodes ({steps:,} steps); saved {file}"
    )


def _names_minari(data: str) -> bool:
    """A Minari id ends in its version, as in D4RL/minigrid/fourrooms-v0. A file of that name comes first."""
    on_disk = any(Path(name).expanduser().is_file() for name in (data, f"{data}.npz"))
    return not on_disk and "-v" in data and data.rpartition("-v")[2].isdecimal()


def _print(args: Namespace, facts: dict[str, Any], sentence: str) -> int:
    print(json.dumps(facts) if args.json else sentence.format(**facts))
    return 0
