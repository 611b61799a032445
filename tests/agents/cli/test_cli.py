import shlex
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest

import bmdp_agents
import bmdp_gym
from bmdp_agents import DecodingAgent
from bmdp_agents.cli import main
from bmdp_agents.saving import read_metadata
from bmdp_gym import ENV_IDS

WRAPPED = """
from tests.agents.foreign import SAME_TASK, corridor
from tests.agents.toys import lock

def shuffled():
    return SAME_TASK["shuffled"](lock(3))
"""


def test_the_main_job(bmdp):
    printed = bmdp("train BMDP-Lock-v0 --horizon 20 --episodes 200")
    assert "200/200" in printed.err
    value, episodes, states = (line.split() for line in printed.out.splitlines())
    assert float(value[2]) >= 0.45 and value[3:7] == ["of", "an", "optimal", "0.500"]
    assert episodes[2] == "200" and states[:2] == ["states", "found"]


def test_set_reaches_the_environment(bmdp):
    facts = bmdp("train BMDP-Lock-v0 --set horizon=3 --set reward=4 --set observe_level=false --json")
    assert (facts["episodes"], facts["steps"], facts["optimal_value"]) == (200, 600, 2)
    assert facts["near_optimal"]


def test_resuming_equals_one_run_and_eval_needs_only_the_file(bmdp):
    whole = bmdp("train BMDP-Lock-v0 --horizon 6 --set switch=0.2 --episodes 16 --seed 3 --save whole --json")
    bmdp("train BMDP-Lock-v0 --horizon 6 --set switch=0.2 --episodes 9 --seed 3 --save part.zip")
    assert bmdp("train --resume part.zip --episodes 7 --seed 3 --save part.zip --json") == whole
    assert bmdp("eval part.zip --episodes 200 --seed 3 --json") == whole
    assert "keeps its settings" in bmdp("train --resume part.zip --learner psrl", 1).err
    assert bmdp("eval part.zip --horizon 7", 1).err.count("\n") == 1


def test_every_reader_uses_the_noted_task_and_says_where_it_departs(bmdp):
    bmdp("train BMDP-Lock-v0 --horizon 3 --set instance=4 --set reward=6 --episodes 60 --save a")
    for name in ("", "BMDP-Lock-v0", "bmdp_gym:BMDP-Lock-v0"):
        printed = bmdp(f"eval a {name} --episodes 20 --set instance=4")
        assert "of an optimal 3.000" in printed.out and not printed.err
    assert "made with instance=4; now using instance=5" in bmdp("eval a --episodes 5 --set instance=5").err
    assert "now using env='BMDP-DeepSea-v0'" in bmdp("eval a BMDP-DeepSea-v0", 1).err
    noted = {"id": "BMDP-Lock-v0", "horizon": 3, "args": {"instance": 4, "reward": 6}}
    assert bmdp("inspect a --out model --json")["env"] == noted


def test_a_task_that_the_file_holds_only_in_part_must_be_named(bmdp):
    noted = {"id": "BMDP-Lock-v0", "horizon": 2, "args": {"reward": 6}, "unrecorded": ["ClipReward"]}
    DecodingAgent(gym.make("BMDP-Lock-v0", horizon=2), seed=0).save("a", {"env": noted})
    assert "ClipReward, which it cannot record: name a module" in bmdp("eval a", 1).err
    printed = bmdp("eval a BMDP-Lock-v0 --episodes 5")
    assert "ClipReward" in printed.err and "of an optimal 3.000" in printed.out


def test_a_file_that_notes_no_task_still_gives_its_horizon(bmdp):
    DecodingAgent(bmdp_gym.BlockMDPEnv(bmdp_gym.tasks.lock(3), observe_level=True), seed=0).save("a")
    assert "name an ENV_ID" in bmdp("eval a", 1).err
    assert bmdp("eval a BMDP-Lock-v0 --episodes 5 --json")["horizon"] == 3


def test_resuming_keeps_the_files_own_metadata(bmdp):
    DecodingAgent(gym.make("BMDP-Lock-v0", horizon=2), seed=0).save("a", {"run": 7})
    bmdp("train BMDP-Lock-v0 --resume a --episodes 2 --save a")
    assert read_metadata("a")["run"] == 7 and read_metadata("a")["env"]["horizon"] == 2


