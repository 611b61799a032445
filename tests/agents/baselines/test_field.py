"""PPE, HOMER and BRIEE as agents. Their mathematics is in test_field_parts.py."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

import bmdp_gym  # noqa: F401
from bmdp_agents import BrieeAgent, HomerAgent, PPEAgent
from bmdp_agents.benchmark import Method, Task, run_one
from tests.agents.running.test_actions import SPACES, Respaced

BRIEF = {
    PPEAgent: {"episodes_per_level": 12, "epochs": 2},
    HomerAgent: {"episodes_per_level": 12, "epochs": 2},
    BrieeAgent: {"episodes_per_level": 4, "rounds": 2, "updates": 2},
}
each_agent = pytest.mark.parametrize("kind", BRIEF)


def lock(horizon=3):
    return gym.make("BMDP-Lock-v0", horizon=horizon)


class Played(gym.Wrapper):
    def __init__(self, env):
        super().__init__(env)
        self.actions, self.episodes = [], 0

    def step(self, action):
        outcome = self.env.step(action)
        self.actions.append(action)
        self.episodes += outcome[2]
        return outcome


class Exit(gym.Env):
    """Action 0 ends the episode and pays `leaving`. Three actions 1 pay 1. No episode is longer than that."""

    horizon, action_space, observation_space = 5, gym.spaces.Discrete(2), gym.spaces.Discrete(4)

    def __init__(self, leaving):
        self.leaving = leaving

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += action
        reward = float(self.place == 3) if action else self.leaving * (self.place == 1)
        return self.place, reward, action == 0 or self.place == 3, False, {}


@pytest.mark.parametrize(
    ("name", "env", "episodes_per_level", "episodes"),
    [
        ("ppe", "ExoLock", 300, 1100),
        ("homer", "DiabolicalLock", 300, 1100),
        ("briee", "DiabolicalLock", 60, 1500),
    ],
)
def test_each_solves_a_small_lock_from_its_paper(name, env, episodes_per_level, episodes):
    task = Task(f"BMDP-{env}-v0", {"n_actions": 4}, horizon=3)
    method = Method(name, {"episodes_per_level": episodes_per_level})
    assert run_one(task, method, episodes=episodes, stop_when_solved=True).solved


def test_ppe_keeps_one_path_to_each_state_whatever_the_exogenous_bits():
    env = gym.make("BMDP-ExoLock-v0", horizon=3, n_actions=4)
    agent = PPEAgent(env, episodes_per_level=600, learning_rate=0.002, seed=0).learn(episodes=1200)
    reached = []
    for path in agent.paths:
        env.reset()
        reached.append([env.step(action)[4]["latent_state"] for action in path][-1])
    assert sorted(reached) == [0, 1, 2]


def test_homer_tells_live_from_dead_whatever_the_scale():
    env = lock()
    seen = gym.wrappers.TransformObservation(env, lambda row: 1000 * row + 5000, None)
    agent = HomerAgent(seen, episodes_per_level=300, seed=0).learn(episodes=300)
    batch = env.unwrapped.batch(200, 0)
    batch.reset()
    observations = 1000 * batch.step(np.arange(200) % 4)[0] + 5000
    assert adjusted_rand_score(batch.states == 2, agent.decode(observations, 1)) == 1
    assert not agent.decode(observations, 2).any()


@each_agent
def test_a_saved_run_goes_on_as_if_unbroken_and_counts_every_episode(kind, tmp_path):
    whole, parts, before = Played(lock()), Played(lock()), torch.get_rng_state()
    unbroken = kind(whole, seed=1, **BRIEF[kind]).learn(episodes=45)
    agent = kind(parts, seed=1, **BRIEF[kind])
    for episodes in (17, 22, 6):
        agent = kind.load(agent.learn(episodes=episodes).save(tmp_path / "agent"), parts)
    assert parts.actions == whole.actions
    assert (agent.num_episodes, agent.num_timesteps) == (whole.episodes, len(whole.actions)) == (45, 135)
    observations, state = (
        np.random.default_rng(0).normal(size=(30, *whole.observation_space.shape)),
        np.arange(30) % 3,
    )
    assert (agent.predict(observations, state)[0] == unbroken.predict(observations, state)[0]).all()
    assert torch.equal(before, torch.get_rng_state())


@each_agent
def test_composite_and_shifted_actions_are_played_like_plain_ones(kind, tmp_path):
    runs = []
    for name in (None, *SPACES):
        path = kind(env := Respaced(name), seed=0, **BRIEF[kind]).learn(episodes=17).save(tmp_path / "agent")
        agent = kind.load(path, env).learn(episodes=23)
        observation, _ = env.reset(seed=0)
        env.step(agent.predict(observation, episode_start=True)[0])
        env.step(agent.predict([observation] * 3, episode_start=True)[0][2])
        runs.append(env.taken)
    assert runs[1:] == [runs[0]] * len(SPACES)


def test_saved_agents_predict_without_torch_and_new_ones_name_the_extra(tmp_path):
    for kind, options in BRIEF.items():
        kind(lock(), seed=0, **options).learn(episodes=36).save(tmp_path / kind.__name__)
    program = """
import sys
sys.modules["torch"] = None
import gymnasium as gym, bmdp_agents
env = gym.make("bmdp_gym:BMDP-Lock-v0", horizon=3)
for name in sys.argv[1:]:
    print(getattr(bmdp_agents, name).load(name).predict(env.reset()[0], episode_start=True)[0])
bmdp_agents.PPEAgent(env)
"""
    command = [sys.executable, "-c", program, *(kind.__name__ for kind in BRIEF)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert [action in "0123" for action in done.stdout.split()] == [True] * 3
    assert "PPEAgent needs torch: pip install 'bmdp-gym[deep]'" in done.stderr


@each_agent
@pytest.mark.parametrize(("leaving", "best"), [(0.5, 1), (2, 2)])
@pytest.mark.filterwarnings("error")
def test_episodes_may_end_early(kind, leaving, best):
    env = Exit(leaving)
    options = {"rounds": 1, "updates": 2} if kind is BrieeAgent else {"epochs": 2}
    agent = kind(env, episodes_per_level=40, seed=0, **options).learn(episodes=400)
    observation, state, over, earned = env.reset()[0], np.array([0]), False, 0
    while not over:
        action, state = agent.predict(observation, state)
        observation, reward, over, *_ = env.step(action)
        earned += reward
    assert earned == best


def test_episodes_begun_for_an_earlier_level_are_not_mixed_in():
    copies = gym.make_vec("BMDP-ExoLock-v0", 7, horizon=2, n_actions=3)
    agent = PPEAgent(copies, episodes_per_level=8, epochs=1, seed=0)
    # Seven end at a time. Of the second seven, one completes level 0 and six are too old for level 1.
    assert [agent.learn(episodes=7).level for _ in range(4)] == [0, 1, 1, 2]


@each_agent
@pytest.mark.parametrize(
    "options", [{"episodes_per_level": 0}, {"learning_rate": 0}, {"hidden": "wide"}, {"horizon": None}]
)
def test_bad_settings_are_named(kind, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        kind(lock(), **options)
