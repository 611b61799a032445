"""The tables of paper.md."""

from itertools import product

import numpy as np

from bmdp_agents.benchmark import Method, Task
from bmdp_agents.benchmark.report.summary import counts
from docs.measure import print_head, print_row, print_tables, runs_of

LOCK = "BMDP-LockGaussian-v0"
URL_BUDGETS = {5: 4600, 10: 11_500}
PCID_BUDGET = 6000
PCID_FORMS = {"defaults": {}, "`penalty=0, whiten=False`": {"penalty": 0, "whiten": False}}


def url() -> None:
    print_head("decoder", "H", "solved", "median episodes", "most episodes", "median `stable_after`")
    for (horizon, budget), decoder in product(URL_BUDGETS.items(), ("kmeans", "dbscan", "gmm")):
        runs = runs_of(Task(LOCK, horizon=horizon), Method(f"url-{decoder}"), budget)
        row, most = counts(runs), max(run.solved_at or np.inf for run in runs)
        cells = (f"{count:,.0f}" for count in (row["median"], most, row["stable_after"]))
        print_row(f'`"{decoder}"`', horizon, f"{row['solved']} of {row['runs']}", *cells)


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
