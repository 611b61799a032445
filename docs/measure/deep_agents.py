"""The tables of deep-agents.md."""

import time
from typing import Any
from unittest.mock import patch

import numpy as np

from bmdp_agents.benchmark import Method, Result, Task, run_one
from bmdp_agents.running.labelling import Labeller
from docs.measure import print_head, print_row, print_tables

SEEDS = range(5)
PPO = {"copies": 8, "n_steps": 32, "batch_size": 64, "learning_rate": 1e-3, "ent_coef": 0.05}
# The id, its arguments, and the steps between two checkpoints.
TASKS: dict[str, tuple[str, dict[str, Any], int]] = {
    "lock, H=30": ("BMDP-Lock-v0", {"horizon": 30}, 1024),
    "diabolical lock, H=10": ("BMDP-DiabolicalLock-v0", {"horizon": 10}, 1024),
    "distracted lock, H=10": ("BMDP-DistractedLock-v0", {"horizon": 10}, 256),
    "5×5 maze, 2 sprites": ("BMDP-Maze-v0", {"size": 5, "sprites": 2, "horizon": 20}, 512),
}
CHECKPOINTS = dict(zip(TASKS, (40, 40, 40, 24), strict=True))
RIVALS_CHECKPOINTS = (
    13  # on the distracted lock: enough to confirm a solution as late as the wrapper's latest
)
MAZE_BONUS = 0.1  # with 500 pairs of level and state, a bonus of 1 outweighs the goal for long


def run(task: str, agent: str, seed: int, checkpoints: int, **args: Any) -> Result:
    """One run. With the wrapper, its metrics have the CPU time spent decoding, and how labels changed."""
    env, env_args, gap = TASKS[task]
    if "maze" in task:
        args.setdefault("bonus", MAZE_BONUS)
    seconds, advance = [0.0], Labeller.advance_vector

    def timed(*arguments: Any) -> Any:
        start = time.process_time()
        found = advance(*arguments)
        seconds[0] += time.process_time() - start
        return found

    metrics = {
        "seconds": lambda *_: seconds[0],
        "relabellings": lambda agent, _: agent.wrapper.n_relabellings,
        "stale": lambda agent, _: agent.wrapper.stale_share,
    }
    with patch.object(Labeller, "advance_vector", timed):
        return run_one(
            Task(env, env_args, checkpoints=checkpoints),
            Method(agent, PPO | args),
            seed=seed,
            steps=checkpoints * gap,
            stop_when_solved=True,
            metrics=metrics if agent == "ppo-decoded" else None,
        )


def print_steps(task: str, name: str, agent: str, checkpoints: int, **args: Any) -> list[Result]:
    runs = [run(task, agent, seed, checkpoints, **args) for seed in SEEDS]
    median = np.median([each.solved_at or np.inf for each in runs])
    latest = (checkpoints - 2) * TASKS[task][2]  # two more checkpoints must confirm a solution
    steps = f"{median:,.0f}" if median < np.inf else f"over {latest:,}"
    print_row(task, name, sum(each.solved for each in runs), steps)
    return runs


def steps_and_cost() -> None:
    print_head("task", "PPO sees", "seeds solved", "median steps")
    decoded = {}
    for task, checkpoints in CHECKPOINTS.items():
        print_steps(task, "true states", "ppo-latent", checkpoints)
        decoded[task] = print_steps(task, "labels", "ppo-decoded", checkpoints)
        if task.startswith(("diabolical", "distracted")):
            print_steps(task, "both", "ppo-decoded", checkpoints, both=True)
        for rival in ("ppo", "ppo-rnd", "ppo-hash") if task.startswith("distracted") else ():
            print_steps(task, f"observations ({rival})", rival, RIVALS_CHECKPOINTS)
    print()
    print_head("task", "decoding time, % of PPO's", "relabellings", "stale labels, %")
    for task, runs in decoded.items():
        seconds, relabellings, stale = (
            np.array([each.metrics[name][-1] for each in runs])
            for name in ("seconds", "relabellings", "stale")
        )
        shares = seconds / (np.array([each.cpu_seconds for each in runs]) - seconds)
        medians = np.median([100 * shares, relabellings, 100 * stale], axis=1)
        print_row(task, *(f"{median:.2g}" for median in medians))


if __name__ == "__main__":
    print_tables(steps_and_cost)
