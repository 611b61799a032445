"""The tables of paper.md."""

from itertools import product

import numpy as np

from bmdp_agents.benchmark import Method, Result, Task, run_one
from docs.measure import SEEDS, print_head, print_row, print_tables

LOCK = "BMDP-LockGaussian-v0"
URL_BUDGETS = {5: 4600, 10: 11_500}
PCID_BUDGET = 6000
PCID_FORMS = {"defaults": {}, "`penalty=0, whiten=False`": {"penalty": 0, "whiten": False}}


def runs_of(task: Task, method: Method, budget: int) -> list[Result]:
    return [run_one(task, method, seed=seed, episodes=budget, stop_when_solved=True) for seed in SEEDS]


def url() -> None:
    print_head("decoder", "H", "solved", "median episodes", "most episodes", "median `stable_after`")
    for (horizon, budget), decoder in product(URL_BUDGETS.items(), ("kmeans", "dbscan", "gmm")):
        runs = runs_of(Task(LOCK, horizon=horizon), Method(f"url-{decoder}"), budget)
        needed = [run.solved_at or np.inf for run in runs]
        stable = [run.stable_after or np.inf for run in runs]
        solved = f"{sum(run.solved for run in runs)} of {len(runs)}"
        counts = (f"{count:,.0f}" for count in (np.median(needed), max(needed), np.median(stable)))
        print_row(f'`"{decoder}"`', horizon, solved, *counts)


def pcid() -> None:
    columns = list(product(("linear", "neural"), (0.2, 0.5)))
    print_head("", *(f"{regressor}, switch {switch}" for regressor, switch in columns))
    for name, options in PCID_FORMS.items():
        solved = []
        for regressor, switch in columns:
            method = Method("pcid", {"regressor": regressor, **options})
            runs = runs_of(Task(LOCK, {"switch": switch}, horizon=5), method, PCID_BUDGET)
            solved.append(sum(run.solved for run in runs))
        print_row(name, *solved)


if __name__ == "__main__":
    print_tables(url, pcid)
