"""Episodes to solve against the horizon, or against any argument of the environment or the agent."""

import json
import math
import re
from collections import defaultdict
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from bmdp_agents.benchmark.report.drawing import (
    at_horizon,
    grid,
    legend,
    round_log_ticks,
    styles_of,
    title,
    units,
)
from bmdp_agents.benchmark.report.summary import summarise
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.rows import agents_of, rows_of
from bmdp_agents.names import unknown

DODGE = 0.035  # agents are set this share of x apart, or equal results would hide each other
WIDEST_DODGE = 0.2  # from the first agent to the last, which keeps all inside the axes
LOG_RANGE = 20  # positive values that span this factor or more get a logarithmic axis
_ABSENT = object()

Row = list[Result]


def scaling(results: list[Result], x: str = "horizon") -> Figure:
    """A panel for each task: the median to solve against `x`, with a 95% bootstrap interval.

    Tasks that differ in `x` alone share a panel, and such agents a line. An agent without the argument is a
    level line. Where no threshold says what is solved, the panel has the final value instead.

    Raises:
        ValueError: if no run has such an argument.
    """
    panels: dict[str, list[Row]] = defaultdict(list)
    for row in rows_of(results):
        panels[_panel(row[0], x)].append(row)
    groups = [rows for rows in panels.values() if any(_x_of(row[0], x) is not _ABSENT for row in rows)]
    if not groups:
        raise unknown("argument", x, sorted({"horizon", *(name for r in results for name in _arguments(r))}))
    styles = styles_of(list(dict.fromkeys(_without(agent, x) for agent in agents_of(results))))
    figure, all_axes = grid(len(groups), height=1.25)
    for axes, rows in zip(all_axes, groups, strict=False):
        first, labels = rows[0][0], {_without(row[0].task, x) for row in rows}
        task = labels.pop() if len(labels) == 1 else str(first.settings["task"].get("env"))
        title(axes, task if x == "horizon" else at_horizon(task, first.horizon))
        _draw(axes, rows, x, styles)
    _share_range([axes for axes in figure.axes if axes.get_yscale() == "log"])
    unsolved = Line2D([], [], color="grey", marker="^", markerfacecolor="none", linestyle="")
    legend(figure, styles, {"unsolved at this budget": unsolved})
    return figure


def _arguments(result: Result) -> dict[str, Any]:
    horizon = {"horizon": result.horizon} if result.horizon else {}
    return result.settings["method"]["args"] | result.settings["task"]["args"] | horizon


def _x_of(result: Result, x: str) -> Any:
    return _arguments(result).get(x, _ABSENT)


def _panel(result: Result, x: str) -> str:
    task = result.settings["task"]
    if x == "horizon":
        return result.task
    others = {key: value for key, value in task["args"].items() if key != x}
    return json.dumps({**task, "args": others, "label": x in task["args"] or result.task}, sort_keys=True)


def _without(label: str, x: str) -> str:
    """The label without the words that `vary` added for `x`."""
    return re.sub(rf" {re.escape(x)}=.*?(?= \w+=|$)", "", label)


def _draw(axes: Axes, rows: list[Row], x: str, styles: dict[str, dict[str, Any]]) -> None:
    places = _x_axis(axes, [each for row in rows if (each := _x_of(row[0], x)) is not _ABSENT], x)
    judged = any(result.threshold is not None for row in rows for result in row)
    logarithmic, span = axes.get_xscale() == "log", max(places.values()) - min(places.values())
    for order, (agent, style) in enumerate(styles.items()):
        cells, shift = [], min(DODGE, WIDEST_DODGE / len(styles)) * (order - (len(styles) - 1) / 2)
        for row in (row for row in rows if _without(row[0].agent, x) == agent):
            cell = summarise(row)
            if not judged:
                cell.update(
                    median=cell["value"], low=cell["value_low"], high=cell["value_high"], budget=math.inf
                )
            if (place := places.get(repr(_x_of(row[0], x)))) is not None:
                cells.append({**cell, "x": place * (1 + shift) if logarithmic else place + shift * span / 2})
            elif cell["median"] < math.inf:
                axes.axhline(cell["median"], **{**style, "marker": ""})
        _draw_medians(axes, sorted(cells, key=lambda cell: cell["x"]), style)
    axes.set_ylabel(f"{units(rows)} to solve (median)" if judged else "final value (mean)")
    if judged:
        axes.set_yscale("log")


def _x_axis(axes: Axes, values: list[Any], x: str) -> dict[str, float]:
    """Where each value lies, by its repr. Values that are not all numbers are evenly spaced."""
    names = {repr(value): value for value in values}
    numeric = all(type(value) in (int, float) and math.isfinite(value) for value in values)
    places = names if numeric else {name: float(k) for k, name in enumerate(names)}
    low, high = min(places.values()), max(places.values())
    if numeric and low > 0 and (x == "horizon" or high >= LOG_RANGE * low):
        axes.set(xscale="log", xlim=(low / 1.2, high * 1.2))
    axes.set_xticks(list(places.values()), list(map(str, names.values())), parse_math=False)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(x, parse_math=False)
    return places


def _draw_medians(axes: Axes, cells: list[dict[str, Any]], style: dict[str, Any]) -> None:
    medians = [cell["median"] if cell["median"] < math.inf else math.nan for cell in cells]
    axes.plot([cell["x"] for cell in cells], medians, **style)
    for cell in cells:
        x, budget = cell["x"], cell["budget"]
        axes.vlines(x, min(cell["low"], budget), min(cell["high"], budget), style["color"], linewidth=0.8)
        if cell["median"] == math.inf:
            axes.plot(x, budget, "^", color=style["color"], markerfacecolor="none", markersize=6)


def _share_range(panels: list[Axes]) -> None:
    """One logarithmic range for all panels, wide enough to hold two labelled powers of ten."""
    limits = [limit for axes in panels for limit in axes.get_ylim()]
    for axes in panels:
        top = max(1, math.floor(math.log10(max(limits))))
        axes.set_ylim(min(*limits, 10 ** (top - 1)), max(*limits, 10**top))
        round_log_ticks(axes.yaxis)
