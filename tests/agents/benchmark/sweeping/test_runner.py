import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from bmdp_agents.benchmark import AgentEntry, Method, Sweep, read_results, run_sweep

MACHINE_COLUMNS = ["cpu_seconds", "peak_memory_mb"]
PATIENCE = 120  # seconds; only a broken run waits this long


def sweep(agents=("latent", "random"), **options):
    return Sweep(["BMDP-Lock-v0"], agents, **{"horizons": [3], "seeds": 2, "episodes": 25, **options})


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("*.json")}


def outcomes(folder):
    return [(r.agent, r.seed, r.solved_at, r.curve, r.error) for r in read_results(folder)]


def stalled_process(flag):
    deadline = time.monotonic() + PATIENCE
    while not (flag.exists() and flag.read_text()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return int(flag.read_text())


def start(stack, *words):
    process = subprocess.Popen([sys.executable, "-m", *map(str, words)], stderr=subprocess.DEVNULL)
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


@pytest.fixture
def stalling_bench(tmp_path, own_agents):
    path = tmp_path / "sweep.toml"
    path.write_text(
        'envs = ["BMDP-Lock-v0"]\nhorizons = [3]\nseeds = 2\nepisodes = 25\n[agents.decoding]\n'
        f"[agents.stalls]\nagent = 'own_agents:Stalls'\nargs = {{ flag = '{tmp_path / 'flag'}' }}\n"
    )
    return ["bench", str(path), "--allow", "own_agents", "--out"]


def test_a_run_is_one_versioned_file_and_one_row(tmp_path):
    table = run_sweep(sweep(), tmp_path)
    assert table[["agent", "seed"]].values.tolist() == [
        ["latent", 0],
        ["latent", 1],
        ["random", 0],
        ["random", 1],
    ]
    assert table.solved.tolist() == [True, True, False, False]
    stored = [json.loads(path.read_text()) for path in tmp_path.glob("*.json")]
    assert len(stored) == 4
    for data in stored:
        assert data["format"] == 3 and data["cpu_seconds"] > 0 and data["versions"]["numpy"]
        assert data["curve"]["episodes"][-1] == 25 and data["curve"]["regret"][-1] == data["regret"]


def test_only_missing_and_damaged_runs_are_repeated(tmp_path):
    first = run_sweep(sweep(), tmp_path)
    before = stamps(tmp_path)
    lost, damaged, *kept = before
    (tmp_path / lost).unlink()
    (tmp_path / damaged).write_text('{"format": 1, "ta')
    with pytest.raises(ValueError, match="damaged"):
        read_results(tmp_path)
    again = run_sweep(sweep(), tmp_path)
    assert again.drop(columns=MACHINE_COLUMNS).equals(first.drop(columns=MACHINE_COLUMNS))
    assert [name for name in before if stamps(tmp_path)[name] == before[name]] == kept
    run_sweep(sweep(["latent"]), tmp_path, redo=True)
    assert all(stamps(tmp_path)[name] != before[name] for name in before if "latent" in name)


def test_a_newer_result_is_never_overwritten(tmp_path):
    run_sweep(sweep(["random"], seeds=1), tmp_path)
    next(tmp_path.glob("*.json")).write_text('{"format": 4}')
    with pytest.raises(ValueError, match="format 4"):
        run_sweep(sweep(["random"], seeds=1), tmp_path)


def test_changed_settings_set_old_results_aside_and_going_back_restores_them(tmp_path):
    run_sweep(sweep(), tmp_path)
    before = stamps(tmp_path)
    run_sweep(sweep(["latent"], episodes=30, seeds=1), tmp_path)
    assert [(r.agent, r.episodes) for r in read_results(tmp_path)] == [("latent", 30), *[("random", 25)] * 2]
    run_sweep(sweep(), tmp_path)
    assert stamps(tmp_path) == before


def test_a_grid_is_chosen_on_tuning_seeds_and_reported_on_others(tmp_path, own_agents):
    entry = AgentEntry(Method("own_agents:Scripted"), grid={"knows_after": [99, 12, 4, 8]}, tuning_horizon=2)
    table = run_sweep(sweep([entry], horizons=[3, 4]), tmp_path)
    assert table.solved_at.tolist() == [4] * 4 and set(table.seed) == {0, 1}
    tuning = read_results(tmp_path / "tuning")
    assert len(tuning) == 8 and {(r.seed, r.horizon) for r in tuning} == {(1000, 2), (1001, 2)}


def test_settings_that_fail_in_tuning_lose_and_are_reported(tmp_path, own_agents, caplog):
    entry = AgentEntry(Method("own_agents:Scripted"), grid={"action": [99, 0]})
    assert run_sweep(sweep([entry]), tmp_path).error.isna().all()
    assert "2 tuning runs failed" in caplog.text


def test_a_mistyped_scheduler_address_is_named(tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(ValueError, match="not a scheduler's address"):
        run_sweep(sweep(), tmp_path, scheduler="127.0.0.1:port")


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("latnet", "did you mean 'latent'"),
        (Method("decoding", {"decodr": "kmeans"}), "decodr"),
        (Method("oracleq-latent", {"learning_rate": 7}), "learning_rate"),
        (AgentEntry(Method("pcid"), grid={"regressor": ["linear", "nueral"]}), "nueral"),
        (AgentEntry(Method("pcid"), grid={"penalty": [0, 1]}, tuning_horizon=10**9), "horizon must be"),
        (Method("own_agents:Scripted", {"knows": 1}), "knows"),
        ("own_agents:Missing", "annot load"),
        (Method("decoding", {"pool_levels": "no"}), "pool_levels must be true or false"),
        (Method("oracleq-raw", {"confidence": "0,3"}), "confidence must be a number"),
        (lambda env, seed: None, "top of a module"),
    ],
)
def test_a_mistake_is_refused_before_any_run(tmp_path, own_agents, agent, message):
    with pytest.raises(ValueError, match=message):
        run_sweep(sweep(["random", agent]), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_failures_are_recorded_and_results_do_not_depend_on_the_process(tmp_path, own_agents):
    from joblib.externals.loky import get_reusable_executor

    agents = ["own_agents:Raises", "decoding"]
    run_sweep(sweep(agents, seeds=1), tmp_path / "here")
    table = run_sweep(sweep(["own_agents:Crashes", *agents], seeds=1), tmp_path / "there", jobs=2)
    get_reusable_executor().shutdown()
    errors = dict(zip(table.agent, table.error.fillna(""), strict=True))
    assert "out of ideas" in errors["own_agents:Raises"] and "process died" in errors["own_agents:Crashes"]
    assert not errors["decoding"] and outcomes(tmp_path / "here")[0] == outcomes(tmp_path / "there")[0]


def test_a_killed_sweep_goes_on_where_it_stopped(tmp_path, stalling_bench):
    from bmdp_agents.cli import main

    with ExitStack() as stack:
        bench = start(stack, "bmdp_agents.cli", *stalling_bench, tmp_path / "out")
        assert stalled_process(tmp_path / "flag") == bench.pid
    before = stamps(tmp_path / "out")
    assert len(before) == 1
    assert main([*stalling_bench, str(tmp_path / "out")]) == 0
    assert len(stamps(tmp_path / "out")) == 4 and before.items() <= stamps(tmp_path / "out").items()


def test_a_dask_cluster_gives_the_same_results_though_a_worker_is_killed(tmp_path, stalling_bench):
    pytest.importorskip("distributed")
    from bmdp_agents.cli import main

    contact = tmp_path / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", contact]
    with ExitStack() as stack:
        start(stack, "dask", "scheduler", "--port", 0, *local)
        worker = ["dask", "worker", "--no-nanny", "--nthreads", 2, "--local-directory", tmp_path, *local]
        workers = [start(stack, *worker) for _ in range(2)]
        deadline = time.monotonic() + PATIENCE
        while not (contact.exists() and contact.read_text().rstrip().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        address = json.loads(contact.read_text())["address"]
        assert address.startswith("tcp://127.0.0.1:")
        bench = start(stack, "bmdp_agents.cli", *stalling_bench, tmp_path / "cluster", "--scheduler", address)
        victim = stalled_process(tmp_path / "flag")
        assert victim in [worker.pid for worker in workers]
        os.kill(victim, signal.SIGKILL)
        assert bench.wait(PATIENCE) == 0
    assert main([*stalling_bench, str(tmp_path / "here")]) == 0
    assert len(outcomes(tmp_path / "here")) == 4 and outcomes(tmp_path / "cluster") == outcomes(
        tmp_path / "here"
    )
