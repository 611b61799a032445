import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents import DecodingAgent, TabularAgent
from bmdp_agents.running import collector
from tests.agents.toys import AGENTS, Counter, Listener, OptimisticQ, Tape, greedy_value, lock

every_agent = pytest.mark.parametrize("make", AGENTS.values(), ids=AGENTS)


@every_agent
def test_short_calls_with_predictions_between_equal_one_long_call(make):
    whole, pieces = Tape(lock()), Tape(lock())
    make(whole, seed=1).learn(120)
    agent = make(pieces, seed=1).learn(episodes=7).learn(50)
    agent.predict(pieces.observation_space.sample(), episode_start=True)
    agent.learn(0).learn(49)
    assert pieces.actions == whole.actions
    assert (agent.num_episodes, agent.num_timesteps) == (40, 120)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.integers(0, 40), max_size=6))
def test_any_division_of_a_stationary_run_gives_the_same_run(counts):
    whole, pieces = Tape(gym.make("FrozenLake-v1")), Tape(gym.make("FrozenLake-v1"))
    TabularAgent(whole, "qlearning", seed=0).learn(sum(counts))
    agent = TabularAgent(pieces, "qlearning", seed=0)
    for count in counts:
        agent.learn(count)
    assert pieces.actions == whole.actions


def test_the_agent_and_the_environment_have_separate_seeds():
    def first_observations(**seeds):
        return {each.observations[0].tobytes() for each in Listener(lock(), **seeds).learn(episodes=5).heard}

    assert first_observations(seed=0, env_seed=7) == first_observations(seed=1, env_seed=7)
    assert not first_observations(env_seed=7) & first_observations(env_seed=8)
    assert len(first_observations(seed=0) | first_observations(seed=1)) == 10


def test_trajectories_survive_a_reused_buffer_and_actions_that_start_at_one():
    agent = Listener(Counter(), seed=0).learn(episodes=6)
    for number, each in enumerate(agent.heard, start=1):
        episode, step, action = each.observations.T
        assert (episode == number).all() and step.tolist() == list(range(len(step)))
        assert (action[1:] == each.actions + 1).all() and (step[1:] == each.rewards).all()
    assert agent.predict(np.zeros(3))[0] == 1


@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_a_stationary_episode_comes_in_overlapping_segments(ending):
    heard = Listener(Counter([40], ending)).learn(episodes=1).heard
    assert [each.observations[[0, -1], 1].tolist() for each in heard] == [[0, 16], [16, 32], [32, 40]]
    assert [each.terminated for each in heard] == [False, False, ending == "terminated"]


def test_a_given_horizon_ends_the_episode():
    agent = Listener(Counter([40]), horizon=4).learn(episodes=2)
    assert [(len(each.actions), each.terminated) for each in agent.heard] == [(4, True)] * 2
    assert agent.discount == 1


def test_an_endless_episode_is_an_error_only_when_counting_episodes(monkeypatch):
    monkeypatch.setattr(collector, "MAX_EPISODE_STEPS", 160)
    agent = Listener(Counter([-1]))
    with pytest.raises(RuntimeError, match=r"not ended after 160 steps.*total_timesteps"):
        agent.learn(episodes=1)
    assert agent.learn(400).num_timesteps == 560


def _raise(error):
    def fault(*_):
        raise error

    return fault


FAULTS = {
    "raises": (_raise(OSError("simulator crashed")), OSError, "simulator crashed"),
    "interrupt": (_raise(KeyboardInterrupt("now")), KeyboardInterrupt, "now"),
    "nan": (lambda obs, *rest: (obs * np.nan, *rest), ValueError, "NaN"),
    "inf": (lambda obs, *rest: (obs + np.inf, *rest), ValueError, "infinite"),
    "shape": (lambda obs, *rest: (obs[1:], *rest), ValueError, "shape"),
    "batch": (lambda obs, *rest: (obs[None], *rest), ValueError, "shape"),
    "reward": (lambda obs, _, *rest: (obs, np.nan, *rest), ValueError, "reward"),
}


