"""The bsuite scorecard as a table and as a radar chart."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bmdp_agents.benchmark.report import markup
from bmdp_agents.benchmark.report.reporting import write_files
from bmdp_agents.benchmark.report.tables import Table

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def write_card(scores: "pd.DataFrame", experiments: list[str], notes: list[str], out: Path) -> None:
    rows = {
        markup.Label(row["agent"] + " (published)" * row["reference"]): row
        for row in scores.to_dict("records")
    }
    lines = {name: name for name in experiments} | {f"mean of the {len(experiments)}": "overall"}
    body = [[line, *(f"{row[key]:.2f}" for row in rows.values())] for line, key in lines.items()]
    table = Table(["experiment", *rows], body)
    texts = {
        "md": "\n".join([str(table), *notes, ""]),
        "tex": markup.latex(*table),
        "csv": markup.csv(scores),
    }
    named = [(f"bsuite.{suffix}", text) for suffix, text in texts.items()]
    write_files(out, named, lambda: {"bsuite": _radar(rows, experiments, notes)})


def _radar(rows: dict[Any, dict[Any, Any]], experiments: list[str], notes: list[str]) -> "Figure":
    from matplotlib.figure import Figure

    from bmdp_agents.benchmark.report.drawing import legend, styles_of

    figure = Figure(figsize=(7.5, 7.8), layout="constrained")
    panel: Any = figure.add_subplot(polar=True, theta_offset=np.pi / 2, theta_direction=-1)
    angles = np.linspace(0, 2 * np.pi, len(experiments) + 1)
    styles = styles_of([f"{label}: mean {row['overall']:.2f}" for label, row in rows.items()])
    for row, style in zip(rows.values(), styles.values(), strict=True):
        style.update(
            {"linestyle": "--", "linewidth": 1.1, "markersize": 3} if row["reference"] else {"linewidth": 2.2}
        )
        scores = [row[name] for name in (*experiments, experiments[0])]
        panel.plot(angles, scores, **style)
        if not row["reference"]:
            panel.fill(angles, scores, color=style["color"], alpha=0.1)
    panel.set_xticks(angles[:-1], [name.replace("_", "\n") for name in experiments])
    panel.set(rlim=(-0.15, 1.04), rticks=[0, 0.25, 0.5, 0.75, 1], rlabel_position=180 / len(experiments))
    panel.tick_params("x", pad=16)
    panel.tick_params("y", labelsize="x-small", labelcolor="0.4")
    panel.spines["polar"].set_visible(False)
    panel.grid(alpha=0.4)
    figure.suptitle("Scores on bsuite")
    panel.set_xlabel("\n".join(notes), fontsize="small", labelpad=10)
    legend(figure, styles, {})
    return figure
