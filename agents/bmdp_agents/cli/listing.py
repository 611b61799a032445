"""`bmdp list`."""

import json
from argparse import Namespace
from typing import Any

from bmdp_agents.benchmark.catalogue.agents import AGENTS
from bmdp_agents.benchmark.catalogue.tasks import TASKS
from bmdp_agents.benchmark.sweeping.sweep_file import NAMED_SWEEPS, load_sweep
from bmdp_agents.decoders import DECODERS
from bmdp_agents.learners import LEARNERS
from bmdp_gym import ENV_IDS
from bmdp_gym.emissions import EMISSIONS


def show(args: Namespace) -> int:
    described: dict[str, dict[str, Any]] = {
        "environments": {**ENV_IDS, **{name: make.__doc__ for name, make in TASKS.items()}},
        "agents": {name: entry.description for name, entry in AGENTS.items()},
        "sweeps": {name: load_sweep(name).description for name in NAMED_SWEEPS},
    }
    named = {"emissions": list(EMISSIONS), "decoders": list(DECODERS), "learners": list(LEARNERS)}
    if args.json:
        print(json.dumps({**described, **named}))
        return 0
    width = max(len(name) for entries in described.values() for name in entries)
    for kind, entries in described.items():
        print(kind, *(f"  {name:{width}}  {text}" for name, text in entries.items()), "", sep="\n")
    for kind, names in named.items():
        print(f"{kind}: {', '.join(names)}")
    return 0