def test_eval_of_an_agent_saved_from_python(bmdp):
    DecodingAgent(gym.make("BMDP-Lock-v0", horizon=3), seed=0).learn(episodes=60).save("agent.zip")
    assert bmdp("eval agent.zip BMDP-Lock-v0 --json")["near_optimal"]
    assert "training had 3" in bmdp("eval agent.zip BMDP-Lock-v0 --horizon 4", 1).err
    assert not bmdp("eval agent.zip BMDP-Lock-v0 --set instance=1 --json")["near_optimal"]


@pytest.mark.parametrize(
    "env",
    [{"id": "own_parts:Learner", "args": {}}, {"id": "BMDP-Lock-v0", "args": {"emission": "own_parts:X"}}],
)
def test_a_saved_file_cannot_have_a_module_imported(bmdp, env):
    agent = DecodingAgent(gym.make("BMDP-Lock-v0"), seed=0)
    agent.save("a:b.zip", metadata={"env": {**env, "horizon": 10}})
    assert "would run its code" in bmdp("eval a:b.zip", 1).err
    assert "own_parts" not in sys.modules


def test_an_own_learner_is_found_here_and_must_be_named_again(bmdp):
    trained = bmdp("train BMDP-Lock-v0 --horizon 2 --episodes 30 --learner own_parts:Learner --save a --json")
    assert "learner" in bmdp("eval a.zip", 1).err
    assert bmdp("eval a.zip --learner own_parts:Learner --episodes 200 --json") == trained


@pytest.mark.parametrize("learner", ["Interrupting", "Terminating"])
def test_ctrl_c_and_sigterm_save_what_was_learned(bmdp, learner):
    line = f"train BMDP-Lock-v0 --horizon 3 --agent latent --learner own_parts:{learner} --save a.zip"
    assert "Saved a.zip after 11 episodes" in bmdp(line, 130).err
    assert bmdp("eval a.zip --learner own_parts:Learner --json")["episodes"] == 11
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_plot(bmdp):
    assert "level" in bmdp("train BMDP-Lock-v0 --horizon 3 --episodes 30 --plot new/plot.png").out
    assert Path("new/plot.png").read_bytes().startswith(b"\x89PNG")


def test_plot_of_an_agent_on_true_states(bmdp):
    assert "level" in bmdp("train BMDP-Lock-v0 --horizon 3 --episodes 30 --agent latent --plot plot.svg").out
    assert Path("plot.svg").exists()


def test_a_foreign_environment_has_no_optimum(bmdp):
    facts = bmdp("train FrozenLake-v1 --set is_slippery=False --agent latent --steps 2000 --json")
    assert (facts["steps"], facts["value"], facts["optimal_value"]) == (2000, 1, None)


def test_an_agent_from_elsewhere_is_counted(bmdp):
    pytest.importorskip("stable_baselines3")
    assert bmdp("train BMDP-Lock-v0 --horizon 2 --agent ppo --episodes 9 --json")["steps"] == 18
    assert "own agents" in bmdp("train BMDP-Lock-v0 --agent ppo --save a.zip", 1).err


def test_list(bmdp):
    listed, text = bmdp("list --json"), bmdp("list").out
    assert set(ENV_IDS) <= set(listed["environments"]) and {"quick", "paper", "suite"} <= set(
        listed["sweeps"]
    )
    assert all(name in text for names in listed.values() for name in names)


def test_the_version_is_that_of_both_packages(bmdp):
    assert bmdp("--version").out == f"bmdp-gym {bmdp_gym.__version__}\n"
    assert bmdp_agents.__version__ == bmdp_gym.__version__


@pytest.fixture
def svg_only(monkeypatch):
    """Drawing is most of a report's time, and tests/agents/benchmark covers the other formats."""
    monkeypatch.setattr("bmdp_agents.benchmark.report.reporting._FORMATS", {"svg": {}})


def test_bench_then_report(bmdp, svg_only):
    line = (
        "bench --envs BMDP-Lock-v0 --agents latent,random --horizons 2,3 --seeds 2 --episodes 25 --out runs"
    )
    assert "more than 25 (0/2)" in bmdp(line).out
    rows = bmdp(f"{line} --json")
    assert [(row["solved"], row["median"] is None) for row in rows] == [(2, False), (0, True)] * 2
    assert bmdp("report runs --json") == rows
    assert Path("runs/report/scaling.svg").exists()


