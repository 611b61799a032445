"""Curves over training, and performance profiles."""

from itertools import groupby

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bmdp_agents.benchmark.report.aggregate import on_shared_tasks, performance_profile, scores_of
from bmdp_agents.benchmark.report.drawing import (
    at_horizon,
    band,
    grid,
    legend,
    round_log_ticks,
    styles_of,
    title,
    units,
)
from bmdp_agents.benchmark.report.summary import curve_of, mean_curve
from bmdp_agents.benchmark.results.result import Result
from bmdp_agents.benchmark.results.rows import agents_of, rows_of

PROFILE_POINTS = 61
_Y_LABELS = {"value": "value", "regret": "cumulative regret"}
_SCORE_LABELS = {
    "efficiency": "skyline's episodes / run's",
    "final value": "0: uniform, 1: optimal",
}


def learning_curves(results: list[Result], name: str = "value") -> Figure | None:
    """A panel for each task and horizon: the mean value, regret or metric, with a 95% bootstrap interval."""
    styles = styles_of(agents_of(results))
    rows = [[r for r in row if not r.error and len(curve_of(r, name)[0])] for row in rows_of(results)]
    rows = [row for row in rows if row]
    if not rows:
        return None
    groups = [list(group) for _, group in groupby(rows, lambda row: (row[0].task, row[0].horizon))]
    figure, panels = grid(len(groups))
    extras = {}
    for axes, group in zip(panels, groups, strict=False):
        for row in group:
            points, mean, low, high = mean_curve(row, name)
            band(axes, points, (mean, low, high), styles[row[0].agent])
        thresholds = [r.threshold for row in group for r in row if r.threshold is not None]
        if thresholds and name == "value":
            axes.axhline(sum(thresholds) / len(thresholds), color="grey", linestyle=":", linewidth=1)
            extras["threshold for solved"] = Line2D([], [], color="grey", linestyle=":", linewidth=1)
        first = group[0][0]
        title(axes, at_horizon(first.task, first.horizon))
        axes.set_xlabel(units(group))
        axes.set_ylabel(_Y_LABELS.get(name, name), parse_math=False)
        axes.set_xscale("log")
        round_log_ticks(axes.xaxis)
        if name == "regret":  # on a linear axis, a quick agent's whole curve would be a dot
            axes.set_yscale("symlog", linthresh=1)
            axes.autoscale(axis="y")
            round_log_ticks(axes.yaxis)
    drawn = {row[0].agent for row in rows}
    legend(figure, {agent: style for agent, style in styles.items() if agent in drawn}, extras)
    return figure


def profiles(results: list[Result], skyline: str | None = None) -> Figure | None:
    """A panel for each kind of score: the share of runs above each score, with pointwise 95% intervals."""
    kinds = {kind: on_shared_tasks(scores) for kind, scores in scores_of(results, skyline).items()}
    kinds = {kind: scores for kind, scores in kinds.items() if scores}
    if not kinds:
        return None
    styles, (figure, panels) = styles_of(agents_of(results)), grid(len(kinds))
    for axes, (kind, scores) in zip(panels, kinds.items(), strict=False):
        every = np.concatenate([runs for tasks in scores.values() for runs in tasks])
        # One lucky run, solved at its first episode, must not squeeze the rest into a corner.
        thresholds = np.linspace(0, 1.05 * max(1, np.quantile(every, 0.95)), PROFILE_POINTS)
        for agent, tasks in scores.items():
            band(axes, thresholds, performance_profile(tasks, thresholds), styles[agent])
        title(axes, kind)
        axes.set(xlabel=_SCORE_LABELS[kind], ylabel="share of runs above", ylim=(-0.03, 1.03))
    legend(figure, styles, {})
    return figure
