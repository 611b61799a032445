"""The battery `bsuite`, held to bsuite's own logger and scoring functions."""

import json
from dataclasses import replace
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

from bmdp_agents.benchmark import Method, score
from bmdp_agents.benchmark.catalogue.bsuite_tasks import bsuite_task
from bmdp_agents.benchmark.scorecard.bsuite import rules, runs, scores
from bmdp_agents.benchmark.scorecard.bsuite.rules import LOGGED, RULES
from bmdp_agents.cli import main

bsuite = pytest.importorskip("bsuite")
sweep, wrappers = import_module("bsuite.sweep"), import_module("bsuite.utils.wrappers")


def settings_of(experiment):
    return [setting for name, setting in sweep.SETTINGS.items() if name.startswith(f"{experiment}/")]


def test_it_has_every_setting_and_bsuites_lengths_and_logging():
    full, quick = (runs.runs_of(Method("random"), list(RULES), quick) for quick in (False, True))
    left_out = ("cartpole", "mountain_car", "mnist")
    assert {run.task.env for run in full} == {
        f"bsuite:{i}" for i in sweep.SWEEP if not i.startswith(left_out)
    }
    assert all(run.budget.amount == sweep.EPISODES[run.task.env.removeprefix("bsuite:")] for run in full)
    assert len(quick) == 39 and all(run in full for run in quick)
    assert {episode for episode in range(1, 10_001) if wrappers._logarithmic_logging(episode)} == LOGGED


def made_up_totals(experiment, rng):
    """An agent that errs at one rate and then at a lower one, near the limits of passing."""
    episode = np.arange(1, RULES[experiment].episodes + 1)
    early, late = (1, 0.75) if "sea" in experiment else (0.6, 0.4)
    rates = np.where(episode < rng.choice([30, 900, 3000]), early, rng.uniform(late - 0.4, late + 0.2))
    wrong = np.cumsum(rng.random(len(episode)) < rates)
    totals = {"total_bad_episodes": wrong, "total_perfect": episode - wrong, "total_regret": 2.0 * wrong}
    return pd.DataFrame({"episode": episode, "total_return": 1.1 * episode - 0.2 * wrong, **totals})


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@pytest.mark.parametrize("experiment", RULES)
def test_scores_are_bsuites_own_although_runs_stop_early(experiment, monkeypatch):
    monkeypatch.setattr(pd.Series, "append", lambda *both: pd.concat(both), raising=False)  # gone in pandas 2
    rule, rng, logs, ours = RULES[experiment], np.random.default_rng(0), [], []
    for setting in settings_of(experiment):
        totals = made_up_totals(experiment, rng)
        totals["total_regret"] /= 2 if "bandit" in experiment else 1
        logs.append(totals[totals.episode.isin(LOGGED)].assign(**setting))
        rows = (dict(zip(totals.columns.tolist(), row, strict=True)) for row in totals.to_numpy().tolist())
        ours.append((setting, next(s for row in rows if (s := rule.run_score(setting, row)) is not None)))
    theirs = import_module(f"bsuite.experiments.{experiment}.analysis").score(pd.concat(logs))
    assert 0 < theirs < 1 and rule.combine(ours) == pytest.approx(theirs)


def test_the_totals_are_those_of_bsuites_logger_and_an_abandoned_episode_counts():
    class Rows(list):
        write = list.append

    env, rows = runs.Tally("bsuite:memory_len/2", seed=0), Rows()
    env.unwrapped.source = wrappers.Logging(env.unwrapped.source, rows, log_every=True)
    for _ in range(20):
        env.reset(seed=5)
        env.step(0)
    env.reset()
    assert (env.episodes, env.steps, env.total_return) == (20, 80, rows[-1]["total_return"])
    assert 0 < rows[-1]["total_perfect"] == (env.total_return + 20) / 2 < 20


@pytest.mark.parametrize("experiment", RULES)
def test_a_task_is_bsuites_and_its_seed_fixes_its_chance(experiment):
    def play(env, seed):
        seen = [env.reset(seed=seed)[0].tolist()]
        for action in np.random.default_rng(0).integers(2, size=60):
            observation, reward, ended, _, _ = env.step(action)
            seen += [observation.tolist(), reward, ended and env.reset()[0].tolist()]
        return seen

    def parameters(source):
        layers = (source, getattr(source, "raw_env", source))
        varying = ("_rng", "_mapping_rng", "_env", "_context", "_query", "_need_umbrella")
        return [
            {k: np.asarray(v).tolist() for k, v in vars(each).items() if k not in varying} for each in layers
        ]

    env = bsuite_task(f"bsuite:{experiment}/1")
    assert parameters(env.source) == parameters(bsuite.load_from_id(f"{experiment}/1"))
    assert play(env, 1) == play(env, 1)


class Stops:
    """Tries each arm, stops learning, and then plays the best."""

    def __init__(self, env, seed):
        self.env = env

    def learn(self, total_timesteps):
        assert total_timesteps == 50
        self.best = np.argmax([(self.env.reset(), self.env.step(arm)[1])[1] for arm in range(11)])

    def predict(self, observations, **_):
        return np.array([self.best]), None


def test_the_command_scores_resumes_and_draws(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(RULES, "bandit", replace(RULES["bandit"], episodes=50))
    monkeypatch.setattr("bmdp_agents.benchmark.report.reporting._FORMATS", {"svg": {}})
    line = f"score --battery bsuite --experiments bandit --quick --agent {__name__}:Stops --json"
    assert main([*line.split(), "--out", str(tmp_path)]) == 0
    own, *published = json.loads(capsys.readouterr().out)
    assert own["bandit"] == pytest.approx(1 - 5.5 / 50 / 0.5) and (own["runs"], own["steps"]) == (3, 150)
    assert [row["overall"] for row in published] == [0.38, 0.98, 0.96]
    assert "MNIST" in (tmp_path / "scorecard/bsuite.svg").read_text(encoding="utf-8")
    monkeypatch.setattr(rules.Regret, "run_score", lambda *_: pytest.fail("it ran again"))
    again = score(f"{__name__}:Stops", tmp_path, battery="bsuite", experiments=["bandit"], quick=True)
    assert again.bandit[0] == pytest.approx(own["bandit"])


def test_the_published_means():
    means = {agent: round(float(np.mean(figures)), 2) for agent, figures in scores.PUBLISHED.items()}
    assert means == {"PPO": 0.5, "Boot DQN": 0.6, "Dreamer": 0.62}


def test_train_takes_the_prefix_and_eval_needs_only_the_file(tmp_path, capsys):
    assert main(f"train bsuite:bandit/3 --episodes 30 --agent random --save {tmp_path}/a".split()) == 0
    assert main(f"eval {tmp_path}/a --episodes 5".split()) == 0
    for name, message in (("bandit", "bandit/0 to bandit/19"), ("bandid/0", "did you mean 'bandit/0'")):
        assert main(["train", f"bsuite:{name}"]) == 1 and message in capsys.readouterr().err
