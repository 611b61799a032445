"""Comparing agents across tasks.

The methods are those of Agarwal et al. 2021, "Deep RL at the Edge of the Statistical Precipice".
Scores come as one array for each task, with a score for each run. Runs are resampled within their tasks.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from bmdp_agents.benchmark.report.intervals import Estimate, estimate
from bmdp_agents.benchmark.report.skyline import paired, ratio
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.rows import agents_of, rows_of
from bmdp_agents.protocols import Array

if TYPE_CHECKING:
    import pandas as pd

Scores = dict[str, dict[Any, Array]]  # agent -> task -> a score for each run


def interquartile_mean(tasks: Sequence[Array]) -> Estimate:
    """The mean of the middle half of all runs, in which each task weighs the same.

    With equally many runs of each task, it trims whole runs, as rliable does.
    """
    weights = np.concatenate([np.full(len(runs), 1 / len(runs) / len(tasks)) for runs in tasks])
    count = len(tasks) * min(map(len, tasks))
    cut = count // 4 / count

    def middle(*drawn: Array) -> Array:
        scores = np.concatenate(drawn, axis=-1)
        below = weights[scores.argsort(axis=-1)].cumsum(axis=-1).clip(cut, 1 - cut)
        return np.average(np.sort(scores, axis=-1), axis=-1, weights=np.diff(below, axis=-1, prepend=cut))

    return estimate(middle, tasks)


def performance_profile(tasks: Sequence[Array], thresholds: Array) -> Estimate:
    """For each threshold, the share of runs that score above it, averaged over tasks."""

    def shares(*drawn: Array) -> Array:
        return np.array(
            [np.mean([(runs > each).mean(axis=-1) for runs in drawn], axis=0) for each in thresholds]
        )

    return estimate(shares, tasks)


def probability_of_improvement(ours: Sequence[Array], theirs: Sequence[Array]) -> Estimate:
    """The chance that a run of ours beats one of theirs on a random task. A tie counts half."""
    from scipy.stats import rankdata

    def on_task(x: Array, y: Array) -> Array:
        n, ranks = x.shape[-1], rankdata(np.concatenate([x, y], axis=-1), axis=-1)
        return (ranks[..., :n].sum(axis=-1) - n * (n + 1) / 2) / (n * y.shape[-1])  # Mann and Whitney's U

    def chance(*drawn: Array) -> Array:
        return np.mean(list(map(on_task, drawn[: len(ours)], drawn[len(ours) :])), axis=0)

    return estimate(chance, [*ours, *theirs])


def scores_of(results: list[Result], skyline: str | None = None) -> dict[str, Scores]:
    """Each kind of score that the results allow. A run that failed scores 0 in both.

    "efficiency" is the skyline's episodes to solve over the run's, and 0 if that is unsolved. "final value"
    is the share of the way from the uniform policy's value to the optimal one.
    """
    efficiency: Scores = {agent: {} for agent in agents_of(results)}
    value: Scores = {agent: {} for agent in efficiency}
    for pairs in paired(results, skyline):
        first = pairs[0][0]
        efficiency[first.agent][first.task, first.horizon] = np.array([1 / (ratio(*p) or 1) for p in pairs])
    exact = {(result.task, result.horizon) for result in results if result.optimal_value is not None}
    for row in rows_of(results):
        if (row[0].task, row[0].horizon) in exact:
            value[row[0].agent][row[0].task, row[0].horizon] = np.array(list(map(share_of_gap, row)))
    kinds = {"efficiency": efficiency, "final value": value}
    return {kind: kept for kind, scores in kinds.items() if (kept := {a: s for a, s in scores.items() if s})}


def share_of_gap(result: Result) -> float:
    if result.error or result.value is None or result.optimal_value is None or result.uniform_value is None:
        return 0.0
    gap = result.optimal_value - result.uniform_value
    return (result.value - result.uniform_value) / gap if gap > 0 else 1.0


def on_shared_tasks(scores: Scores) -> dict[str, list[Array]]:
    """Each agent's scores on the tasks that all of them have, since no others compare. Empty if none is."""
    shared = [task for task in next(iter(scores.values())) if all(task in each for each in scores.values())]
    return {agent: [each[task] for task in shared] for agent, each in scores.items() if shared}


def aggregate_table(results: Iterable[Result], skyline: str | None = None) -> "pd.DataFrame":
    """A row for each kind of score and agent: the interquartile mean on the tasks that all agents share.

    Args:
        results: of a sweep. Each horizon of a task counts as a task.
        skyline: the label of the agent that efficiency is relative to; by default that of `latent`.
    """
    import pandas as pd

    rows = [
        (kind, agent, len(tasks), sum(map(len, tasks)), *map(float, interquartile_mean(tasks)))
        for kind, scores in scores_of(list(results), skyline).items()
        for agent, tasks in on_shared_tasks(scores).items()
    ]
    return pd.DataFrame(rows, columns=["score", "agent", "tasks", "runs", "iqm", "low", "high"])


def improvement_table(results: Iterable[Result], skyline: str | None = None) -> "pd.DataFrame":
    """A row for each kind of score and pair of agents: the chance that `agent` beats `other`.

    Each pair is compared on the tasks that both have.

    Args:
        results, skyline: as in `aggregate_table`.
    """
    import pandas as pd

    rows = []
    for kind, scores in scores_of(list(results), skyline).items():
        for pair in combinations(scores, 2):
            if shared := on_shared_tasks({agent: scores[agent] for agent in pair}):
                found = probability_of_improvement(*shared.values())
                rows.append((kind, *pair, len(shared[pair[0]]), *map(float, found)))
    return pd.DataFrame(rows, columns=["score", "agent", "other", "tasks", "probability", "low", "high"])
