"""What the report's figures share: panels, a style for each agent, and a legend that keeps labels as text."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from bmdp_agents.benchmark.results.result import Result

PANEL_INCHES = (2.1, 1.7)  # two side by side, shrunk to a paper's column of 3.3, keep type of 6 points
COLUMN_INCHES, LEGEND_LINE_INCHES, POINTS = 3.3, 0.17, 8
MOST_IN_A_COLUMN = 8  # panels; more are laid out for a page's width
COLOURS = [*colormaps["tab10"](range(10)), "black", "gold", "indigo", "teal", "salmon", "lime"]
MARKERS = "osDvP*X"
DASHES = ((0, (4, 2)), (0, (1, 1.5)), (0, (5, 2, 1, 2)), (0, (2, 3)))
MARKER_SPACING = 0.4  # of a panel's diagonal

Styles = dict[str, dict[str, Any]]


def styles_of(agents: list[str]) -> Styles:
    """Where lines coincide, each shows through the dashes of the next, and their markers take turns."""
    return {
        agent: {
            "color": COLOURS[k % len(COLOURS)],
            "linestyle": DASHES[(k - 1) % len(DASHES)] if k else "-",
            "marker": MARKERS[k % len(MARKERS)],
            "markersize": 3.5,
            "linewidth": 1.2,
            "zorder": 2 + k / len(agents),
        }
        for k, agent in enumerate(agents)
    }


def grid(count: int, height: float = 1.0) -> tuple[Figure, Iterator[Axes]]:
    columns = min(count, 2 if count <= MOST_IN_A_COLUMN else 4)
    lines = math.ceil(count / columns)
    size = max(COLUMN_INCHES, PANEL_INCHES[0] * columns), PANEL_INCHES[1] * height * lines + 0.3
    figure = Figure(figsize=size, layout="constrained")
    panels = [figure.add_subplot(lines, columns, k + 1) for k in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
        axes.tick_params(labelsize=POINTS)
        for axis in (axes.xaxis, axes.yaxis):
            axis.label.set_fontsize(POINTS)
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure, iter(panels)


def at_horizon(task: str, horizon: int | None) -> str:
    return f"{task}, H={horizon}" if horizon else task


def title(axes: Axes, text: str) -> None:
    axes.set_title(textwrap.fill(text, 30), parse_math=False, fontsize=POINTS)


def round_log_ticks(axis: Axis) -> None:
    """Up to four labels on a logarithmic axis, at powers of ten or, if it is short, at 1, 2 and 5."""
    low, high = axis.get_view_interval()
    for steps, stride in [((1, 2, 5), 1), ((1, 3), 1), ((1,), 1), ((1,), 2), ((1,), 3)]:
        ticks = [step * 10**power for power in range(0, 13, stride) for step in steps]
        if len(ticks := [tick for tick in ticks if low <= tick <= high]) <= 4:
            break
    axis.set_major_locator(FixedLocator(ticks) if len(ticks) > 1 else MaxNLocator(3, integer=True))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axis.set_minor_formatter(NullFormatter())


def legend(figure: Figure, styles: Styles, extras: dict[str, Line2D]) -> None:
    """Beneath the panels, in as many columns as fit. The figure grows by its height."""
    labels, handles = (
        [*styles, *extras],
        [*(Line2D([], [], **style) for style in styles.values()), *extras.values()],
    )
    width, height = figure.get_size_inches()
    columns = max(1, int(width / (0.6 + 0.06 * max(map(len, labels)))))
    figure.set_figheight(height + LEGEND_LINE_INCHES * math.ceil(len(labels) / columns))
    box = figure.legend(
        handles,
        ["agent"] * len(labels),
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=POINTS,
        handlelength=3,
        columnspacing=1,
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)


def units(rows: list[list[Result]]) -> str:
    return " or ".join(sorted({row[0].unit for row in rows}))


def band(axes: Axes, x: Any, estimate: tuple[Any, Any, Any], style: dict[str, Any]) -> None:
    """A curve with its interval."""
    turn = style["zorder"] % 1
    axes.plot(x, estimate[0], **style, markevery=(turn * MARKER_SPACING, MARKER_SPACING) if len(x) > 1 else 1)
    axes.scatter(
        x[-1],
        estimate[0][-1],
        style["markersize"] ** 2,
        color=style["color"],
        marker=style["marker"],
        zorder=3,
    )
    axes.fill_between(x, *estimate[1:], color=style["color"], alpha=0.08, linewidth=0)
