"""Programs that print the figures of the page of the same name: `python -m docs.measure.NAME [TABLE]`."""

import argparse
from collections.abc import Callable, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from bmdp_agents.benchmark import Method, Result, Task, run_one

SEEDS = range(10)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")


def runs_of(task: Task, method: Method, budget: int, seeds: range = SEEDS) -> list[Result]:
    return [run_one(task, method, seed=seed, episodes=budget, stop_when_solved=True) for seed in seeds]


def median_to_solve(runs: Sequence[Result]) -> str:
    """An unsolved run counts as infinite."""
    return f"{np.median([run.solved_at or np.inf for run in runs]):,g}".replace("inf", "unsolved")


def print_tables(*tables: Callable[[], None]) -> None:
    """Print the table that the command line names, or all."""
    by_name = {table.__name__: table for table in tables}
    parser = argparse.ArgumentParser()
    parser.add_argument("table", nargs="?", choices=by_name)
    chosen = parser.parse_args().table
    with threadpool_limits(1):
        for table in [by_name[chosen]] if chosen else tables:
            table()
            print()
