import errno
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from bmdp_agents.benchmark import (
    Result,
    Sweep,
    load_sweep,
    read_results,
    run_sweep,
    summary_table,
    write_report,
)
from bmdp_agents.benchmark.results.result import FORMAT
from bmdp_agents.benchmark.results.result_file import FIELDS
from bmdp_agents.benchmark.results.store import sole_use
from tests.compat.cases import FOLDER

SCRIPT = """
import sys
import gymnasium as gym
from bmdp_agents import TabularAgent
from bmdp_agents.benchmark import Sweep, run_sweep

def short(): return gym.make("BMDP-Lock-v0", horizon=2)
def agent(env, seed): return TabularAgent(env, seed=seed)

gym.register("Function-v0", short)
gym.register("Named-v0", "__main__:short")
gym.register("Lake-v0", "gymnasium.envs.toy_text:FrozenLakeEnv", max_episode_steps=3)
sweep = Sweep(["Function-v0", "Named-v0", "Lake-v0"], ["__main__:agent"], seeds=1, episodes=1)
if sys.argv[1] == "dask":
    worker = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    from distributed import LocalCluster
    with LocalCluster(**worker) as cluster:
        print(run_sweep(sweep, "out", scheduler=cluster.scheduler_address).error.tolist())
else:
    print(run_sweep(sweep, "out", jobs=2).error.tolist())
"""


def sweep(**options):
    return Sweep(["BMDP-Lock-v0"], ["random"], **{"horizons": [2], "seeds": 2, "episodes": 3, **options})


@pytest.fixture
def released(tmp_path):
    return Path(shutil.copytree(FOLDER / "sweep", tmp_path / "sweep"))


def test_the_newest_format_declares_the_fields_of_a_result(released):
    result = read_results(released)[0]
    assert list(json.loads(result.to_json()).keys() ^ FIELDS[FORMAT].keys()) == ["format"]
    (released / "again").write_text(result.to_json())
    assert Result.read(released / "again") == result
    assert (result.scored_by, result.ari, result.clean, result.metrics) == (
        "expected rewards",
        None,
        None,
        {},
    )


def test_a_released_folder_keeps_its_results_when_its_sweep_runs_again(released):
    before = {path.read_bytes() for path in released.glob("*.json")}
    run_sweep(load_sweep(FOLDER / "sweep.toml").override(agents=["random"]), released)
    assert before < {path.read_bytes() for path in released.rglob("*.json")}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.pop("solved_at"), "missing key 'solved_at'"),
        (lambda data: data.update(solved_after=3), "unknown key 'solved_after'"),
        (lambda data: data.update(ari=1), "unknown key 'ari'"),
        (lambda data: data.update(format=2), "missing key 'scored_by', 'ari'"),
        (lambda data: data.update(budget="40"), "budget is wrong"),
        (lambda data: data["settings"].pop("method"), "method"),
        (lambda data: data["curve"].pop("steps"), "missing key in curve 'steps'"),
        (lambda data: data["curve"]["value"].pop(), "differ in length"),
        (lambda data: data.pop("format"), "no format"),
    ],
)
def test_a_wrong_field_is_refused_by_name(released, change, message):
    path = next(released.glob("*.json"))
    change(data := json.loads(path.read_text()))
    path.write_text(json.dumps(data))
    with pytest.raises(ValueError, match=message):
        Result.read(path)


@pytest.mark.parametrize("code", [None, errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_one_sweep_at_a_time_uses_a_folder_with_or_without_flock(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "no locks here")

    run_sweep(sweep(seeds=1), tmp_path)
    if code:
        monkeypatch.setattr("fcntl.flock", refuse)
    with sole_use(tmp_path), pytest.raises(ValueError, match="another sweep is running"):
        run_sweep(sweep(episodes=4), tmp_path)
    run_sweep(sweep(), tmp_path)
    assert [result.budget for result in read_results(tmp_path)] == [3, 3]


def test_an_interrupt_while_a_result_is_written_keeps_it(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        run_sweep(sweep(), tmp_path)
    assert [result.seed for result in read_results(tmp_path)] == [0]


def test_a_report_never_replaces_a_result(released):
    (released / "report").mkdir()
    (released / "report" / "table.md").symlink_to(next(released.glob("*.json")))
    with pytest.raises(ValueError, match="would overwrite an input"):
        write_report(released)
    assert len(read_results(released)) == 12


def test_whole_floats_count_in_a_sweep_file(tmp_path):
    text = 'envs = ["BMDP-Lock-v0"]\nagents = ["random"]\nseeds = 2.0\nepisodes = 1e1\nhorizons = [2.0]'
    (tmp_path / "sweep.toml").write_text(text)
    assert run_sweep(tmp_path / "sweep.toml", tmp_path).steps.tolist() == [20, 20]


def test_runs_whose_settings_differ_are_never_pooled(tmp_path):
    run_sweep(sweep(), tmp_path / "a")
    run_sweep(sweep(episodes=4), tmp_path / "b")
    shutil.copytree(tmp_path / "b", tmp_path / "a", dirs_exist_ok=True)
    rows = summary_table(read_results(tmp_path / "a"))[["agent", "runs", "budget"]].values.tolist()
    assert rows == [["random (budget.amount=3)", 2, 3], ["random (budget.amount=4)", 2, 4]]


def test_leftover_drafts_are_cleared_and_other_files_kept(tmp_path):
    (tmp_path / "tuning").mkdir()
    for name in (".bmdp-1-2.tmp", "tuning/.bmdp-3-4.tmp", "film.tmp"):
        (tmp_path / name).touch()
    run_sweep(sweep(), tmp_path)
    assert [path.name for path in tmp_path.rglob("*.tmp")] == ["film.tmp"]


def test_an_unwritable_folder_is_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr("bmdp_agents.benchmark.run.single.play", lambda *_: pytest.fail("it trained"))
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match=r"cannot write .*file"):
        run_sweep(sweep(), tmp_path / "file" / "runs")


def test_a_full_disk_names_the_file_and_leaves_no_draft(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match=r"No space left on device: .*seed0\.json"):
        run_sweep(sweep(), tmp_path)
    assert not list(tmp_path.glob("*.tmp"))


@pytest.mark.parametrize("place", ["joblib", "dask"])
def test_what_a_script_registers_is_found_in_every_worker(tmp_path, own_agents, place):
    if place == "dask":
        pytest.importorskip("distributed")
    done = subprocess.run([sys.executable, "-c", SCRIPT, place], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == "[None, None, None]", done.stdout + done.stderr
