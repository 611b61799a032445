import pytest

from bmdp_agents.benchmark import Method, Sweep, read_results, run_sweep, summary_table
from bmdp_agents.benchmark.catalogue.spaces import SPACES

pytest.importorskip("optuna")


def test_each_task_is_searched_on_tuning_seeds_and_a_repeat_runs_nothing(tmp_path, own_agents, monkeypatch):
    monkeypatch.setitem(SPACES, "own_agents:Scripted", {"knows_after": (2, 15), "action": [0, 1]})
    agents = [Method("own_agents:Scripted", {"action": 0}), "random"]
    options = {"horizons": [2, 3], "seeds": 1, "episodes": 18, "tuning_seeds": 1, "trials": 4}
    sweep = Sweep(["BMDP-Lock-v0"], agents, **options)
    runs = run_sweep(sweep, tmp_path)
    trials = read_results(tmp_path / "tuning")
    assert len(trials) == 8 and {(r.seed, r.settings["method"]["args"]["action"]) for r in trials} == {
        (1000, 0)
    }
    for horizon in (2, 3):
        best = min(r.solved_at for r in trials if r.horizon == horizon and r.solved)
        assert runs[runs.solved & (runs.horizon == horizon)].solved_at.tolist() == [best]
    assert summary_table(read_results(tmp_path)).tuned_on[1] == "BMDP-Lock-v0 at H=2, in this sweep"
    monkeypatch.setattr("bmdp_agents.benchmark.run.single.play", lambda *_: pytest.fail("it trained"))
    assert run_sweep(sweep, tmp_path).equals(runs)


def test_racing_picks_the_soonest_setting_and_spends_less_on_the_rest(tmp_path, own_agents, monkeypatch):
    monkeypatch.setitem(SPACES, "own_agents:Scripted", {"knows_after": [3, 15, 17, 500]})
    options = {"horizons": [3], "seeds": 1, "episodes": 20, "tuning_seeds": 2, "trials": 5}
    run_sweep(Sweep(["BMDP-Lock-v0"], [Method("own_agents:Scripted", {"action": 0})], **options), tmp_path)
    assert read_results(tmp_path)[0].settings["method"]["args"]["knows_after"] == 3
    trials = read_results(tmp_path / "tuning")
    hopeless = [r for r in trials if r.settings["method"]["args"].get("knows_after") == 500]
    assert [r.seed for r in hopeless] == [1000]
    assert any(r.episodes < 15 and not r.solved for r in trials)
