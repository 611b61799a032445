"""Agents' scores on bsuite, beside the published ones."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from bmdp_agents.benchmark.catalogue.agents import sees_true_states
from bmdp_agents.benchmark.catalogue.settings import Method
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.store import Store, sole_use
from bmdp_agents.benchmark.scorecard.bsuite.chart import write_card
from bmdp_agents.benchmark.scorecard.bsuite.rules import RULES
from bmdp_agents.benchmark.scorecard.bsuite.runs import QUICK_SETTINGS, SCORE, runs_of, setting_of
from bmdp_agents.benchmark.sweeping.completing import Execution
from bmdp_agents.benchmark.sweeping.entries import Cell
from bmdp_agents.benchmark.sweeping.runner import check
from bmdp_agents.names import unknown

if TYPE_CHECKING:
    import pandas as pd

RUNS = "bsuite"  # a subfolder, so that they stay out of the reports on other runs
SOURCE = "Hafner et al., arXiv 2301.04104, Table 13"
PUBLISHED = {  # in the order of RULES
    "PPO": (0.38, 0.61, 0.39, 0.91, 0.54, 0.90, 0.00, 0.00, 0.24, 0.17, 0.47, 0.87, 1.00),
    "Boot DQN": (0.98, 0.80, 0.83, 0.99, 0.68, 0.65, 1.00, 0.90, 0.22, 0.04, 0.00, 0.39, 0.26),
    "Dreamer": (0.96, 0.75, 0.78, 0.96, 0.53, 0.94, 0.00, 0.00, 0.40, 0.65, 0.59, 0.78, 0.74),
}


def bsuite_results(
    methods: Sequence[Method], out: str | Path, quick: bool, experiments: Sequence[str], execution: Execution
) -> list[Result]:
    """Do whichever runs the folder does not hold yet."""
    for name in experiments:
        if name not in RULES:
            raise unknown("experiment", name, RULES)
    if len({method.label for method in methods}) < len(methods):
        raise ValueError("two agents have the same label")
    chosen, runs = [name for name in RULES if name in experiments or not experiments], []
    for method in methods:
        if sees_true_states(method):
            raise ValueError(f"{method.label} needs true states, and bsuite gives none")
        runs += (own := runs_of(method, chosen, quick))
        check(Cell(own[0], 1, [{}], own[0].task, own[0].budget, 1))
    with sole_use(folder := Path(out, RUNS).expanduser()):
        return execution.complete(Store(folder), runs, "runs")


def bsuite_scorecard(results: list[Result], folder: Path, quick: bool) -> "pd.DataFrame":
    """Write the scorecard, and return a row for each agent, the published ones last."""
    import pandas as pd

    rows = [
        _row([r for r in results if r.agent == agent]) for agent in dict.fromkeys(r.agent for r in results)
    ]
    names = [name for name in RULES if name in rows[0]]
    for agent, figures in PUBLISHED.items():
        scores = {name: figure for name, figure in zip(RULES, figures, strict=True) if name in names}
        rows.append({"agent": agent, "reference": True, **scores, "overall": fmean(scores.values())})
    notes = [
        f"Means are of {len(names)} of bsuite's 23 experiments, without continuous control and MNIST.",
        *[f"Quick: {QUICK_SETTINGS} settings of each experiment, where published scores have all."] * quick,
        f"Published scores: {SOURCE}.",
    ]
    table = pd.DataFrame(rows).astype(dict.fromkeys(["runs", "failed", "steps"], "Int64"))
    write_card(table, names, notes, folder)
    return table


def _row(results: list[Result]) -> dict[str, Any]:
    """A failed run scores 0."""
    runs: dict[str, list[Any]] = {}
    for result in results:
        experiment, setting = setting_of(result.task)
        runs.setdefault(experiment, []).append((setting, 0.0 if result.error else result.metrics[SCORE][0]))
    scores = {experiment: RULES[experiment].combine(each) for experiment, each in runs.items()}
    return {
        "agent": results[0].agent,
        "reference": False,
        **scores,
        "overall": fmean(scores.values()),
        "runs": len(results),
        "failed": sum(bool(result.error) for result in results),
        "steps": sum(result.steps for result in results),
        "cpu_seconds": round(sum(result.cpu_seconds or 0 for result in results), 1),
    }
