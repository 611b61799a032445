import signal
import sys

import gymnasium as gym
import pytest

from bmdp_agents import Trajectories, collect

STOPPING = """
import signal
import gymnasium as gym

class Stopping(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        if self.steps == 8:
            {stop}
        return super().step(action)

def make():
    return Stopping(gym.make("bmdp_gym:BMDP-Lock-v0", horizon=2))
"""


@pytest.mark.parametrize(
    ("stop", "status"),
    [*((f"signal.raise_signal({each:d})", 130) for each in (signal.SIGINT, signal.SIGTERM)), ("1 / 0", 1)],
)
def test_collect_keeps_the_episodes_that_ended_before_it_stopped(bmdp, tmp_path, stop, status):
    (tmp_path / "stopping.py").write_text(STOPPING.format(stop=stop))
    sys.modules.pop("stopping", None)
    assert "Saved 3 episodes" in bmdp("collect stopping:make --episodes 99 --out data", status).err
    assert Trajectories.load("data").n_steps == 6


def test_the_task_passes_from_data_to_agent_to_data(bmdp):
    task = {"id": "BMDP-Lock-v0", "horizon": 2, "args": {"instance": 5}}
    collect(gym.make(task["id"], horizon=2, instance=5), episodes=20, seed=0).save("first")
    bmdp("fit first --save agent")
    bmdp("collect --policy agent --episodes 2 --out second")
    assert Trajectories.load("second").task == task
    assert "ENV_ID" in bmdp("collect --out third", 1).err


@pytest.mark.filterwarnings("ignore:`.*` is set to None")
def test_fit_takes_a_minari_datasets_horizon_and_spares_its_files(bmdp, tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    collect(recorder := minari.DataCollector(gym.make("BMDP-Lock-v0", horizon=3)), episodes=2, seed=0)
    recorder.create_dataset("lock/random-v0")
    assert bmdp("fit lock/random-v0 --save agent --json")["horizon"] == 3
    assert "overwrite" in bmdp("fit lock/random-v0 --save lock/random-v0/data/main_data.hdf5", 1).err
