"""What the report's figures share: panels, a style for each agent, and a legend that keeps labels as text."""

import math
from collections.abc import Iterator
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bmdp_agents.benchmark.results.result import Result

PANEL_INCHES = (3.7, 2.9)
COLOURS = [*colormaps["tab10"](range(10)), "black", "gold", "indigo", "teal", "salmon", "lime"]
MARKERS = "osDvP*X"
DASHES = ("-", "--", ":", "-.")

Styles = dict[str, dict[str, Any]]


def styles_of(agents: list[str]) -> Styles:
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


def grid(count: int, columns: int, height: float = 1.0) -> tuple[Figure, Iterator[Axes]]:
    columns = min(columns, count)
    lines = math.ceil(count / columns)
    size = (PANEL_INCHES[0] * columns + 2, PANEL_INCHES[1] * height * lines + 0.4)
    figure = Figure(figsize=size, layout="constrained")
    panels = [figure.add_subplot(lines, columns, k + 1) for k in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure, iter(panels)


def legend(figure: Figure, styles: Styles, extras: dict[str, Line2D]) -> None:
    handles = [*(Line2D([], [], **style) for style in styles.values()), *extras.values()]
    box = figure.legend(handles, ["agent"] * len(handles), loc="outside right center", frameon=False)
    for text, label in zip(box.get_texts(), [*styles, *extras], strict=True):
        text.set(text=label, parse_math=False, fontsize="small")


def units(rows: list[list[Result]]) -> str:
    return " or ".join(sorted({row[0].unit for row in rows}))


def band(axes: Axes, x: Any, estimate: tuple[Any, Any, Any], style: dict[str, Any]) -> None:
    """A curve with its interval."""
    axes.plot(x, estimate[0], **style, markevery=[-1])
    axes.fill_between(x, *estimate[1:], color=style["color"], alpha=0.08, linewidth=0)
