import gymnasium as gym
import numpy as np
import pytest

from bmdp_agents import DecodingAgent, TabularAgent
from tests.agents.toys import AGENTS, Listener, lock


def play(agent, env, seed):
    """The plain loop. Gives the expected return of the actions taken."""
    (observation, info), done, value = env.reset(seed=seed), False, 0
    while not done:
        action, _ = agent.predict(observation)
        value += env.unwrapped.mdp.expected_rewards(info["level"])[info["latent_state"], action]
        observation, _, done, _, info = env.step(action)
    return value


@pytest.mark.parametrize("name", ["BMDP-Lock-v0", "BMDP-DiabolicalLock-v0"])
def test_the_plain_loop_opens_locks_that_show_their_level(name):
    env = gym.make(name, horizon=5)
    agent = DecodingAgent(env, seed=0).learn(episodes=200)
    assert np.mean([play(agent, env, seed) for seed in range(20)]) == pytest.approx(
        env.unwrapped.optimal_value
    )


@pytest.mark.parametrize("emission", ["gaussian", "bits", "latent"])
def test_a_hidden_level_is_an_error_until_state_is_passed(emission):
    env = gym.make("BMDP-LockGaussian-v0", horizon=5, emission=emission)
    agent = Listener(env, seed=0).learn(episodes=40)
    observation, _ = env.reset(seed=0)
    with pytest.raises(ValueError, match="Pass `state`"):
        agent.predict(observation)
    state, actions = None, []
    for level in range(5):
        action, state = agent.predict(observation, state, episode_start=level == 0 or None)
        actions.append(action)
    assert actions == [0, 1, 2, 3, 0]
    with pytest.raises(ValueError, match="episode_start"):
        agent.predict(observation, state)  # past the horizon, and no start was announced


def test_a_hidden_level_is_no_error_where_it_makes_no_difference():
    agent = Listener(gym.make("BMDP-LockGaussian-v0"))
    agent._greedy = lambda observations, levels: np.full(len(levels), 2)
    assert agent.predict(agent.env.reset(seed=0)[0])[0] == 2


def test_each_copy_has_a_level_of_its_own():
    agent, batch = Listener(lock(4)), np.zeros((3, *lock(4).observation_space.shape))
    _, state = agent.predict(batch, None, np.ones(3, bool))
    _, state = agent.predict(batch, state, np.array([False, True, False]))
    actions, _ = agent.predict(batch, state, np.array([False, False, True]))
    assert actions.tolist() == [2, 1, 0]
    with pytest.raises(ValueError, match="state must be"):
        agent.predict(batch[:2], state)
    with pytest.raises(ValueError, match="episode_start has 2"):
        agent.predict(batch, state, [True, False])


@pytest.mark.parametrize("make", AGENTS.values(), ids=AGENTS)
def test_one_observation_a_list_and_a_batch_agree(make):
    env = lock()
    agent, batch = make(env, seed=0).learn(episodes=30), env.unwrapped.batch(8, 0).reset()
    expected = agent.predict(batch, episode_start=True)[0].tolist()
    assert agent.predict(batch)[0].tolist() == expected
    assert [agent.predict(row.astype(float))[0] for row in batch] == expected
    assert [agent.predict(row.tolist())[0] for row in batch] == expected
    assert np.array_equal(agent.decode(batch.tolist(), 0), agent.decode(batch, 0))
    with pytest.raises(ValueError, match="NaN"):
        agent.predict(batch * np.nan)


def test_integer_observations_show_the_level_if_none_recurs_at_another():
    env = gym.wrappers.TransformObservation(
        inner := lock(emission="latent"),
        lambda state: 3 * (len(inner.unwrapped._path) - 1) + state,
        gym.spaces.Discrete(12),
    )
    assert play(TabularAgent(env, seed=0).learn(episodes=60), env, 0) == 0.5
