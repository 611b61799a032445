from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv

from bmdp_agents import Agent, DecodingAgent
from tests.agents.toys import AGENTS, Counter, Listener, greedy_value, lock


def sb3(makers):
    from stable_baselines3.common.vec_env import DummyVecEnv

    class Copying(DummyVecEnv):
        """DummyVecEnv keeps the last observation by reference, which a reused buffer would spoil."""

        def __init__(self):
            super().__init__(
                [lambda m=m: gym.wrappers.TransformObservation(m(), np.copy, None) for m in makers]
            )

    return Copying()


def synchronous(mode, makers):
    copies = [lambda m=m: gym.wrappers.TransformObservation(m(), np.copy, None) for m in makers]
    return SyncVectorEnv(copies, autoreset_mode=mode)


VECTORS = {mode.value: partial(synchronous, mode) for mode in AutoresetMode} | {"sb3": sb3}


@pytest.mark.parametrize("vector", VECTORS.values(), ids=VECTORS)
@pytest.mark.parametrize("ending", ["terminated", "truncated"])
@pytest.mark.parametrize("horizon", [None, 25])
def test_no_transition_crosses_a_reset(vector, ending, horizon):
    agent = Listener(vector([partial(Counter, (1, 3, 20), ending)] * 3), horizon=horizon, seed=0)
    agent.learn(100).learn(episodes=20)
    for each in agent.heard:
        episode, step, action = each.observations.T
        assert (episode == episode[0]).all() and (np.diff(step) == 1).all() and step[0] in (0, 16)
        assert (action[1:] == each.actions + 1).all() and (step[1:] == each.rewards).all()
        assert each.terminated == (step[-1] != 16 and ending == "terminated")
    assert agent.num_episodes == sum(each.observations[-1, 1] != 16 for each in agent.heard) >= 20
    pending = sum(len(each.actions) for each in agent._progress.running.values())
    assert agent.num_timesteps == sum(len(each.actions) for each in agent.heard) + pending


@pytest.mark.parametrize("vector", VECTORS.values(), ids=VECTORS)
def test_the_default_agent_solves_a_lock_from_four_copies(vector):
    agent = DecodingAgent(vector([partial(lock, 4)] * 4), seed=0).learn(episodes=100)
    assert (agent.horizon, agent.num_episodes, agent.num_timesteps) == (4, 100, 400)
    assert greedy_value(agent, lock(4)) > 0.45


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_wrapped_native_vector_environment_resumes_exactly(mode, tmp_path):
    def make():
        copies = gym.make_vec("BMDP-Lock-v0", 4, horizon=4, autoreset_mode=mode)
        return gym.wrappers.vector.RecordEpisodeStatistics(copies)

    whole = DecodingAgent(make(), seed=0).learn(episodes=80)
    path = DecodingAgent(make(), seed=0).learn(20).learn(28).save(tmp_path / "agent")
    resumed = Agent.load(path, make()).learn(episodes=68)
    assert np.array_equal(resumed.tracker.log.observations, whole.tracker.log.observations)
    assert greedy_value(resumed, lock(4)) > 0.45


@pytest.mark.parametrize("name", ["tabular", "url", "pcid"])
def test_the_other_agents_learn_from_copies(name):
    assert AGENTS[name](gym.make_vec("BMDP-Lock-v0", 4, horizon=3), seed=0).learn(120).num_episodes == 40


@pytest.mark.parametrize(("make", "horizon"), [(lock, 3), (Counter, None)])
def test_worker_processes_are_asked_for_the_horizon(make, horizon):
    copies = AsyncVectorEnv([make] * 2)
    try:
        agent = Listener(copies).learn(episodes=4)
        assert agent.horizon == horizon and len(agent.heard) >= 4
    finally:
        copies.close()


def test_copies_that_outlast_the_horizon_are_refused():
    with pytest.raises(ValueError, match="max_episode_steps=2"):
        Listener(SyncVectorEnv([partial(Counter, [9])] * 2), horizon=2).learn(20)
