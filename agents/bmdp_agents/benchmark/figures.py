"""The report's two figures: learning curves, and episodes to solve against the horizon."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator, StrMethodFormatter

from bmdp_agents.benchmark.result import Result
from bmdp_agents.benchmark.summary import agent_order, mean_curve, rows_of, summarise

PANEL_INCHES = (3.7, 2.9)
COLOURS = [*colormaps["tab10"](range(10)), "black", "gold", "indigo", "teal", "salmon", "lime"]
MARKERS = "osDvP*X"
DASHES = ("-", "--", ":", "-.")
DODGE = 0.02  # agents are set this share of the horizon apart, or equal results would hide each other

Styles = dict[str, dict[str, Any]]


def learning_curves(results: list[Result]) -> Figure:
    """A panel for each task and horizon: the greedy policy's mean value, with a 95% bootstrap interval."""
    styles, rows = _styles(results), rows_of(result for result in results if not result.error)
    groups = [list(group) for _, group in groupby(rows, lambda row: (row[0].task, row[0].horizon))]
    horizons = {group[0][0].horizon for group in groups}
    full_grid = len(horizons) > 1 and len(groups) == len(horizons) * len({row[0].task for row in rows})
    figure, panels = _grid(len(groups), len(horizons) if full_grid else 3)
    for axes, group in zip(panels, groups, strict=False):
        for row in group:
            points, mean, low, high = mean_curve(row)
            style = styles[row[0].agent]
            axes.plot(points, mean, **style, markevery=[-1])
            axes.fill_between(points, low, high, color=style["color"], alpha=0.08, linewidth=0)
        thresholds = [r.threshold for row in group for r in row if r.threshold is not None]
        if thresholds:
            axes.axhline(sum(thresholds) / len(thresholds), color="grey", linestyle=":", linewidth=1)
        first = group[0][0]
        axes.set_title(first.task + (f", H = {first.horizon}" if first.horizon else ""), parse_math=False)
        axes.set(xscale="log", xlabel=_units(group), ylabel="value of the greedy policy")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.tick_params(axis="x", which="minor", labelbottom=False)
    _legend(figure, styles, Line2D([], [], color="grey", linestyle=":", linewidth=1), "threshold for solved")
    return figure


def scaling(results: list[Result]) -> Figure:
    """A panel for each task: the median to solve, with a 95% bootstrap interval, on log axes."""
    styles, rows = _styles(results), rows_of(result for result in results if result.horizon)
    groups = [list(group) for _, group in groupby(rows, lambda row: row[0].task)]
    figure, panels = _grid(len(groups), 2 if len(groups) == 4 else 3, height=1.25)
    for axes, group in zip(panels, groups, strict=False):
        for place, (agent, style) in enumerate(styles.items()):
            cells = [summarise(row) for row in group if row[0].agent == agent]
            _draw_medians(axes, cells, style, shift=1 + DODGE * (place - (len(styles) - 1) / 2))
        horizons = sorted({row[0].horizon or 0 for row in group})
        axes.set_title(group[0][0].task, parse_math=False)
        axes.set(xscale="log", yscale="log", xlabel="horizon", ylabel=f"{_units(group)} to solve (median)")
        axes.set_xlim(horizons[0] / 1.2, horizons[-1] * 1.2)
        axes.set_xticks(horizons, map(str, horizons))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.tick_params(axis="y", which="minor", labelleft=False)
    _share_range(figure.axes)
    unsolved = Line2D([], [], color="grey", marker="^", markerfacecolor="none", linestyle="")
    _legend(figure, styles, unsolved, "unsolved at this budget")
    return figure


def _share_range(panels: list[Axes]) -> None:
    """One logarithmic range for all panels, wide enough to hold two labelled powers of ten."""
    low, high = min(axes.get_ylim()[0] for axes in panels), max(axes.get_ylim()[1] for axes in panels)
    top = max(1, math.floor(math.log10(high)))
    for axes in panels:
        axes.set_ylim(min(low, 10 ** (top - 1)), max(high, 10**top))


def _draw_medians(axes: Axes, cells: list[dict[str, Any]], style: dict[str, Any], shift: float) -> None:
    medians = [cell["median"] if cell["median"] < math.inf else math.nan for cell in cells]
    axes.plot([cell["horizon"] * shift for cell in cells], medians, **style)
    for cell in cells:
        x, budget = cell["horizon"] * shift, cell["budget"]
        axes.vlines(x, min(cell["low"], budget), min(cell["high"], budget), style["color"], linewidth=0.8)
        if cell["median"] == math.inf:
            axes.plot(x, budget, "^", color=style["color"], markerfacecolor="none", markersize=6)


def _styles(results: list[Result]) -> Styles:
    agents = dict.fromkeys(result.agent for result in sorted(results, key=agent_order))
    return {
        agent: {
            "color": COLOURS[k % len(COLOURS)],
            "linestyle": DASHES[k // len(COLOURS) % len(DASHES)],
            "marker": MARKERS[k % len(MARKERS)],
            "markersize": 4.5,
            "linewidth": 1.4,
            "zorder": 3 - k / len(agents),
        }
        for k, agent in enumerate(agents)
    }


def _grid(count: int, columns: int, height: float = 1.0) -> tuple[Figure, Iterator[Axes]]:
    columns = min(columns, count)
    lines = math.ceil(count / columns)
    size = (PANEL_INCHES[0] * columns + 2, PANEL_INCHES[1] * height * lines + 0.4)
    figure = Figure(figsize=size, layout="constrained")
    panels = [figure.add_subplot(lines, columns, k + 1) for k in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure, iter(panels)


def _legend(figure: Figure, styles: Styles, extra: Line2D, meaning: str) -> None:
    handles = [*(Line2D([], [], **style) for style in styles.values()), extra]
    legend = figure.legend(handles, ["agent"] * len(handles), loc="outside right center", frameon=False)
    for text, label in zip(legend.get_texts(), [*styles, meaning], strict=True):
        text.set(text=label, parse_math=False, fontsize="small")


def _units(rows: list[list[Result]]) -> str:
    return " or ".join(sorted({row[0].unit for row in rows}))
