"""The fixed battery of `bmdp score`. Any change to its tasks, budgets or seeds needs a new `VERSION`."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bmdp_agents.benchmark.catalogue.agents import AGENTS, SKYLINE
from bmdp_agents.benchmark.catalogue.settings import Budget, Method, Task, load
from bmdp_agents.benchmark.catalogue.tasks import make_env
from bmdp_agents.benchmark.sweeping.entries import Cell, TaskEntry
from bmdp_agents.benchmark.sweeping.sweep import Sweep

VERSION = 1
SEEDS, QUICK_SEEDS = 3, 1


def _task(label: str, env: str, horizon: int, episodes: int = 1_000, **args: Any) -> TaskEntry:
    return TaskEntry(Task(env, args, horizon, label), budget=Budget(episodes))


# The quick battery has the first task of each axis.
AXES = {
    "depth": (
        _task("lock", "BMDP-Lock-v0", 10),
        _task("diabolical lock", "BMDP-DiabolicalLock-v0", 25, 3_000),
    ),
    "chance": (
        _task("random MDP", "BMDP-Random-v0", 5),
        _task("RiverSwim", "BMDP-RiverSwim-v0", 20),
    ),
    "states": (
        _task("lock of 9 states", "BMDP-DiabolicalLock-v0", 4, n_live=8, n_actions=4),
        _task("lock of 31 states", "BMDP-DiabolicalLock-v0", 4, 3_000, n_live=30, n_actions=4),
    ),
    "noise": (
        _task("lock, noise 0.2", "BMDP-Lock-v0", 5, noise=0.2),
        _task("lock, noise 0.25", "BMDP-Lock-v0", 10, noise=0.25),
    ),
    "distractors": (
        _task("distracted lock", "BMDP-DistractedLock-v0", 5),
        _task("exogenous lock", "BMDP-ExoLock-v0", 10, 2_000),
    ),
    "real data": (
        _task("digits lock", "BMDP-DigitsLock-v0", 5),
        _task("wine lock", "wine-lock", 10),
    ),
    "pixels": (
        _task("small maze", "BMDP-Maze-v0", 10, 500, size=3),
        _task("maze with sprites", "BMDP-Maze-v0", 20, size=5, sprites=2),
    ),
}


def battery_cells(methods: Sequence[Method], quick: bool) -> list[Cell]:
    """The agents and the skyline on each task. The quick battery's runs are among the full one's."""
    tasks = [task for axis in AXES.values() for task in axis[: 1 if quick else None]]
    methods = [*methods] if Method(SKYLINE) in methods else [Method(SKYLINE), *methods]
    sweep = Sweep(tasks, methods, seeds=QUICK_SEEDS if quick else SEEDS, stop_when_solved=True)
    return list(map(_told_the_states, sweep.cells()))


def _told_the_states(cell: Cell) -> Cell:
    """Those of our baselines that must be told the number of states get the true one."""
    method = cell.run.method
    entry = AGENTS.get(str(method.agent))
    if not entry or "n_states" in method.args:
        return cell
    if "n_states" not in inspect.signature(load(entry.target, "agent")).parameters:
        return cell
    with make_env(cell.run.task) as env:
        n_states = env.get_wrapper_attr("mdp").n_states
    return replace(cell, candidates=[{"n_states": n_states}])
