import ast
import configparser
import subprocess
import sys
from pathlib import Path

import pytest

import bmdp_agents
import bmdp_gym

# A module may import those of its own layer and of lower ones. Whatever is not listed joins the parts.
LAYERS = {"protocols": 0, "decoders": 1, "learners": 1, "benchmark": 3, "cli": 4}
JOINING = 2
SLOW = {"torch", "stable_baselines3", "sklearn", "skops", "matplotlib", "pandas", "dask", "scipy.stats"}
SLOW |= {"scipy.optimize"}


def imports(package):
    """(importing module, imported name) pairs, with those inside functions."""
    root = Path(package.__file__).parent
    for path in root.rglob("*.py"):
        source = path.relative_to(root).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((source, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import, which this test cannot follow"
                yield from ((source, [*node.module.split("."), alias.name]) for alias in node.names)


def test_imports_run_one_way():
    wrong = []
    for (part, *_), (package, *inside) in imports(bmdp_agents):
        if package == "bmdp_agents" and inside and inside[0] != part:
            here, there = LAYERS.get(part, JOINING), LAYERS.get(inside[0], JOINING)
            if there > here or there == here < JOINING:
                wrong.append(f"{part} imports {'.'.join(inside)}")
    assert not wrong


def test_the_environments_do_not_know_the_agents():
    assert [source for source, name in imports(bmdp_gym) if name[0] == "bmdp_agents"] == []


@pytest.mark.parametrize(
    "program",
    [
        "import bmdp_gym, bmdp_agents",
        """
import gymnasium as gym
from bmdp_agents import DecodeObservation, DecodingAgent, check_learner, diagnose
env = gym.make("bmdp_gym:BMDP-Lock-v0", horizon=3)
agent = DecodingAgent(env).learn(episodes=20, callback=lambda *_: True, progress_bar=True)
DecodingAgent.load(agent.save("agent"), env).predict(env.reset()[0])
str(diagnose(agent, env))
""",
    ],
    ids=["import", "default agent"],
)
def test_slow_libraries_are_not_imported_unless_used(program, tmp_path):
    command = [sys.executable, "-c", f"{program}\nimport sys; print(*sys.modules)"]
    loaded = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert not SLOW & set(loaded.split())


def test_every_public_name_resolves():
    assert all(getattr(bmdp_agents, name).__name__ == name for name in bmdp_agents.__all__)
    assert set(bmdp_agents.__all__) <= set(dir(bmdp_agents))
    assert not hasattr(bmdp_agents, "NoSuchAgent")


def test_setup_cfg_lists_every_package():
    config = configparser.ConfigParser()
    config.read(Path(__file__).parents[1] / "setup.cfg", encoding="utf-8")
    roots = [Path(package.__file__).parent for package in (bmdp_gym, bmdp_agents)]
    found = {
        ".".join(path.parent.relative_to(root.parent).parts) for root in roots for path in root.rglob("*.py")
    }
    assert set(config["options"]["packages"].split()) == found
