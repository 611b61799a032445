"""Statistics over seeds. An unsolved run counts as later than any solved one, and is never dropped."""

import json
import re
from collections.abc import Iterable
from dataclasses import fields
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from bmdp_agents.benchmark.agents import AGENTS
from bmdp_agents.benchmark.result import Result
from bmdp_agents.protocols import Array

if TYPE_CHECKING:
    import pandas as pd

RESAMPLES = 2_000
TAILS = (0.025, 0.975)  # a 95% interval


def runs_table(results: Iterable[Result]) -> "pd.DataFrame":
    """A row for each run, with `Result`'s single values as columns."""
    import pandas as pd

    columns = [field.name for field in fields(Result) if field.repr]
    columns.insert(columns.index("solved_at"), "solved")
    rows = [[getattr(result, name) for name in columns] for result in sorted(results, key=_place)]
    counts = dict.fromkeys(["horizon", "solved_at", "n_states", "stable_after"], "Int64")
    return pd.DataFrame(rows, columns=columns).astype(counts)


def summary_table(results: Iterable[Result]) -> "pd.DataFrame":
    """A row for each agent, task and horizon. A `median`, `low` or `high` of inf lies beyond the budget."""
    import pandas as pd

    return pd.DataFrame([summarise(row) for row in rows_of(results)]).astype({"horizon": "Int64"})


def rows_of(results: Iterable[Result]) -> list[list[Result]]:
    """Results grouped by task, horizon and agent, in the order of a report."""
    ordered = sorted(results, key=_place)
    return [list(row) for _, row in groupby(ordered, lambda r: (r.task, r.horizon, r.agent))]


def summarise(row: list[Result]) -> dict[str, Any]:
    first, sound = row[0], [result for result in row if not result.error]
    times = np.array([np.inf if result.solved_at is None else result.solved_at for result in row], float)
    medians = np.median(times[_resamples(len(row))], axis=1)
    values = np.array([result.value for result in sound], float)
    value, value_low, value_high = mean_with_interval(values) if sound else (np.nan,) * 3
    stable = [np.inf if result.stable_after is None else result.stable_after for result in sound]
    args = first.settings["method"]["args"]
    return {
        "task": first.task,
        "horizon": first.horizon,
        "agent": first.agent,
        "runs": len(row),
        "solved": sum(result.solved for result in row),
        "failed": len(row) - len(sound),
        "judged": any(result.threshold is not None for result in row),
        "budget": first.budget,
        "unit": first.unit,
        "median": float(np.median(times)),
        "low": float(np.quantile(medians, TAILS[0], method="lower")),
        "high": float(np.quantile(medians, TAILS[1], method="higher")),
        "value": value,
        "value_low": value_low,
        "value_high": value_high,
        "optimal_value": _median(result.optimal_value for result in sound),
        "stable_after": _median(stable) if np.isfinite(stable).any() else np.nan,
        "n_states": _median(result.n_states for result in sound),
        "cpu_seconds": _median(result.cpu_seconds for result in sound),
        "peak_memory_mb": _median(result.peak_memory_mb for result in sound),
        "arguments": " ".join(f"{key}={json.dumps(value)}" for key, value in args.items()),
    }


def mean_curve(row: list[Result]) -> tuple[Array, Array, Array, Array]:
    """Checkpoints, and the mean value at each with its interval. A run that stopped keeps its last value."""
    curves = [(result.curve[result.unit], np.array(result.curve["value"])) for result in row]
    points = np.unique(np.concatenate([spent for spent, _ in curves]))
    held = [values[np.maximum(np.searchsorted(spent, points, "right") - 1, 0)] for spent, values in curves]
    return points, *mean_with_interval(np.array(held))


def mean_with_interval(samples: Array) -> tuple[Any, Any, Any]:
    """The mean over the first axis, and its percentile bootstrap interval."""
    n = len(samples)
    weights = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), RESAMPLES) / n
    low, high = np.quantile(weights @ samples, TAILS, axis=0)
    return samples.mean(axis=0), low, high


def _resamples(n: int) -> Array:
    return np.random.default_rng(0).integers(n, size=(RESAMPLES, n))


def _median(values: Iterable[float | None]) -> float:
    known = [value for value in values if value is not None]
    return float(np.median(known)) if known else np.nan


def agent_order(result: Result) -> tuple[Any, ...]:
    """Our agents as `AGENTS` lists them, then others by label."""
    name = result.settings["method"]["agent"]
    known = list(AGENTS)
    return known.index(name) if name in known else len(known), _naturally(result.agent), result.agent


def _place(result: Result) -> tuple[Any, ...]:
    return _naturally(result.task), result.task, result.horizon or 0, agent_order(result), result.seed


def _naturally(label: str) -> str:
    return re.sub(r"(?<![\d.])\d+", lambda digits: digits[0].zfill(12), label.casefold())
