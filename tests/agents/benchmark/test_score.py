import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from bmdp_agents.benchmark import Budget, Method, Task, TaskEntry, score
from bmdp_agents.benchmark.catalogue.settings import digest
from bmdp_agents.benchmark.scorecard import battery
from bmdp_agents.benchmark.scorecard import scores as scoring
from bmdp_agents.cli import main
from tests.agents.benchmark.made_up import row

RELEASED = {1: "f6620ebed199a702"}


@pytest.fixture
def tiny(monkeypatch, tmp_path):
    """A battery of two axes, with no reference results and no figure."""
    a, b, c = (TaskEntry(Task("BMDP-Lock-v0", horizon=2, label=name), budget=Budget(25)) for name in "abc")
    monkeypatch.setattr(battery, "AXES", {"depth": (a, b), "noise": (c,)})
    monkeypatch.setattr(scoring, "REFERENCES", tmp_path / "references")


def runs_of(cells):
    runs = [run for cell in cells for run in cell.runs({})]
    return [[r.task.env, r.task.args, r.task.horizon, r.task.label, r.budget.amount, r.seed] for r in runs]


def test_the_battery_cannot_change_without_a_new_version():
    full, quick = (runs_of(battery.battery_cells([], quick)) for quick in (False, True))
    assert digest(full) == RELEASED[battery.VERSION]
    assert len(quick) == len(battery.AXES) and all(run in full for run in quick)


def test_baselines_that_need_the_number_of_states_are_told_it():
    cells = battery.battery_cells([Method("pcid"), Method("decoding")], quick=True)
    told = {
        cell.run.method.label: cell.candidates for cell in cells if cell.run.task.label == "lock of 9 states"
    }
    assert told == {"latent": [{}], "decoding": [{}], "pcid": [{"n_states": 9}]}


def test_scores_follow_their_definition_and_labels_stay_text(tiny, tmp_path):
    label, results = "$mine_1$ | *", []
    for task, times in {"a": [10, 20, 40], "b": [None, 1, 20], "c": [None, None, 5]}.items():
        results += row(times, label=label, task=task) + row([10] * 3, "latent", task=task)
    results[-4] = replace(results[-4], solved_at=None, error="lost")
    (found,) = scoring.scorecard(results, [Method("decoding", label=label)], tmp_path, False).to_dict(
        "records"
    )
    depth = (0.25 + 0.5 + 0.5 + 1) / 4  # without the lowest, 0, and the highest, 10
    assert (found["depth"], found["noise"], found["overall"]) == (depth, 0, depth / 2)
    assert (found["runs"], found["solved"], found["failed"]) == (9, 5, 1)
    assert label in ElementTree.parse(tmp_path / "scorecard/scorecard.svg").getroot().itertext()
    assert r"\$mine\_1\$" in (tmp_path / "scorecard/scorecard.tex").read_text()


def test_a_recorded_agent_becomes_a_reference_and_the_full_battery_goes_on(
    tiny, tmp_path, own_agents, monkeypatch, capsys
):
    monkeypatch.setattr("bmdp_agents.benchmark.scorecard.card.write_files", lambda *_: None)
    monkeypatch.setattr(battery, "SEEDS", 1)
    line = f"score --agent own_agents:Scripted --agent-set knows_after=20 --quick --json --out {tmp_path}"
    assert main([*line.split(), "--record", str(scoring.REFERENCES)]) == 0
    own, reference = json.loads(capsys.readouterr().out)
    assert reference == own | {"reference": True} and own["solved"] == 2 and 0 < own["overall"] < 1
    before = {path: path.read_bytes() for path in tmp_path.glob("*.json")}
    full = score(Method("own_agents:Scripted", {"knows_after": 20}), tmp_path)
    assert full.runs.tolist() == [3]  # the quick reference lacks a task, so it is left out
    assert all(path.read_bytes() == content for path, content in before.items())


def test_shipped_references_hold_every_run_of_their_battery():
    paths = list(scoring.REFERENCES.glob("*.json"))
    assert paths
    for path in paths:
        record, quick = scoring.Record(**json.loads(path.read_text())), "-quick-" in path.name
        seeds = {cell.run.task.label: cell.seeds for cell in battery.battery_cells([], quick)}
        assert {task: len(times) for task, times in record.solved_at.items()} == seeds
        assert (record.battery, record.failed) == (battery.VERSION, 0)
