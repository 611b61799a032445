"""What callbacks find, judged against Stable-Baselines3's own `DummyVecEnv`."""

from copy import deepcopy
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common import callbacks
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from bmdp_agents import Agent, TabularAgent
from tests.agents.toys import Counter, Listener, Tape, lock


class Telling(gym.Wrapper):
    def __init__(self, ending):
        super().__init__(Counter([2], ending))
        self.observation_space = gym.spaces.Dict(counts=self.env.observation_space)

    def reset(self, **options):
        return {"counts": self.env.reset(**options)[0].copy()}, {}

    def step(self, action):
        counts, *outcome, _ = self.env.step(action)
        return {"counts": counts.copy()}, *outcome, {"step": int(counts[1]), "more": {"action": int(action)}}


def two_copies(mode, make):
    return SyncVectorEnv([make] * 2, autoreset_mode=mode)


KINDS = {"single": lambda make: make()} | {mode.value: partial(two_copies, mode) for mode in AutoresetMode}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_locals_and_the_vec_env_give_what_a_dummy_vec_env_does(kind, ending):
    make, steps = partial(Telling, ending), []
    agent = Listener(kind(make), seed=0)
    agent.learn(4 * agent.n_envs, lambda seen, _: steps.append(deepcopy({**seen, "self": None})))
    reference, adapted = DummyVecEnv([make] * agent.n_envs), Listener(kind(make)).get_env()
    np.testing.assert_equal(dict(adapted.reset()), dict(reference.reset()))
    assert len(steps) == 4
    for number, seen in enumerate(steps):
        observations, *expected = reference.step(seen["actions"])
        for found in (
            adapted.step(seen["actions"]),
            [seen[key] for key in ("new_obs", "rewards", "dones", "infos")],
        ):
            np.testing.assert_equal(list(found[1:3]), expected[:2])
            assert found[0]["counts"].shape == (agent.n_envs, 3) and type(found[3]) is list
            np.testing.assert_equal(found[0]["counts"][:, 1:], observations["counts"][:, 1:])
            if number < 2:  # the first column counts resets, and the agent makes a seeded one of its own
                np.testing.assert_equal(found[3], expected[2])


def test_a_callback_changes_no_episode_even_if_it_uses_the_environment_at_their_ends(tmp_path):
    def meddle(seen, _):
        if seen["dones"][0]:
            seen["self"].env.reset(seed=1)

    whole, pieces = Tape(lock(emission="latent")), Tape(lock(emission="latent"))
    TabularAgent(whole, seed=0).learn(episodes=20)
    path = TabularAgent(pieces, seed=0).learn(callback=lambda *_: None, episodes=10).save(tmp_path / "agent")
    Agent.load(path, pieces).learn(callback=meddle, episodes=10)
    assert pieces.actions == whole.actions


@pytest.mark.filterwarnings("ignore:Evaluation environment is not wrapped")
@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
def test_a_gymnasium_vector_environment_comes_as_a_vec_env(mode):
    options = {"horizon": 3, "emission": "latent", "reward_probability": 1.0}
    agent = TabularAgent(gym.make_vec("BMDP-Lock-v0", 2, vectorization_mode=mode, **options), seed=0)
    copies = agent.learn(episodes=80).get_env()
    assert isinstance(copies, VecEnv) and copies is agent.get_env()
    assert copies.get_attr("horizon") == [3, 3] and not copies.has_attr("nothing")
    assert evaluate_policy(agent, copies, n_eval_episodes=6) == (1, 0)


def test_callbacks_can_ask_for_an_environment_of_text():
    agent = Listener(gym.make("BMDP-TextRooms-v0", horizon=3))
    assert agent.learn(100, callbacks.StopTrainingOnMaxEpisodes(2)).num_timesteps == 6


def test_the_episode_buffer_agrees_with_the_monitor(tmp_path):
    agent = Listener(env := Monitor(Counter()), seed=0).learn(episodes=105)
    returns, lengths, times = ([each[key] for each in agent.ep_info_buffer] for key in "rlt")
    assert (returns, lengths) == (env.get_episode_rewards()[5:], env.get_episode_lengths()[5:])
    assert times == sorted(times) and times[0] > 0
    assert [each["r"] for each in Listener.load(agent.save(tmp_path / "agent")).ep_info_buffer] == returns


def test_resetting_the_counts_keeps_what_was_learned():
    whole, pieces = Tape(lock()), Tape(lock())
    TabularAgent(whole, seed=0).learn(45)
    agent = (
        TabularAgent(pieces, seed=0).learn(30, reset_num_timesteps=False).learn(15, reset_num_timesteps=True)
    )
    assert (agent.num_timesteps, agent.num_episodes, len(agent.ep_info_buffer)) == (15, 5, 5)
    assert pieces.actions == whole.actions
