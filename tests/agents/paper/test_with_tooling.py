"""The paper's agents, and PCID, behind the interface that all agents share."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import bmdp_gym  # noqa: F401
from bmdp_agents import Agent, PACAgent, PCIDAgent, URLAgent, diagnose
from bmdp_agents.learners import OracleQ

LOCK = "BMDP-LockGaussian-v0"
TINY = dict(n_states=3, restarts=2, learner_episodes=1, rounds=2, batch=5, eval_episodes=10)  # 164 episodes
AGENTS = {
    "pac": partial(PACAgent, decoder="kmeans", learner="oracleq", **TINY),
    "url-kmeans": partial(URLAgent, batch=20, match_labels=True),
    "url-dbscan": partial(URLAgent, decoder="dbscan", batch=20),
    "url-gmm": partial(URLAgent, decoder="gmm", batch=20),
    "pcid": partial(PCIDAgent, episodes_per_level=60, min_cluster_size=3),
    "pcid-neural": partial(PCIDAgent, episodes_per_level=60, min_cluster_size=3, regressor="neural"),
}


class Taped(gym.Wrapper):
    def __init__(self):
        super().__init__(gym.make(LOCK, horizon=2))
        self.actions = []

    def step(self, action):
        self.actions.append(action)
        return super().step(action)


class OwnLearner(OracleQ):
    pass


class OwnDecoder:
    def refit(self, experience, rng):
        self.names = rng.permutation(3)

    def decode(self, observations, levels):
        return self.names[observations[:, :3].argmax(axis=1)]


@pytest.mark.parametrize("name", [*AGENTS, "own parts"])
def test_saving_and_loading_equals_one_run(name, tmp_path):
    parts = {} if name in AGENTS else {"decoder": OwnDecoder(), "learner": OwnLearner}
    make = AGENTS.get(name, partial(PACAgent, **parts, **TINY))
    whole, pieces = Taped(), Taped()
    expected = make(whole, seed=0).learn(episodes=164)
    agent = make(pieces, seed=0)
    for episodes in (33, 117, 14):
        agent.learn(episodes=episodes).predict(np.zeros(5), episode_start=True)
        agent = Agent.load(agent.save(tmp_path / "agent.zip"), pieces, **parts)
    assert pieces.actions == whole.actions
    rows = np.random.default_rng(0).random((50, 5))
    assert agent.decode(rows, 1).tolist() == expected.decode(rows, 1).tolist()


@pytest.mark.parametrize("name", ["pac", "url-kmeans", "pcid"])
def test_stable_baselines3_evaluates_and_checkpoints_it(name, tmp_path):
    pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
    from stable_baselines3.common.env_util import make_vec_env

    judge = make_vec_env(LOCK, 2, seed=0, env_kwargs={"horizon": 2})
    evaluation = EvalCallback(judge, eval_freq=100, verbose=0, log_path=tmp_path)
    AGENTS[name](Taped(), seed=0).learn(200, [evaluation, CheckpointCallback(200, tmp_path)])
    assert evaluation.evaluations_timesteps == [100, 200]
    assert Agent.load(tmp_path / "rl_model_200_steps.zip").num_timesteps == 200


@pytest.mark.parametrize(
    "make", [partial(URLAgent, learning_rate=0.1), partial(PCIDAgent, episodes_per_level=400)]
)
def test_it_learns_from_a_vector_environment(make):
    agent = make(gym.make_vec(LOCK, 3, horizon=2), seed=0).learn(episodes=900)
    assert diagnose(agent, gym.make(LOCK, horizon=2)).value > 0.45
