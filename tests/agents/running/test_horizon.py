"""The horizon that `horizon="auto"` infers from the episodes."""

import io
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

from bmdp_agents import Agent, DecodingAgent, TabularAgent
from tests.agents.toys import Tape

every_agent = pytest.mark.parametrize("make", [DecodingAgent, TabularAgent])


class Savings(gym.Env):
    """The first action pays 1 at once, or 1.05 at the end. Shows that choice. The last length is repeated."""

    observation_space, action_space = gym.spaces.Discrete(3), gym.spaces.Discrete(2)

    def __init__(self, lengths=(20,), terminates=True):
        self.lengths, self.terminates = list(lengths), terminates

    def reset(self, *, seed=None, options=None):
        self.left, self.shown = self.lengths.pop(0) if self.lengths[1:] else self.lengths[0], 0
        return 0, {}

    def step(self, action):
        reward = float(self.shown == action == 0)
        self.left, self.shown = self.left - 1, self.shown or 1 + int(action)
        reward += 1.05 * (self.shown == 2 and not self.left)
        return self.shown, reward, self.terminates and not self.left, not (self.terminates or self.left), {}


class Keeper:
    """A learner that keeps what it is taught."""

    def __init__(self, spec, rng):
        self.spec, self.episodes = spec, []

    def act(self, level, state):
        assert level < (self.spec.horizon or 1)
        return 0

    greedy = act

    def update(self, episode):
        self.episodes.append(episode)

    @property
    def lengths(self):
        return [len(episode.actions) for episode in self.episodes]


@every_agent
@pytest.mark.filterwarnings("error:The best action depends")
def test_a_late_reward_is_not_discounted_and_the_plain_loop_still_works(make):
    agent = make(Savings(), seed=0).learn(episodes=30)
    assert (agent.horizon, agent.discount) == (20, 1)
    assert agent.predict(0, episode_start=True)[0] == agent.predict(0)[0] == 1


@every_agent
def test_the_first_episodes_are_taught_again_whole(make):
    assert make(Savings(), learner=Keeper).learn(episodes=5).learner.lengths == [20] * 5


@every_agent
def test_copies_that_are_in_mid_episode_at_the_change_lose_nothing(make):
    agent = make(gym.vector.SyncVectorEnv([Savings] * 5), learner=Keeper).learn(episodes=10)
    assert agent.learner.lengths == [20] * 10


@every_agent
@pytest.mark.parametrize(("odd", "segments"), [(7, [7]), (40, [16, 4, 16, 4])])
def test_one_other_length_withdraws_it_for_good_and_no_step_is_lost(make, odd, segments):
    agent = make(Savings([20] * 4 + [odd, 20]), learner=Keeper, discount=0.9).learn(episodes=9)
    assert (agent.horizon, agent.discount, agent.learner.spec.discount) == (None, 0.9, 0.9)
    assert agent.num_timesteps == sum(agent.learner.lengths) == 160 + odd
    assert agent.learner.lengths == [16, 4] * 4 + segments + [16, 4] * 4
    assert sum(episode.terminated for episode in agent.learner.episodes) == 9


def test_a_copy_that_has_gone_further_prevents_it():
    copies = gym.vector.SyncVectorEnv([partial(Savings, [9]), partial(Savings, [2])])
    agent = TabularAgent(copies, Keeper)
    agent.learn(episodes=8, callback=lambda *_: agent.horizon is None)
    assert agent.num_episodes >= 8


@pytest.mark.parametrize(("env", "horizon"), [(Savings(terminates=False), "auto"), (Savings(), None)])
def test_neither_a_time_limit_nor_a_stated_none_gives_one(env, horizon):
    assert TabularAgent(env, horizon=horizon).learn(episodes=6).horizon is None


def test_one_that_there_is_no_room_for_is_reported_and_training_goes_on():
    row_mb = DecodingAgent(Savings())._reader.row_bytes / 2**20
    agent = DecodingAgent(Savings([40]), memory_mb=60 * row_mb)
    with pytest.warns(UserWarning, match="40 steps, yet rewards stay discounted.*memory_mb"):
        agent.learn(episodes=5)
    assert (agent.horizon, agent.num_episodes) == (None, 5)


@every_agent
@pytest.mark.parametrize("saved_at", [2, 4])
def test_a_saved_run_adopts_and_withdraws_it_as_an_unbroken_one_does(make, saved_at):
    whole, pieces = (Tape(Savings([20] * 6 + [25])) for _ in range(2))
    make(whole, seed=0).learn(episodes=9)
    file = make(pieces, seed=0).learn(episodes=saved_at).save(io.BytesIO())
    assert Agent.load(file, pieces).learn(episodes=9 - saved_at).horizon is None
    assert np.array_equal(pieces.actions, whole.actions)