def test_labels_with_commas_can_be_picked(bmdp):
    envs = "Gaussian, noise 0.2,BMDP-Lock-v0,Bernoulli,switch 0.5"
    rows = bmdp(
        f"bench paper --envs '{envs}' --agents random --horizons 2 --seeds 1 --episodes 1 --out runs --json"
    )
    assert {row["task"] for row in rows} == {"Gaussian, noise 0.2", "BMDP-Lock-v0", "Bernoulli, switch 0.5"}


def test_gymnasiums_list_of_arguments_is_left_out_of_an_error(bmdp):
    for line in ("train BMDP-Lock-v0", "bench --envs BMDP-Lock-v0 --out runs"):
        assert bmdp(f"{line} --set nosie=1", 1).err.endswith("rotate, render_mode\n")


def test_train_and_eval_score_the_wrapped_task(bmdp):
    Path("own_parts.py").write_text(WRAPPED)
    assert bmdp("train own_parts:shuffled --episodes 60 --save a --json")["value"] == pytest.approx(0.5)
    assert bmdp("eval a.zip own_parts:shuffled --episodes 50 --json")["near_optimal"]
    facts = bmdp("train BMDP-Lock-v0 --horizon 3 --set max_episode_steps=2 --episodes 9 --json")
    assert (facts["value"], facts["optimal_value"], facts["scored_by"]) == (0, None, "returns")


def test_a_saved_skyline_keeps_the_numbers_of_foreign_states(bmdp):
    Path("own_parts.py").write_text(WRAPPED)
    assert bmdp("train own_parts:corridor --agent latent --episodes 40 --save a --json")["value"] == 1
    assert read_metadata("a.zip")["true_states"] == [["room", room] for room in range(4)]
    assert bmdp("eval a.zip own_parts:corridor --episodes 5 --json")["value"] == 1


def test_vary_then_report_against_it_skipping_a_damaged_file(bmdp, caplog, svg_only):
    bmdp("bench --envs BMDP-Lock-v0 --horizons 2 --vary noise=0.1,0.2 --seeds 2 --episodes 20 --out runs")
    damaged = next(Path("runs").glob("*decoding*.json"))
    damaged.write_text("{")
    assert "within 4×" in bmdp("report runs --x noise --y coverage --within 4").out
    assert damaged.name in caplog.text
    assert {"scaling-noise.svg", "curves-coverage.svg"} <= {
        path.name for path in Path("runs/report").iterdir()
    }


