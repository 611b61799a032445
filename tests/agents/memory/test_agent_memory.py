"""The agent on tasks that need memory."""

import io

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv

from bmdp_agents import Agent, DecodingAgent, collect
from tests.agents.toys import Exact, Tape

pytestmark = pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
CORRIDOR, DOOR, END = 2, 3, 4


class TMaze(gym.Env):
    """Shows a cue, a corridor of one of these lengths, and a door, at which the cue's action pays 1."""

    observation_space, action_space = gym.spaces.Box(0, 4, (1,)), gym.spaces.Discrete(2)

    def __init__(self, lengths=(2, 3, 20)):
        self.lengths = lengths

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        self.ahead = [END, DOOR, *[CORRIDOR] * self.np_random.choice(self.lengths)]
        return np.float32([self.cue]), {}

    def step(self, action):
        shown = self.ahead.pop()
        return np.float32([shown]), float(shown == END and action == self.cue), shown == END, False, {}


def trained(env, episodes=120, **options):
    return DecodingAgent(env, Exact, seed=0, **options).learn(episodes=episodes)


def mean_return(agent, *lengths):
    return evaluate_policy(agent, DummyVecEnv([lambda: TMaze(*lengths)] * 3), 30)[0]


@pytest.fixture(scope="module")
def agent():
    return trained(TMaze())


def test_each_copy_carries_its_own_cue_under_evaluate_policy(agent):
    assert agent.horizon is None and mean_return(agent) == 1
    assert mean_return(trained(TMaze(), memory=False)) < 1


@pytest.mark.parametrize("lengths", [(2, 3, 20), (20,)], ids=["stationary", "inferred horizon"])
def test_it_learns_from_copies_whose_segments_interleave(lengths):
    agent = trained(gym.vector.SyncVectorEnv([lambda: TMaze(lengths)] * 3), 150)
    assert mean_return(agent, lengths) == 1
    assert np.mean([each["r"] for each in agent.ep_info_buffer][-40:]) > 0.8  # so training remembers too


def test_a_call_that_needs_the_history_asks_for_state(agent):
    with pytest.raises(ValueError, match=r"episode so far.*began the episode.*Pass `state`"):
        agent.predict([DOOR])
    for cue in 0, 1:
        _, state = agent.predict([cue])  # a cue needs no history, so neither argument is missed
        _, state = agent.predict([CORRIDOR], state)
        assert agent.predict([DOOR], state)[0] == cue
    with pytest.raises(ValueError, match="state must be"):
        agent.predict([DOOR], (state[0], np.zeros((2, 2), int)))


def test_the_model_says_what_is_remembered_and_plans_with_it(agent):
    model = agent.model()
    assert model.splits == ["every state remembers the label that began the episode"]
    door = agent.decode([DOOR])
    states = np.flatnonzero(model.labels == door)
    assert {model.describe(state): model.rewards[state].tolist() for state in states} == {
        f"label {door}; began with label {agent.decode([0])}": [1, 0],
        f"label {door}; began with label {agent.decode([1])}": [0, 1],
    }
    assert (model.examples(states[0]) == DOOR).all()
    policy = agent.plan([END])
    assert policy.value == pytest.approx(1, abs=1e-4)
    assert policy.predict([0], episode_start=True)[1][1].shape == (1, 2)


@pytest.mark.parametrize("saved_at", [10, 70], ids=["before the split", "after it"])
def test_a_saved_run_goes_on_exactly(saved_at):
    whole, pieces = Tape(TMaze()), Tape(TMaze())
    trained(whole, 100)
    file = trained(pieces, saved_at).save(io.BytesIO())
    loaded = Agent.load(file, pieces, decoder=Exact).learn(episodes=100 - saved_at)
    assert pieces.actions == whole.actions and loaded.memory.splits


@pytest.mark.parametrize("lengths", [(2, 3, 20), (20,)], ids=["stationary", "inferred horizon"])
def test_logged_episodes_are_enough(lengths):
    agent = DecodingAgent.from_data(collect(TMaze(lengths), episodes=80, seed=0), decoder=Exact, seed=0)
    assert mean_return(agent, lengths) == 1


class Ring(gym.Env):
    """Six cells in a ring, which show only three signs and pay nothing. Actions move either way."""

    observation_space, action_space = gym.spaces.Box(0, 2, (1,)), gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place, self.steps = 0, 0
        return np.float32([0]), {}

    def step(self, action):
        self.place, self.steps = (self.place + 2 * action - 1) % 6, self.steps + 1
        return np.float32([(0, 1, 0, 2, 2, 1)[self.place]]), 0.0, False, self.steps == 30, {}


def test_the_decoder_hears_of_history_that_no_split_captures_and_of_no_other(agent):
    assert "history matters" in trained(Ring(), 60).decoder.history_doubt
    assert agent.decoder.history_doubt is None


@pytest.mark.filterwarnings("ignore:The decoder found no clean blocks")
def test_a_maze_that_shows_only_its_walls_is_not_called_clean():
    env = gym.make("bmdp_gym:BMDP-Maze-v0", size=7, emission="latent")
    mdp = env.unwrapped.mdp
    walls = np.float32(
        [mdp.expected_next(0, here)[cell] > 0.5 for cell, here in enumerate(np.eye(mdp.n_states))]
    )
    env = gym.wrappers.TransformObservation(env, walls.__getitem__, gym.spaces.Box(0, 1, (4,)))
    decoder = DecodingAgent(env, seed=0).learn(episodes=100).decoder
    assert not decoder.clean and "history matters" in decoder.doubt
