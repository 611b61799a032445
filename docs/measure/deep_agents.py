"""The tables of deep-agents.md. The first reads its sweeps, each run into `runs/NAME`."""

import time
from typing import Any
from unittest.mock import patch

import numpy as np

from bmdp_agents.benchmark import load_sweep, read_results
from bmdp_agents.benchmark.catalogue.agents import agent_factory
from bmdp_agents.benchmark.catalogue.tasks import make_env
from bmdp_agents.benchmark.report.drawing import at_horizon
from bmdp_agents.benchmark.results.rows import rows_of
from bmdp_agents.running.labelling import Labeller
from docs.measure import median_to_solve, print_head, print_row, print_tables

SWEEPS = "wrapped", "wrapped-minigrid"
STEPS, SEEDS = (20_000, 60_000), range(3)


def steps() -> None:
    print_head("task", "agent", "seeds solved", "median steps")
    for runs in (row for name in SWEEPS for row in rows_of(read_results(f"runs/{name}"))):
        run, solved = runs[0], sum(run.solved for run in runs)
        median = median_to_solve(runs).replace("unsolved", f"more than {run.budget:,}")
        print_row(at_horizon(run.task, run.horizon), f"`{run.agent}`", solved, median)


def cost() -> None:
    """The CPU time of decoding, refits included, as a share of all the rest of training."""
    print_head("task", *(f"% over {n:,} steps" for n in STEPS), "relabellings", "stale labels, %")
    for cell in load_sweep("wrapped").override(agents=["ppo-decoded"]).cells():
        medians = np.median([_costs(cell.run, seed) for seed in SEEDS], axis=0)
        print_row(cell.run.task.label, *(f"{median:.2g}" for median in medians))


def _costs(run: Any, seed: int) -> list[float]:
    seconds, advance = [0.0], Labeller.advance_vector

    def timed(*arguments: Any) -> Any:
        start = time.process_time()
        found = advance(*arguments)
        seconds[0] += time.process_time() - start
        return found

    agent = agent_factory(run.method, run.budget)(make_env(run.task, seed), seed=seed)
    start, shares = time.process_time(), []
    with patch.object(Labeller, "advance_vector", timed):
        for total in STEPS:
            agent.learn(total - agent.model.num_timesteps)
            shares.append(100 * seconds[0] / (time.process_time() - start - seconds[0]))
    return [*shares, agent.wrapper.n_relabellings, 100 * agent.wrapper.stale_share]


if __name__ == "__main__":
    print_tables(steps, cost)
