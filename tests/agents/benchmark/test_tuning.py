import json

import pytest

from bmdp_agents.benchmark import AGENTS, Method, Sweep, Task, read_results, run_one, tune
from bmdp_agents.benchmark.catalogue.agents import agent_factory
from bmdp_agents.benchmark.catalogue.spaces import SPACES, TUNED
from bmdp_agents.benchmark.scorecard.proposals import Proposals
from bmdp_agents.benchmark.scorecard.tuning import BUDGET
from bmdp_agents.cli import main

pytest.importorskip("optuna")

SMALL = {"envs": [Task("BMDP-Lock-v0", horizon=2, eval_episodes=10)], "episodes": 30, "seeds": 1}


def test_the_best_trial_wins_on_tuning_seeds_and_a_repeat_runs_nothing(tmp_path, own_agents, monkeypatch):
    found = tune("own_agents:Scripted", tmp_path, space={"knows_after": (1, 25)}, trials=8, **SMALL)
    defaults, *drawn = found.trials
    assert defaults == {"args": {}, "score": 60, "solved": 0, "failed": 0}
    assert [trial["score"] for trial in drawn] == [trial["args"]["knows_after"] for trial in drawn]
    assert found.args == {"knows_after": min(trial["score"] for trial in drawn)}
    assert {result.seed for result in read_results(tmp_path / "tuning")} == {1000}
    assert json.loads((tmp_path / "own_agents-Scripted.json").read_text())["args"] == found.args
    monkeypatch.setattr("bmdp_agents.benchmark.run.single.play", lambda *_: pytest.fail("it trained"))
    assert tune("own_agents:Scripted", tmp_path, space={"knows_after": (1, 25)}, trials=8, **SMALL) == found


@pytest.mark.parametrize("values", [[3, 4, 5], (3, 5)])
def test_no_setting_is_tried_twice_and_the_search_ends_with_the_space(tmp_path, own_agents, values):
    space = {"knows_after": values, "action": [0, 1, 2]}
    found = tune("own_agents:Scripted", tmp_path, space=space, trials=1e2, **SMALL | {"episodes": 8})
    tried = sorted((trial["args"]["knows_after"], trial["args"]["action"]) for trial in found.trials[1:])
    assert tried == [(after, action) for after in (3, 4, 5) for action in (0, 1, 2)]


def test_no_search_loses_the_trials_of_another(tmp_path, own_agents):
    def search(values, trials):
        return tune("own_agents:Scripted", tmp_path, space={"knows_after": values}, trials=trials, **SMALL)

    def kept(folder):
        return [json.loads(path.read_text())["trials"] for path in folder.glob("*.json")]

    search((1, 9), 2)
    larger = search((1, 9), 4)
    assert search((1, 9), 2) == larger and kept(tmp_path) == [larger.trials]
    other = search([2], 2)
    assert (kept(tmp_path), kept(tmp_path / "superseded")) == ([other.trials], [larger.trials])


def test_an_interrupted_search_keeps_its_finished_trials(tmp_path, own_agents, monkeypatch):
    def interrupt(self):
        if self._tried:
            raise KeyboardInterrupt
        return ask(self)

    ask = Proposals.ask
    monkeypatch.setattr(Proposals, "ask", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tune("own_agents:Scripted", tmp_path, space={"knows_after": [2]}, **SMALL)
    assert json.loads((tmp_path / "own_agents-Scripted.json").read_text())["args"] == {"knows_after": 2}


def test_a_trial_that_fails_loses_and_all_failing_is_an_error(tmp_path, own_agents):
    found = tune("own_agents:Scripted", tmp_path, space={"action": [9]}, trials=2, **SMALL)
    assert found.args == {} and found.trials[1]["score"] is None
    with pytest.raises(ValueError, match="out of ideas"):
        tune("own_agents:Raises", tmp_path, space={"action": [0]}, trials=2, **SMALL)


def test_the_command_keeps_fixed_arguments_out_of_the_space(tmp_path, capsys):
    line = "tune --agent oracleq-latent --agent-set confidence=0.01 --horizons 2 --trials 2 --seeds 1"
    assert main([*line.split(), "--episodes=9", "--json", "--out", str(tmp_path)]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["search"]["space"] == {"learning_rate": {"range": [0.01, 1]}}
    assert found["args"]["confidence"] == 0.01


@pytest.mark.parametrize("name", SPACES)
def test_each_space_names_arguments_of_its_agent(name):
    pytest.importorskip("stable_baselines3")
    args = {key: values[0] for key, values in SPACES[name].items()}
    assert name in AGENTS and callable(agent_factory(Method(name, args), BUDGET))


@pytest.mark.parametrize("name", TUNED)
def test_shipped_settings_are_the_best_on_tuning_seeds_and_are_used(name):
    shipped = json.loads(TUNED[name].read_text())
    search, best = shipped["search"], min(shipped["trials"], key=lambda trial: trial["score"] or 1e99)
    assert best["args"].items() <= shipped["args"].items() and min(search["seeds"]) >= 1000
    (cell,) = Sweep([search["tasks"][0]["env"]], [Method(name, {"own": 1}, name)]).cells()
    assert cell.run.method == Method(name, shipped["args"] | {"own": 1}, name, cell.run.method.tuned_on)
    for other in ("BMDP-Maze-v0", "CartPole-v1", Task("BMDP-Lock-v0", {"emission": "digits"})):
        assert Sweep([other], [name]).cells()[0].run.method == Method(name)


def test_own_arguments_come_before_shipped_ones(tmp_path, monkeypatch):
    (tmp_path / "tuned").write_text(
        json.dumps(
            {
                "args": {"learning_rate": 0.5, "confidence": 0.2},
                "search": {"tasks": [{"env": "BMDP-Lock-v0", "horizon": 2}]},
            }
        )
    )
    monkeypatch.setitem(TUNED, "oracleq-latent", tmp_path / "tuned")
    result = run_one(SMALL["envs"][0], Method("oracleq-latent", {"confidence": 0.1}), episodes=1)
    assert result.settings["method"]["args"] == {"learning_rate": 0.5, "confidence": 0.1}
