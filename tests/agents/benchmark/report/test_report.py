import csv
import io
import math
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents.benchmark import Budget, Method, Task, summary_table, write_report
from bmdp_agents.benchmark.catalogue.settings import Run
from bmdp_agents.benchmark.report import markup, tables
from bmdp_agents.benchmark.report.scaling import scaling
from bmdp_agents.benchmark.report.summary import mean_curve, summarise
from bmdp_agents.benchmark.results.store import Store
from bmdp_agents.benchmark.run.single import blank_result
from tests.agents.benchmark.made_up import row


def test_unsolved_and_failed_runs_stay_in_the_median():
    results = row([10, 20, 30, None, None])
    results[4] = replace(results[4], error="boom", value=None)
    summary = summary_table(results).iloc[0]
    assert (summary["median"], summary.solved, summary.runs, summary.failed) == (30, 3, 5, 1)
    assert summary.high == math.inf
    assert "30 (3/5, 1 failed)" in str(tables.overview(results))
    assert "more than 100 (1/3)" in str(tables.overview(row([10, None, None])))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.none() | st.integers(2, 100), min_size=1, max_size=9))
def test_the_interval_holds_the_median(times):
    summary = summarise(row(times))
    assert min(time or math.inf for time in times) <= summary["low"] <= summary["median"] <= summary["high"]


def test_a_run_that_stopped_keeps_its_last_value():
    points, mean, _, _ = mean_curve(row([10, 40, None, 40]))
    assert dict(zip(points, mean, strict=True)) == {1: 0, 10: 0.25, 40: 0.75, 100: 0.75}


def test_scaling_has_log_axes_and_marks_the_unsolved_at_their_budget():
    (axes,) = scaling(row([10, 30]) + row([None, None], horizon=10)).axes
    assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
    drawn = {line.get_marker(): line.get_xydata()[0].tolist() for line in axes.lines}
    assert drawn == {"o": [5, 20], "^": [10, 100]}


def test_scaling_keeps_many_agents_inside_its_axes():
    (axes,) = scaling([run for k in range(15) for run in row([10, 30], f"agent{k}")]).axes
    (low, high), places = axes.get_xlim(), {x for line in axes.lines for x in line.get_xdata()}
    assert len(places) == 15 and low < min(places) and max(places) < high


def test_a_report_keeps_labels_as_text_and_imports_nothing(tmp_path, own_agents):
    label, task = "=1+1 | $\\oops{$ <b>", "../_my*task"
    for result in row([10, None], "own_agents:Scripted", label, task) + row([5, 6], task=task):
        Store(tmp_path / "runs").save(result)
    (tmp_path / "runs" / "notes.json").write_text("not a result")
    written = {path.name: path for path in write_report(tmp_path / "runs")}
    assert "own_agents" not in sys.modules
    for name in ("table.csv", "runs.csv"):
        assert list(csv.DictReader(io.StringIO(written[name].read_text())))[-1]["agent"] == f"'{label}"
    text = written["table.md"].read_text()
    assert r"=1+1 \| \$\\oops{\$ \<b\>" in text and r"../\_my\*task" in text
    for name in ("curves", "scaling"):
        assert written[f"{name}.png"].read_bytes().startswith(b"\x89PNG")
        assert ElementTree.parse(written[f"{name}.svg"]).getroot().tag.endswith("svg")


@pytest.mark.parametrize("label", ["=A1", "+1", "-1+2", "@SUM(1)", " =1", "\t1", "a,=1", 'a"\n=1', "a\r=1"])
def test_no_cell_of_a_csv_is_a_formula(label):
    text = markup.csv(summary_table(row([10], label=label, task=label)))
    _, cells = csv.reader(io.StringIO(text, newline=""))
    assert cells[0] == cells[2] == (label if label.startswith("a") else f"'{label}")


def test_a_report_of_nothing_but_failures(tmp_path):
    Store(tmp_path).save(blank_result(Run(Task("taxi"), Method("ppo"), Budget(9)), "boom"))
    write_report(tmp_path)
    assert "0/1, 1 failed" in (tmp_path / "report" / "table.md").read_text()
