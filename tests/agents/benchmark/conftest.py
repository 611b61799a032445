import os
import sys

import pytest

OWN_AGENTS = '''
import os, pathlib, time
import numpy as np
from bmdp_gym.planning import optimal_policy


class Scripted:
    """Plays `action` until told to stop. Its policy turns optimal after `knows_after` episodes."""

    def __init__(self, env, seed, knows_after=10**9, action=0):
        self.env, self.seed, self.knows_after, self.action = env, seed, knows_after, action
        self.played, self.num_episodes = 0, 0  # the second is a lie
        self.best = optimal_policy(env.unwrapped.mdp)

    def learn(self, total_timesteps):
        while True:
            self.env.reset(seed=7)
            while not self.env.step(self.action)[2]:
                pass
            self.played += 1

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        level = state or 0
        actions = self.best[level, observation[:, :3].argmax(axis=1)]
        return (actions if self.played >= self.knows_after else (actions + 2) % 4), level + 1


class Raises(Scripted):
    def learn(self, total_timesteps):
        raise RuntimeError("out of ideas")


class Crashes(Scripted):
    def learn(self, total_timesteps):
        os._exit(3)


class Stalls(Scripted):
    """Writes its process id to `flag` and hangs, unless that has been done before."""

    def __init__(self, env, seed, flag):
        super().__init__(env, seed, knows_after=5)
        self.flag = pathlib.Path(flag)

    def learn(self, total_timesteps):
        if not self.flag.exists():
            self.flag.write_text(str(os.getpid()))
            time.sleep(300)
        super().learn(total_timesteps)
'''


@pytest.fixture
def own_agents(tmp_path, monkeypatch):
    """A user's module `own_agents`, which child processes can import too."""
    folder = tmp_path / "code"
    folder.mkdir()
    (folder / "own_agents.py").write_text(OWN_AGENTS)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    yield
    sys.modules.pop("own_agents", None)
