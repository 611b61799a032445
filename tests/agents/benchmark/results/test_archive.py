import shlex
from pathlib import Path

import pytest

from bmdp_agents.benchmark import load_sweep, read_results, skyline_table
from bmdp_agents.benchmark.results.archive import MARK, SUFFIX, read_archive
from bmdp_agents.benchmark.sweeping.sweep_file import NAMED_SWEEPS
from bmdp_agents.cli import main

SWEEP = 'envs = ["BMDP-Lock-v0"]\nagents = ["latent"]\nhorizons = [2, 3]\nseeds = 1\nepisodes = 20'


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.toml").write_text(SWEEP)
    assert main(shlex.split("bench mine.toml --out theirs --record mine --json")) == 0
    return Path("mine.jsonl.xz")


def test_one_command_puts_an_agent_beside_the_reference_runs(recorded):
    assert main(shlex.split("bench mine.toml --agents random --horizons 2 --reference --out own --json")) == 0
    results = read_results("own")
    assert [(r.agent, r.horizon) for r in results] == [("random", 2), ("latent (reference)", 2)]
    assert results[1].curve in [r.curve for r in read_results("theirs")]
    assert skyline_table(results).agent.tolist() == ["random"]


def test_the_shipped_reference_holds_every_run_of_the_field():
    results = read_archive(NAMED_SWEEPS["field"].with_suffix(SUFFIX))
    cells = {(cell.run.task.label, cell.run.method.label + MARK) for cell in load_sweep("field").cells()}
    assert sorted((r.task, r.agent, r.seed) for r in results) == sorted(
        (*cell, seed) for cell in cells for seed in range(5)
    )
    assert not any(result.error for result in results)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--reference --record mine", "would overwrite an input"),
        ("--reference mine.toml", "holds no reference results"),
        ("--reference --horizons 4", "no runs on these tasks"),
    ],
)
def test_a_mistake_is_named_before_any_run(recorded, capsys, flags, message):
    before = recorded.read_bytes()
    assert main(f"bench mine.toml --out own {flags}".split()) == 1
    assert message in capsys.readouterr().err and recorded.read_bytes() == before and not Path("own").exists()