@pytest.mark.parametrize(("fault", "error", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_in_mid_episode_is_named_and_keeps_what_was_learned(fault, error, message):
    env = Tape(lock(), at=30 * 3 + 2, fault=fault)
    agent = DecodingAgent(env, seed=0)
    with pytest.raises(error, match=message):
        agent.learn(episodes=100)
    assert agent.num_episodes == 30
    assert greedy_value(agent, env) > 0.45
    assert agent.learn(episodes=5).num_episodes == 35


@every_agent
def test_every_agent_goes_on_after_the_environment_raises(make):
    agent = make(Tape(lock(), at=17, fault=_raise(OSError())), seed=0)
    with pytest.raises(OSError):
        agent.learn(episodes=30)
    assert agent.learn(episodes=30).num_episodes == 35


@pytest.mark.parametrize("failing_call", range(1, 12))
def test_an_agent_is_usable_after_its_learner_raises_even_in_a_rebuild(failing_call):
    calls = []

    class Failing(OptimisticQ):
        def update(self, episode):
            calls.append(episode)
            if len(calls) == failing_call:
                raise KeyboardInterrupt
            super().update(episode)

    agent = DecodingAgent(env := lock(), learner=Failing, seed=0)
    with pytest.raises(KeyboardInterrupt):
        agent.learn(episodes=20)
    assert 0 <= greedy_value(agent, env) <= 0.5
    before = agent.num_episodes
    assert agent.learn(episodes=5).num_episodes == before + 5


@pytest.mark.parametrize("use", [lambda env: env.reset(), lambda env: env.step(1)], ids=["reset", "step"])
def test_an_episode_is_cut_if_the_environment_was_used_between_calls(use):
    env = Counter([5])
    agent = Listener(Tape(env)).learn(2)
    use(env)
    agent.learn(episodes=1)
    assert [each.observations[:, 0].tolist()[:3] for each in agent.heard] == [[1] * 3, [env.buffer[0]] * 3]
    assert [(len(each.actions), each.terminated) for each in agent.heard] == [(2, False), (5, True)]


def test_any_other_use_leaves_the_episode_running_and_the_environment_as_it_was():
    agent = Listener(env := Counter([5])).learn(2)
    env.lengths, _ = [3], env.np_random.random()
    for twin in copy.deepcopy(env), pickle.loads(pickle.dumps(env)):
        assert twin.step(1)[0][1] == 3 and twin.reset()[0][1] == 0
    assert [len(each.actions) for each in agent.learn(episodes=1).heard] == [5]
    agent.learn(1)
    del agent
    assert not {"reset", "step"} & vars(env).keys()


@pytest.mark.parametrize(("scale", "shift"), [(1000, 0), (1, -1), (100, -500)])
def test_large_and_negative_rewards_are_learned(scale, shift):
    env = gym.wrappers.TransformReward(lock(4), lambda reward: scale * reward + shift)
    assert greedy_value(DecodingAgent(env, seed=0).learn(episodes=150), env) > 0.45


def test_the_progress_bar_counts_this_call(capsys):
    agent = Listener(lock()).learn(episodes=2).learn(episodes=7, progress_bar=True)
    assert "7/7" in capsys.readouterr().err
    agent.learn(10, progress_bar=True)
    assert "10/10" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Listener(gym.make("Pendulum-v1")), "continuous actions"),
        (lambda: Listener(None), "env must be"),
        (lambda: Listener(lock(), horizon=0), "horizon"),
        (lambda: Listener(lock(), horizon=10**9), "limited to 100,000"),
        (lambda: Listener(lock(), horizon=None, discount=1), "discount"),
        (lambda: Listener(lock(), seed=-1), "seed"),
        (lambda: Listener(lock()).learn(), "how long"),
        (lambda: Listener(lock()).learn(-1), "total_timesteps"),
        (lambda: Listener(lock()).learn(float("inf")), "total_timesteps"),
        (lambda: Listener(lock()).learn(episodes=2.5), "episodes"),
        (lambda: Listener(lock()).learn(3, callback=4), "callback"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_an_id_and_a_whole_float_will_do():
    assert Listener("BMDP-Lock-v0").learn(1e2).num_episodes == 10
