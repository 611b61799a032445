import sys

import pytest

from bmdp_agents.benchmark import Budget, Sweep, load_sweep
from bmdp_agents.benchmark.sweeping.sweep_file import NAMED_SWEEPS

TEXT = """\
horizons = [3, 4]
seeds = 2
episodes = 50

[envs."bruit élevé"]
env = "BMDP-Lock-v0"
args = { noise = 0.2 }
episodes = 60

[envs.BMDP-DeepSea-v0]
horizons = [5]

[agents.random]

[agents.tuned]
agent = "oracleq-latent"
grid = { learning_rate = [0.1, 1.0], confidence = [0.0, 0.1] }
envs = ["bruit élevé"]
steps = 70
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **options):
        (tmp_path / "sweep.toml").write_bytes(text.encode(encoding))
        return load_sweep(tmp_path / "sweep.toml", **options)

    return load


def rows(sweep):
    return [(c.run.task.label, c.run.task.horizon, c.run.method.label, c.run.budget) for c in sweep.cells()]


def test_an_agents_settings_come_before_the_tasks_and_the_sweeps(load):
    assert rows(load(TEXT)) == [
        ("bruit élevé", 3, "random", Budget(60)),
        ("bruit élevé", 3, "tuned", Budget(70, "steps")),
        ("bruit élevé", 4, "random", Budget(60)),
        ("bruit élevé", 4, "tuned", Budget(70, "steps")),
        ("BMDP-DeepSea-v0", 5, "random", Budget(50)),
    ]
    assert len(load(TEXT).cells()[1].candidates) == 4


def test_overrides_pick_by_label_and_come_before_everything(load):
    sweep = load(TEXT).override(agents=["tuned"], horizons=[7], episodes=5, seeds=9, env_args={"switch": 0.2})
    assert rows(sweep) == [("bruit élevé switch=0.2", 7, "tuned", Budget(5))]
    cell = sweep.cells()[0]
    assert (cell.seeds, cell.run.task.args, len(cell.candidates)) == (9, {"noise": 0.2, "switch": 0.2}, 4)


def test_a_budget_per_level_follows_the_horizon_in_tuning_too(load):
    sweep = load(TEXT + "per_level = true\ntuning_horizon = 2").override(agents=["tuned"])
    assert [cell.run.budget.amount for cell in sweep.cells()] == [210, 280]
    assert {run.budget for cell in sweep.cells() for run in cell.tuning_runs({})} == {Budget(140, "steps")}
    assert {cell.run.budget for cell in sweep.override(episodes=5).cells()} == {Budget(5)}


def test_varied_arguments_make_tasks_and_agents_of_their_own(load):
    text = TEXT.replace("args = { noise = 0.2 }", "vary = { noise = [0.1, 0.2] }").replace("grid =", "vary =")
    cells = load(text).override(agents=["tuned"], horizons=[3], vary={"switch": [0.3]}).cells()
    assert len(cells) == 8 and cells[-1].run.task.args == {"noise": 0.2, "switch": 0.3}
    assert cells[-1].run.task.label == "bruit élevé noise=0.2 switch=0.3"
    assert cells[-1].run.method.label == "tuned learning_rate=1.0 confidence=0.1"


def test_seeds_may_start_elsewhere_but_not_among_those_of_tuning(load):
    sweep = load("first_seed = 1000\n" + TEXT)
    assert [run.seed for run in sweep.override(agents=["random"]).cells()[0].runs({})] == [1000, 1001]
    with pytest.raises(ValueError, match="tuned on seeds from 1,000"):
        sweep.cells()


def test_a_file_from_a_windows_editor(load):
    assert load(TEXT.replace("\n", "\r\n"), "utf-8-sig").cells() == load(TEXT).cells()
    for encoding in ("utf-16", "cp1252"):
        with pytest.raises(ValueError, match="save it again as UTF-8"):
            load(TEXT, encoding)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds =", "sedes =", "unknown key 'sedes': did you mean 'seeds'"),
        ("grid =", "gird =", "agents.tuned 'gird': did you mean 'grid'"),
        ("seeds = 2", "seeds = true", "seeds must be a whole number"),
        ("episodes = 60", "threshold = nan", "threshold in envs.bruit élevé must be a number, not nan"),
        ("seeds = 2", "seeds = 2.5", "seeds must be a whole number above 0, not 2.5"),
        ("seeds = 2", "seeds = 5000", "from 1 to 1,000"),
        ("[3, 4]", "[3, 0]", "horizons must be a list"),
        ("[0.1, 1.0]", "0.1", "must be a table of lists"),
        ("steps = 70", "steps = 70\nepisodes = 1", "not both"),
        ('envs = ["bruit élevé"]', 'envs = ["bruit eleve"]', "did you mean 'bruit élevé'"),
        ("steps = 70", "per_level = true", "per_level needs the agent's own budget"),
        ("[envs.BMDP-DeepSea-v0]", "[envs.noise-0.2]", "a label with a dot needs quotes"),
        ("episodes = 60", "eval_episodes = 1_000_001", "from 1 to 1,000,000"),
        ("episodes = 60", "checkpoints = 1_000_001", "from 1 to 1,000,000"),
        ("seeds = 2", "seeds = ", "line 2"),
        ("seeds = 2", "# " + "x" * 10**6, "larger than"),
        ("[0.0, 0.1]", str(list(range(60_000))), "combinations"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_named(load, tmp_path, old, new, message):
    with pytest.raises(ValueError, match=message):
        load(TEXT.replace(old, new)).cells()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"oracleq-latent"', '"own_agents:Scripted"'),
        ('"BMDP-Lock-v0"', '"own_agents:BMDP-Lock-v0"'),
        ("[agents.random]", '[agents."own_agents:Scripted"]'),
        ("[agents.random]", '[agents.decoding]\nargs = { decoder = "own_agents:Scripted" }'),
        ("[agents.random]", '[agents.decoding]\ngrid = { learner = ["auto", "own_agents:Scripted"] }'),
        ("seeds = 2", 'metrics = { depth = "own_agents:Scripted" }'),
        ("seeds = 2", 'vary = { emission = ["own_agents:Scripted"] }'),
        ("noise = 0.2", 'emission = "own_agents:Scripted"'),
    ],
)
def test_a_file_imports_nothing_unless_allowed(load, own_agents, old, new):
    with pytest.raises(ValueError, match="--allow own_agents"):
        load(TEXT.replace(old, new), allow=["own_agents_too"])
    assert load(TEXT.replace(old, new), allow=["own_agents"]).agents
    assert "own_agents" not in sys.modules


def test_labels_and_our_own_prefix_may_hold_a_colon(load):
    text = TEXT.replace("bruit élevé", "lock: noisy").replace('"BMDP-Lock-v0"', '"bmdp_gym:BMDP-Lock-v0"')
    assert rows(load(text))[0][0] == "lock: noisy"


def test_a_default_horizon_is_the_same_run_as_a_stated_one():
    stated = Sweep(["BMDP-Lock-v0"], ["random"], horizons=[10])
    assert Sweep(["BMDP-Lock-v0"], ["random"]).cells() == stated.cells()


def test_too_many_runs_are_refused():
    with pytest.raises(ValueError, match="over 100,000 runs"):
        Sweep(["BMDP-Lock-v0"], ["random"], horizons=range(1, 10**4), seeds=1000).cells()
    with pytest.raises(ValueError, match="over 100,000 envs and agents"):
        Sweep([f"env {k}" for k in range(400)], [f"agent {k}" for k in range(400)])


@pytest.mark.parametrize("name", NAMED_SWEEPS)
def test_named_sweeps_are_sound(name):
    from bmdp_agents.benchmark.sweeping.runner import check

    sweep = load_sweep(name)
    assert sweep.description
    for cell in {(cell.run.method.label): cell for cell in sweep.cells()}.values():
        check(cell)
    for cell in {(cell.run.task.label): cell for cell in reversed(sweep.cells())}.values():
        check(cell)
