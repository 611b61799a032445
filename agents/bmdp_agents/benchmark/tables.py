"""A summary as Markdown and CSV. Labels are users' text, and stay text in both."""

import math
import re
from collections.abc import Callable
from csv import QUOTE_NONNUMERIC
from typing import TYPE_CHECKING, Any

from bmdp_agents.benchmark.result import Result
from bmdp_agents.benchmark.summary import agent_order, rows_of, summarise

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]


def overview(results: list[Result]) -> str:
    """A task a row and an agent a column: the median to solve, and how many runs solved."""
    agents = list(dict.fromkeys(result.agent for result in sorted(results, key=agent_order)))
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for row in map(summarise, rows_of(results)):
        unit = " steps" if row["unit"] == "steps" else ""
        cell = f"{_spent(row, 'median')}{unit} ({_solved(row)})" if row["judged"] else _unjudged(row)
        lines.setdefault((_text(row["task"]), str(row["horizon"] or "")), {})[row["agent"]] = cell
    body = [[*task, *(cells.get(agent, "") for agent in agents)] for task, cells in lines.items()]
    return markdown(["task", "H", *map(_text, agents)], body)


def details(results: list[Result]) -> str:
    """A row for each agent, task and horizon. Columns with nothing in them are left out."""
    columns: dict[str, Callable[[Row], str]] = {
        "task": lambda row: _text(row["task"]),
        "H": lambda row: str(row["horizon"] or ""),
        "agent": lambda row: _text(row["agent"]),
        "budget": lambda row: f"{row['budget']:,} {row['unit']}",
        "solved": lambda row: _solved(row) if row["judged"] or row["failed"] else "",
        "median to solve": lambda row: _spent(row, "median") if row["judged"] else "",
        "95% interval": lambda row: f"{_spent(row, 'low')} to {_spent(row, 'high')}" if row["judged"] else "",
        "final value (95% interval)": _value,
        "optimum": lambda row: _number(row["optimal_value"], ".3g"),
        "decoder stable after": lambda row: _number(row["stable_after"], ",.0f").replace("inf", "not yet"),
        "CPU s": lambda row: _number(row["cpu_seconds"], ",.1f"),
        "peak MB": lambda row: _number(row["peak_memory_mb"], ",.0f"),
        "arguments": lambda row: _text(row["arguments"]),
    }
    rows = [summarise(row) for row in rows_of(results)]
    filled = {name: cells for name, show in columns.items() if any(cells := [show(row) for row in rows])}
    return markdown(list(filled), [list(line) for line in zip(*filled.values(), strict=True)])


def markdown(header: list[str], body: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
    lines = [header, ["-" * width for width in widths], *body]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def csv(table: "pd.DataFrame") -> str:
    """With a quote mark before any text that a spreadsheet would run as a formula."""

    def defuse(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+@-]|[\t\r]", cell) else cell

    words = {name: table[name].map(defuse) for name in table if table[name].dtype.kind == "O"}
    return table.assign(**words).to_csv(index=False, lineterminator="\n", quoting=QUOTE_NONNUMERIC)


def _text(label: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(label.split()))


def _solved(row: Row) -> str:
    return f"{row['solved']}/{row['runs']}" + (f", {row['failed']} failed" if row["failed"] else "")


def _unjudged(row: Row) -> str:
    return f"{row['failed']}/{row['runs']} failed" if row["failed"] else f"value {row['value']:.3g}"


def _spent(row: Row, key: str) -> str:
    return f">{row['budget']:,}" if math.isinf(row[key]) else f"{row[key]:,.0f}"


def _value(row: Row) -> str:
    value, low, high = (_number(row[key], "z,.2f") for key in ("value", "value_low", "value_high"))
    return value and f"{value} ({low} to {high})"


def _number(value: float, form: str) -> str:
    return "" if math.isnan(value) else format(value, form)
