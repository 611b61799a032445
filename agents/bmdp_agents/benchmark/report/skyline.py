"""Each run beside the skyline's run on the same task instance."""

import math
from collections.abc import Iterable, Sequence
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np

from bmdp_agents.benchmark.catalogue.agents import SKYLINE
from bmdp_agents.benchmark.report.intervals import median_with_interval
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.rows import agents_of, in_order, rows_of
from bmdp_agents.names import unknown

if TYPE_CHECKING:
    import pandas as pd

FACTORS = (1.5, 2.0, 3.0)

Pair = tuple[Result, Result]  # a run, and the skyline's


def skyline_table(
    results: Iterable[Result], skyline: str | None = None, within: Sequence[float] = FACTORS
) -> "pd.DataFrame":
    """A row for each agent, task and horizon: its episodes to solve over the skyline's, paired by seed.

    An unsolved run has the ratio inf, and stays in. Where only the skyline is unsolved, all that it took
    stands for its figure, so that ratio is an upper bound. A seed that neither solved favours neither, and
    gives no ratio. A `ratio`, `low` or `high` of inf is more than its `_bound`, in which an unsolved run
    counts as what it took.

    Args:
        results: of a sweep.
        skyline: the label of the agent to compare with; by default that of `latent`.
        within: for each factor, a column counts the runs whose ratio is at most that.

    Raises:
        ValueError: if no agent has that label.
    """
    import pandas as pd

    return pd.DataFrame(skyline_rows(list(results), skyline, within))


def skyline_rows(results: list[Result], skyline: str | None, within: Sequence[float]) -> list[dict[str, Any]]:
    rows = []
    for pairs in paired(results, skyline):
        if (first := pairs[0][0]) is pairs[0][1]:
            continue
        decided = [(run, other) for run, other in pairs if run.solved or other.solved] or pairs
        ratios, bounds = (np.array([each(*pair) for pair in decided]) for each in (ratio, ratio_so_far))
        costs = [(run.cpu_seconds, other.cpu_seconds) for run, other in pairs]
        rows.append(
            {
                "task": first.task,
                "horizon": first.horizon,
                "agent": first.agent,
                "pairs": len(pairs),
                "skyline_solved": sum(other.solved for _, other in pairs),
                **dict(zip(("ratio", "low", "high"), median_with_interval(ratios), strict=True)),
                **dict(
                    zip(("ratio_bound", "low_bound", "high_bound"), median_with_interval(bounds), strict=True)
                ),
                **{f"within_{factor:g}": int(np.sum(ratios <= factor)) for factor in within},
                "cpu_ratio": median([own / other for own, other in costs if own and other] or [math.nan]),
            }
        )
    return rows


def paired(results: list[Result], skyline: str | None) -> list[list[Pair]]:
    """For each row, those of its runs that the skyline has too, on tasks that can be solved."""
    results, labels = in_order(results), agents_of(results)
    if skyline is None:
        ours = {result.agent for result in results if result.settings["method"].get("agent") == SKYLINE}
        skyline = next((label for label in labels if label in ours), None)
    elif skyline not in labels:
        raise unknown("agent", skyline, labels)
    theirs = {
        _instance(r): r for r in results if r.agent == skyline and r.threshold is not None and not r.error
    }
    rows = [[(r, theirs[_instance(r)]) for r in row if _instance(r) in theirs] for row in rows_of(results)]
    return [row for row in rows if row]


def ratio(run: Result, skyline: Result) -> float:
    """In the unit of both budgets, or in episodes where those differ."""
    return ratio_so_far(run, skyline) if run.solved else math.inf


def ratio_so_far(run: Result, skyline: Result) -> float:
    """For an unsolved run, what its ratio is known to exceed."""
    unit = run.unit if run.unit == skyline.unit else "episodes"
    return spent(run, unit) / max(spent(skyline, unit), 1)


def spent(result: Result, unit: str) -> int:
    """The episodes or steps to solve, or all that an unsolved run took."""
    checkpoint = result.curve[result.unit].index(result.solved_at) if result.solved else -1
    return (result.curve[unit] or [0])[checkpoint]


def _instance(result: Result) -> tuple[Any, ...]:
    return result.task, result.horizon, result.seed
