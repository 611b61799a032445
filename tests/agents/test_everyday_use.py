"""The default agent and wrapper on observations and environments as users bring them."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import TransformObservation

from bmdp_agents import DecodeObservation, DecodingAgent, diagnose
from bmdp_agents.decoders.mixtures import FAMILIES
from tests.agents.toys import Tape, greedy_value, lock, tutorial_q_learning

pytestmark = pytest.mark.filterwarnings("error")

CHANGES = {
    "scaled": lambda row: 1000 * row,
    "shifted": lambda row: row + 1000,
    "float64": lambda row: row.astype(float),
    "constant columns": lambda row: np.r_[row, np.float32([7, 0])],
    "uint8": lambda row: np.clip(120 * row + 60, 0, 255).astype(np.uint8),
}


def sure_lock(**options):
    return lock(reward_probability=1.0, **options)


def changed(env, change):
    row = change(env.observation_space.high)
    low = 0 if row.dtype == np.uint8 else -1e5
    return TransformObservation(env, change, spaces.Box(low, 1e5 if low else 255, row.shape, row.dtype))


def in_parts(env):
    n = env.observation_space.shape[0] - env.unwrapped.horizon - 1
    parts = spaces.Tuple([spaces.Box(-9, 9, (2,)), spaces.Box(-900, 900, (n - 2,), float)])
    return TransformObservation(
        env,
        lambda row: {"parts": (row[:2], 100 * row[2:n].astype(float)), "level": int(row[n:].argmax())},
        spaces.Dict(parts=parts, level=spaces.Discrete(env.unwrapped.horizon + 1)),
    )


def lose_connection(*_):
    raise ConnectionError


@pytest.mark.parametrize("emission", ["gaussian", "bits"])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_units_and_types_leave_the_states_as_they_are(emission, change):
    env = changed(sure_lock(emission=emission), change)
    agent = DecodingAgent(env, seed=0).learn(episodes=40)
    report = diagnose(agent, env, episodes=50)
    assert (agent.n_states, report.verdict) == (3, "solved") and report.accuracy > 0.99
    row = env.reset(seed=0)[0]
    assert agent.decode(row) == agent.decode(row.tolist()) == agent.decode(row.astype(float))


@pytest.mark.parametrize("options", [{"noise": 0}, {"horizon": 1}, {"emission": "latent"}])
def test_degenerate_observations_are_decoded(options):
    env = sure_lock(**options)
    assert greedy_value(DecodingAgent(env, seed=0).learn(episodes=40), env) > 0.9


def test_blank_observations_are_one_state():
    assert DecodingAgent(changed(lock(), np.zeros_like), seed=0).learn(episodes=20).n_states == 1


@pytest.mark.parametrize("emission", FAMILIES)
def test_the_default_agent_opens_the_lock_under_each_mixture(emission):
    env = sure_lock(horizon=5, emission=emission)
    assert greedy_value(DecodingAgent(env, seed=0).learn(episodes=60), env) > 0.9


@pytest.mark.parametrize("mode", AutoresetMode)
def test_dict_and_tuple_observations_pass_through_a_vector_environment(mode):
    copies = SyncVectorEnv([lambda: in_parts(sure_lock())] * 3, autoreset_mode=mode)
    agent = DecodingAgent(copies, seed=0).learn(episodes=60)
    assert diagnose(agent, in_parts(sure_lock()), episodes=50).verdict == "solved"


def test_the_wrapper_reads_dicts_and_goes_on_after_the_environment_raises():
    env = DecodeObservation(in_parts(Tape(sure_lock(), 50, lose_connection)), seed=0)
    with pytest.raises(ConnectionError):
        tutorial_q_learning(env, 20)
    Q = tutorial_q_learning(env, 200)
    (label, _), total = env.reset(seed=0), 0
    for _ in range(3):
        label, reward, *_ = env.step(Q[label].argmax())
        total += reward
    assert total == 1


def test_learning_goes_on_after_one_copy_of_a_vector_environment_raises():
    agent = DecodingAgent(SyncVectorEnv([sure_lock, lambda: Tape(sure_lock(), 50, lose_connection)]), seed=0)
    with pytest.raises(ConnectionError):
        agent.learn(episodes=40)
    assert (agent.num_episodes, agent.num_timesteps) == (32, 98)
    assert greedy_value(agent.learn(episodes=20), sure_lock()) > 0.9


def test_a_tuple_of_discrete_parts_on_a_stationary_task():
    agent = DecodingAgent(gym.make("Blackjack-v1"), seed=0).learn(episodes=100)
    assert agent.decode((20, 10, 0)) == agent.decode([20, 10, False]) != agent.decode((13, 10, 0))
