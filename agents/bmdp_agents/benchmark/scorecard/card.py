"""A scorecard as a table and as a figure."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bmdp_agents.benchmark.report import markup
from bmdp_agents.benchmark.report.reporting import write_files
from bmdp_agents.benchmark.report.tables import Table, solved_cell

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

BAR_INCHES = 0.16


def write_scorecard(scores: "pd.DataFrame", axes: list[str], title: str, out: Path) -> None:
    """`scores` has a row for each agent, as `scoring.score` returns it."""
    rows = scores.to_dict("records")
    body = [
        [_label(row), *(f"{row[axis]:.2f}" for axis in axes), solved_cell(row | {"collapsed": 0})]
        for row in rows
    ]
    table = Table(["agent", *axes, "solved"], body)
    texts = {"md": f"{title}\n\n{table}", "tex": markup.latex(*table), "csv": markup.csv(scores)}
    named = [(f"scorecard.{suffix}", text) for suffix, text in texts.items()]
    write_files(out, named, lambda: {"scorecard": _bars(rows, axes, title)})


def _label(row: dict[Any, Any]) -> str:
    return markup.Label(row["agent"] + " (reference)" * row["reference"])


def _bars(rows: list[dict[Any, Any]], axes: list[str], title: str) -> "Figure":
    from matplotlib.figure import Figure

    from bmdp_agents.benchmark.report.drawing import legend, styles_of

    styles, slots = styles_of(list(map(_label, rows))), len(rows) + 1
    figure = Figure(figsize=(8, 1.2 + BAR_INCHES * slots * len(axes)), layout="constrained")
    panel, places = figure.add_subplot(), np.arange(len(axes)) * slots
    for k, row in enumerate(rows):
        bars = panel.barh(places + k, [row[axis] for axis in axes], 0.9, color=styles[_label(row)]["color"])
        panel.bar_label(bars, fmt="%.2f", padding=2, fontsize="x-small")
    panel.axvline(1, color="grey", linestyle=":", linewidth=1, zorder=0)
    panel.set_yticks(places + (len(rows) - 1) / 2, axes)
    panel.set(title=title, xlabel="the skyline's episodes over the agent's", xmargin=0.08)
    panel.invert_yaxis()
    panel.spines[["top", "right"]].set_visible(False)
    legend(figure, {label: {"color": style["color"], "linewidth": 6} for label, style in styles.items()}, {})
    return figure
