"""The report's tables, as cells of text."""

import math
from collections.abc import Callable, Iterable, Sequence
from statistics import mode
from typing import Any, NamedTuple

from bmdp_agents.benchmark.report.markup import Label, markdown
from bmdp_agents.benchmark.report.summary import counts, summarise
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.rows import agents_of, rows_of

Row = dict[Any, Any]
Columns = dict[str, Callable[[Row], str]]


class Table(NamedTuple):
    """Prints as Markdown."""

    header: list[str]
    body: list[list[str]]

    def __str__(self) -> str:
        return markdown(*self)


_PLACE: Columns = {
    "task": lambda row: Label(row["task"]),
    "H": lambda row: str(row["horizon"] or ""),
    "agent": lambda row: Label(row["agent"]),
}


def overview(results: list[Result]) -> Table:
    """A task a row and an agent a column: the median to solve, and how many runs solved."""
    agents = agents_of(results)
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for row in map(counts, rows_of(results)):
        unit = " steps" if row["unit"] == "steps" else ""
        cell = f"{_spent(row, 'median')}{unit} ({solved_cell(row)})" if row["judged"] else _unjudged(row)
        lines.setdefault((Label(row["task"]), str(row["horizon"] or "")), {})[row["agent"]] = cell
    body = [[*task, *(cells.get(agent, "") for agent in agents)] for task, cells in lines.items()]
    return Table(["task", "H", *map(Label, agents)], body)


def details(results: list[Result]) -> Table:
    """A row for each agent, task and horizon."""
    columns = _PLACE | {
        "budget": _budget,
        "solved": lambda row: solved_cell(row) if row["judged"] or row["failed"] else "",
        "median to solve": lambda row: _spent(row, "median") if row["judged"] else "",
        "95% interval": lambda row: f"{_spent(row, 'low')} to {_spent(row, 'high')}" if row["judged"] else "",
        "final value (95% interval)": lambda row: _interval(
            row["value"], row["value_low"], row["value_high"]
        ),
        "optimum": lambda row: _number(row["optimal_value"], ".3g"),
        "scored by": lambda row: "returns" if row["scored_by"] == "returns" else "",
        "median ARI": lambda row: _number(row["ari"], "z.2f"),
        "said clean": lambda row: "" if row["clean"] is None else f"{row['clean']}/{row['runs']}",
        "decoder stable after": lambda row: _number(row["stable_after"], ",.0f").replace("inf", "not yet"),
        "CPU s": lambda row: _number(row["cpu_seconds"], ",.1f"),
        "policy scored": lambda row: "" if row["policy"] == "greedy" else Label(row["policy"]),
        "device": lambda row: Label(row["device"]),
        "arguments": lambda row: Label(row["arguments"]),
        "tuned on": lambda row: Label(row["tuned_on"]),
    }
    return _table(columns, map(summarise, rows_of(results)))


def against_skyline(rows: list[Row], within: Sequence[float]) -> Table:
    """The rows of `skyline.skyline_rows`."""

    def count(key: str) -> Callable[[Row], str]:
        return lambda row: f"{row[key]}/{row['pairs']}"

    columns = _PLACE | {
        "median ratio to the skyline": lambda row: _ratio(row, "ratio"),
        "95% interval": lambda row: f"{_ratio(row, 'low')} to {_ratio(row, 'high')}",
        **{f"within {factor:g}×": count(f"within_{factor:g}") for factor in within},
        "skyline solved": count("skyline_solved"),
        "CPU ratio": lambda row: _number(row["cpu_ratio"], ",.1f"),
    }
    return _table(columns, rows)


def across_tasks(rows: list[Row], key: str, heading: str) -> Table:
    """The rows of `aggregate_table` or of `improvement_table`, whose estimate is under `key`."""
    columns: Columns = {
        "score": lambda row: row["score"],
        "agent": _PLACE["agent"],
        "against": lambda row: Label(row.get("other", "")),
        "tasks": lambda row: str(row["tasks"]),
        f"{heading} (95% interval)": lambda row: _interval(row[key], row["low"], row["high"]),
    }
    return _table(columns, rows)


def odd_versions(results: list[Result]) -> Table:
    """The runs that had another version of a library than most runs had."""
    rows = []
    for library in sorted({library for result in results for library in result.versions}):
        usual = mode(result.versions[library] for result in results if library in result.versions)
        for row in rows_of(results):
            for version in sorted({result.versions.get(library, usual) for result in row} - {usual}):
                seeds = ", ".join(str(r.seed) for r in row if r.versions.get(library) == version)
                own = {
                    "seeds": seeds,
                    "library": library,
                    "their version": version,
                    "most runs' version": usual,
                }
                rows.append(vars(row[0]) | {"own": own})
    own_columns = {
        name: lambda row, name=name: Label(row["own"][name]) for each in rows for name in each["own"]
    }
    return _table(_PLACE | own_columns, rows)


def _table(columns: Columns, rows: Iterable[Row]) -> Table:
    """Columns with nothing in them are left out."""
    rows = list(rows)
    filled = {name: cells for name, show in columns.items() if any(cells := [show(row) for row in rows])}
    return Table(list(filled), [list(line) for line in zip(*filled.values(), strict=True)])


def _budget(row: Row) -> str:
    factor = row["times_skyline"]
    return f"{factor:g}× the skyline's {row['unit']}" if factor else f"{row['budget']:,} {row['unit']}"


def solved_cell(row: Row) -> str:
    notes = [f"{row[key]} {key}" for key in ("collapsed", "failed") if row[key]]
    return ", ".join([f"{row['solved']}/{row['runs']}", *notes])


def _unjudged(row: Row) -> str:
    return f"{row['failed']}/{row['runs']} failed" if row["failed"] else f"mean return {row['value']:.3g}"


def _spent(row: Row, key: str) -> str:
    return f"more than {row['budget']:,}" if math.isinf(row[key]) else f"{row[key]:,.0f}"


def _ratio(row: Row, key: str) -> str:
    return f"more than {row[key + '_bound']:,.2f}" if math.isinf(row[key]) else f"{row[key]:,.2f}"


def _interval(*estimate: float) -> str:
    value, low, high = (_number(each, "z,.2f") for each in estimate)
    return value and f"{value} ({low} to {high})"


def _number(value: float, form: str) -> str:
    return "" if math.isnan(value) else format(value, form)
