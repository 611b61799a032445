import configparser
import subprocess
import sys
from pathlib import Path

import pytest

import bmdp_agents
import bmdp_gym

SLOW = {"torch", "stable_baselines3", "sklearn", "skops", "matplotlib", "pandas", "dask", "scipy.stats"}
SLOW |= {"scipy.optimize"}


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
    assert all(getattr(bmdp_agents, name).__name__.endswith(name) for name in bmdp_agents.__all__)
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
