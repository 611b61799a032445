"""Statistics over seeds. An unsolved run counts as later than any solved one, and is never dropped."""

import json
from collections.abc import Iterable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from bmdp_agents.benchmark.report.intervals import mean_with_interval, median_with_interval
from bmdp_agents.benchmark.report.skyline import paired, ratio
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.rows import in_order, rows_of
from bmdp_agents.protocols import Array

if TYPE_CHECKING:
    import pandas as pd


def runs_table(results: Iterable[Result]) -> "pd.DataFrame":
    """A row for each run.

    The columns are `Result`'s single values, the last value of each metric, and `skyline_ratio`: the episodes
    to solve over those of the `latent` agent with the same seed, where that is among `results`.

    Args:
        results: of a sweep, from `read_results`.
    """
    import pandas as pd

    results, columns = in_order(results), [field.name for field in fields(Result) if field.repr]
    columns.insert(columns.index("solved_at"), "solved")
    columns.append("collapsed")
    metrics = list(dict.fromkeys(name for result in results for name in result.metrics))
    rows = [
        [*(getattr(r, name) for name in columns), *((r.metrics.get(name) or [None])[-1] for name in metrics)]
        for r in results
    ]
    types = dict.fromkeys(["horizon", "solved_at", "n_states", "stable_after"], "Int64")
    types |= dict.fromkeys(["ari", *metrics], "float64") | dict.fromkeys(["clean", "collapsed"], "boolean")
    table = pd.DataFrame(rows, columns=columns + metrics).astype(types)
    ratios = {_place(run): ratio(run, other) for row in paired(results, None) for run, other in row}
    return table.assign(skyline_ratio=[ratios.get(_place(result), np.nan) for result in results])


def _place(result: Result) -> tuple[Any, ...]:
    return result.task, result.horizon, result.agent, result.seed


def summary_table(results: Iterable[Result]) -> "pd.DataFrame":
    """A row for each agent, task and horizon. A `median`, `low` or `high` of inf lies beyond the budget.

    Args:
        results: of a sweep, from `read_results`.
    """
    import pandas as pd

    table = pd.DataFrame([summarise(row) for row in rows_of(results)])
    return table.astype({"horizon": "Int64", "clean": "Int64"})


def counts(row: list[Result]) -> dict[str, Any]:
    """The part of a row's summary that needs no bootstrap."""
    first, sound = row[0], [result for result in row if not result.error]
    stable = [np.inf if result.stable_after is None else result.stable_after for result in sound]
    verdicts = [result.clean for result in sound if result.clean is not None]
    arguments = (sound or row)[0].hyperparameters | first.settings["method"]["args"]
    medians = ("optimal_value", "n_states", "cpu_seconds", "peak_memory_mb", "ari")
    return {
        "task": first.task,
        "horizon": first.horizon,
        "agent": first.agent,
        "runs": len(row),
        "solved": sum(result.solved for result in row),
        "collapsed": sum(bool(result.collapsed) for result in row),
        "failed": len(row) - len(sound),
        "judged": any(result.threshold is not None for result in row),
        "budget": min((r.budget for r in row if not r.solved), default=max(r.budget for r in row)),
        "times_skyline": first.settings.get("times_skyline"),
        "unit": first.unit,
        "median": float(np.median(_times(row))),
        "value": _values(row).mean() if sound else np.nan,
        "stable_after": _median(stable) if np.isfinite(stable).any() else np.nan,
        **{name: _median(getattr(result, name) for result in sound) for name in medians},
        "arguments": " ".join(f"{k}={json.dumps(v)}" for k, v in arguments.items()),
        "tuned_on": str(first.settings["method"].get("tuned_on", "")),
        "policy": str(first.settings.get("policy", "greedy")),
        "device": ", ".join(sorted({result.device for result in row if result.device})),
        "scored_by": sound[0].scored_by if sound else None,
        "clean": sum(verdicts) if verdicts else None,
    }


def summarise(row: list[Result]) -> dict[str, Any]:
    _, low, high = median_with_interval(_times(row))
    _, value_low, value_high = mean_with_interval(_values(row)) if len(_values(row)) else (np.nan,) * 3
    return counts(row) | {"low": low, "high": high, "value_low": value_low, "value_high": value_high}


def curve_of(result: Result, name: str) -> tuple[Array, Array]:
    """The checkpoints at which the value, the regret or a metric is known, and what it was."""
    values = np.array(result.curve.get(name) or result.metrics.get(name, []), float)
    known = np.flatnonzero(~np.isnan(values))
    return np.array(result.curve[result.unit])[known], values[known]


def mean_curve(row: list[Result], name: str = "value") -> tuple[Array, Array, Array, Array]:
    """Checkpoints, and the mean of `name` at each with its interval. Each run must have it somewhere.

    A run that stopped keeps its last value. Its regret would have gone on growing, so that curve ends there.
    """
    curves = [curve_of(result, name) for result in row]
    points = np.unique(np.concatenate([spent for spent, _ in curves]))
    if name == "regret":
        points = points[points <= min(spent[-1] for spent, _ in curves)]
    held = [values[np.maximum(np.searchsorted(spent, points, "right") - 1, 0)] for spent, values in curves]
    return points, *mean_with_interval(np.array(held))


def _times(row: list[Result]) -> Array:
    return np.array([np.inf if result.solved_at is None else result.solved_at for result in row], float)


def _values(row: list[Result]) -> Array:
    return np.array([result.value for result in row if not result.error], float)


def _median(values: Iterable[float | None]) -> float:
    known = [value for value in values if value is not None]
    return float(np.median(known)) if known else np.nan
