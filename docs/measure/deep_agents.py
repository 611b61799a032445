"""The tables of deep-agents.md. The first reads the sweep `wrapped`, run into `runs/wrapped`."""

import time
from typing import Any
from unittest.mock import patch

import numpy as np

from bmdp_agents.benchmark import load_sweep, read_results
from bmdp_agents.benchmark.catalogue.agents import agent_factory
from bmdp_agents.benchmark.catalogue.tasks import make_env
from bmdp_agents.benchmark.results.rows import rows_of
from bmdp_agents.running.labelling import Labeller
from docs.measure import median_to_solve, print_head, print_row, print_tables

STEPS, SEEDS = 20_000, range(3)


def steps() -> None:
    print_head("task", "agent", "seeds solved", "median steps")
    for runs in rows_of(read_results("runs/wrapped")):
        print_row(runs[0].task, f"`{runs[0].agent}`", sum(run.solved for run in runs), median_to_solve(runs))


def cost() -> None:
    print_head("task", "decoding time, % of PPO's", "relabellings", "stale labels, %")
    for cell in load_sweep("wrapped").override(agents=["ppo-decoded"]).cells():
        if cell.run.task.horizon:
            medians = np.median([_costs(cell.run, seed) for seed in SEEDS], axis=0)
            print_row(cell.run.task.label, *(f"{median:.2g}" for median in medians))


def _costs(run: Any, seed: int) -> tuple[float, int, float]:
    seconds, advance = [0.0], Labeller.advance_vector

    def timed(*arguments: Any) -> Any:
        start = time.process_time()
        found = advance(*arguments)
        seconds[0] += time.process_time() - start
        return found

    agent, start = (
        agent_factory(run.method, run.budget)(make_env(run.task, seed), seed=seed),
        time.process_time(),
    )
    with patch.object(Labeller, "advance_vector", timed):
        wrapper = agent.learn(STEPS).wrapper
    share = seconds[0] / (time.process_time() - start - seconds[0])
    return 100 * share, wrapper.n_relabellings, 100 * wrapper.stale_share


if __name__ == "__main__":
    print_tables(steps, cost)