@pytest.mark.parametrize("module", ["argparse", "numpy", "gymnasium"])
def test_ctrl_c_during_start_up_prints_one_line(module):
    program = f"""
import runpy, signal, sys
class Interrupts:
    def find_spec(self, name, *_):
        if name == {module!r}:
            signal.raise_signal(signal.SIGINT)
sys.meta_path.insert(0, Interrupts())
runpy.run_module("bmdp_agents.cli", run_name="__main__")
"""
    done = subprocess.run([sys.executable, "-c", program, "list"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "bmdp: interrupted\n")


def test_bench_exits_with_an_error_if_a_run_failed(bmdp):
    line = (
        "bench --envs BMDP-Lock-v0 --agents random,own_parts:broken --seeds 1 --episodes 2 --out runs --json"
    )
    Path("own_parts.py").write_text("def broken(env, seed):\n    raise OSError('lost\\nfor good')")
    printed = bmdp(line, 1)
    assert "1 of 2 runs failed" in printed.err and "OSError: lost\nfor good" in printed.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trian", "invalid choice"),
        ("train", "name an environment"),
        ("train BMDP-Lok-v0", "did you mean 'BMDP-Lock-v0'"),
        ("train lock", "did you mean 'BMDP-Lock-v0'"),
        ("train maze", "did you mean 'BMDP-Maze-v0'"),
        ("train cartpole", "did you mean 'CartPole-v1'"),
        ("train FrozenLake-v1 --set is_slippery=no", "is_slippery must be true or false"),
        ("train FrozenLake-v1 --set slippery=false", "did you mean 'is_slippery'"),
        ("train taxi --set max_episode_steps=ten", "must be a whole number"),
        ("train BMDP-Lock-v0 --agent-set pool_levels=no", "pool_levels must be true or false"),
        ("train BMDP-Lock-v0 --agent-set discont=0.9", "did you mean 'discount'"),
        ("train BMDP-Lock-v0 --agent url-kmeans --agent-set learning_rate=0,3", "decimals with a point"),
        ("train BMDP-Lock-v0 --agent oracleq-raw --agent-set learning_rate=0,3", "decimals with a point"),
        ("train BMDP-Lock-v0 --agent ppo --agent-set learning_rate=0,3", "decimals with a point"),
        ("train BMDP-Lock-v0 --agent ppo --agent-set policy_kwargs=3", "policy_kwargs must be a table"),
        ("train BMDP-Lock-v0 --agent ablated --agent-set without=3", "without must be a list"),
        ("bench quick --vary noise --out runs", "KEY=VALUE,VALUE"),
        ("bench quick --out own_parts.py/runs", "cannot write"),
        ("report runs --within 0", "above 0"),
        ("train BMDP-Lock-v0 --horizon 0", "at least 1"),
        ("train BMDP-Lock-v0 --horizon 99999999999", "from 1 to"),
        ("train BMDP-Lock-v0 --horizon 4 --set horizon=5", "horizon"),
        ("train BMDP-Lock-v0 --episodes many", "whole number"),
        ("train BMDP-Lock-v0 --set noise", "KEY=VALUE"),
        ("train BMDP-Lock-v0 --set nosie=1", "nosie"),
        ("train BMDP-Lock-v0 --set noise=-1", "noise"),
        ("train BMDP-Lock-v0 --decoder kmaens", "kmaens"),
        ("train BMDP-Lock-v0 --learner nowhere:Learner", "nowhere"),
        ("train BMDP-Lock-v0 --save own_parts.py/a.zip", "cannot write"),
        ("train BMDP-Lock-v0 --plot plot.docx", "image's name"),
        ("train BMDP-Lock-v0 --agent random --plot plot.png", "tells states apart"),
        ("eval agent.zip --episodes 1000001", "limited to 1,000,000"),
        ("train Pendulum-v1", "Discrete"),
        ("train --resume missing.zip", "missing.zip: No such file"),
        ("eval own_parts.py", "not a file saved by"),
        ("bench --out runs", "name a sweep"),
        ("bench quik --out runs", "did you mean 'quick'"),
        ("bench missing.toml --out runs", "No such file"),
        ("bench quick --agents ppoo --out runs", "did you mean 'ppo'"),
        ("bench paper --agents pcid-publishd --out runs", "did you mean 'pcid-published'"),
        ("bench paper --envs 'Gaussian noise 0.2' --out runs", "did you mean 'Gaussian, noise 0.2'"),
        ("bench quick --horizons 5,x --out runs", "whole number"),
        ("bench quick --times-skyline 0.5 --out runs", "at least 1"),
        ("tune --agent decoding --out runs", "no arguments to search"),
        ("tune --agent ppoo --out runs", "did you mean 'ppo'"),
        ("tune --agent oracleq-raw --search learning_rate=0..1 --out runs", "0 < low < high"),
        ("tune --agent oracleq-raw --search learning_rate=0,1..0,5 --out runs", "0 < low < high"),
        ("tune --agent oracleq-raw --search lerning_rate=0.1..1 --out runs", "did you mean 'learning_rate'"),
        ("tune --agent oracleq-raw --envs frozen-lake --out runs", "give a threshold"),
        ("tune --agent oracleq-raw --out own_parts.py/runs", "cannot write"),
        ("score --agent decodng --out runs", "did you mean 'decoding'"),
        ("score --agent random --out runs --record own_parts.py/a", "cannot write"),
        ("train BMDP-Lock-v0 --horizon 100000", "too large"),
        ("bench --envs BMDP-Lock-v0 --horizons 10000 --out runs", "too large"),
        ("score --agent random --experiments catch --out runs", "bsuite alone"),
        ("report runs", "no results in runs"),
    ],
)
def test_a_mistake_gives_one_line_and_a_failing_status(bmdp, capsys, line, message):
    try:
        status = main(shlex.split(line))
    except SystemExit as stop:
        status = stop.code
    printed = capsys.readouterr()
    assert status and not printed.out and printed.err.count("\n") == 1 and message in printed.err


@pytest.mark.parametrize("line", ["--help", "list", "train BMDP-Lock-v0"])
def test_no_heavy_library_is_loaded(line):
    command = [sys.executable, "-X", "importtime", "-m", "bmdp_agents.cli", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"torch", "sklearn", "pandas", "matplotlib", "distributed", "scipy.stats"}
