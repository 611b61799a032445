import gc
import io
import weakref
from contextlib import contextmanager

import gymnasium as gym
import numpy as np
import pytest

from bmdp_agents import Agent, DecodeObservation, DecodingAgent, PACAgent, PCIDAgent, TabularAgent, URLAgent
from tests.agents.toys import AGENTS, Counter, Listener, Tape, lock


@contextmanager
def no_cycle_collection():
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@pytest.mark.parametrize("make", AGENTS.values(), ids=AGENTS)
def test_a_finished_agent_is_freed_at_once(make):
    with no_cycle_collection():
        agent = make(lock(), seed=0).learn(44, lambda *_: True, progress_bar=True)
        loaded = Agent.load(agent.save(io.BytesIO()), lock()).learn(4)
        alive = [weakref.ref(each) for held in (agent, loaded) for each in (held, held.env, held._levels)]
        del agent, loaded
        assert [each() for each in alive] == [None] * 6


def test_a_finished_deep_agent_is_freed_at_once():
    rnd = pytest.importorskip("bmdp_agents.baselines.rnd")
    rnd.RNDAgent(lock())  # torch's first optimiser imports modules, whose tracebacks hold the caller
    with no_cycle_collection():
        model = weakref.ref(rnd.RNDAgent(lock()).learn(episodes=2).model)
        assert model() is None


def untouched(width):
    """An environment that fails if it is played."""
    env = Counter()
    env.observation_space, env.reset = gym.spaces.Box(0, 1, (width,)), None
    return env


@pytest.mark.parametrize("make", [*AGENTS.values(), DecodeObservation], ids=[*AGENTS, "wrapper"])
def test_an_episode_that_cannot_fit_is_refused_with_its_size(make):
    with pytest.raises(ValueError, match="would need 38,147 MB"):
        make(untouched(100_000), horizon=100_000)


@pytest.mark.parametrize("make", [DecodingAgent, DecodeObservation])
def test_a_log_that_cannot_fit_names_the_memory_that_would_do(make):
    with pytest.raises(ValueError, match=r"would need 1145 MB.*allow that much with memory_mb=1145"):
        make(untouched(10_000), horizon=10_000)
    make(untouched(10_000), horizon=10_000, memory_mb=1145)


def test_a_long_horizon_of_small_observations_needs_no_setting():
    assert DecodingAgent(Counter([3]), horizon=30_000, seed=0).learn(episodes=1).num_timesteps == 3


def test_a_table_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(ValueError, match="would need 2,344 MB"):
        TabularAgent(Counter(), "oracleq", horizon=100_000)
    with pytest.raises(ValueError, match="would need 2,344 MB"):
        URLAgent(Counter(), n_states=1024, horizon=100_000)


def pac(env, **options):
    return PACAgent(env, "kmeans", "oracleq", n_states=3, **options)


TYPED = {
    DecodingAgent: "pool_levels memory_mb discount horizon seed env_seed",
    TabularAgent: "table_size max_return",
    URLAgent: "learning_rate confidence batch_growth stability match_labels standardise pool_levels",
    pac: "epsilon delta decoder_error decoder_delta fix_labels pool_levels",
    PCIDAgent: "regressor penalty whiten",
    (lambda env, **options: Listener(env).learn(1, **options)): "progress_bar reset_num_timesteps",
}


@pytest.mark.parametrize(("make", "name"), [(make, name) for make in TYPED for name in TYPED[make].split()])
def test_a_value_of_the_wrong_type_is_named(make, name):
    for value in ("no", (0, 3), [0.3], float("nan")):
        with pytest.raises(ValueError, match=f"{name} must be"):
            make(lock(), **{name: value})


def paying(reward):
    return gym.wrappers.TransformReward(Counter([2]), lambda _: reward)


@pytest.mark.parametrize(
    "reward", [np.array([2.0]), np.array(2), [2], np.float32(2), np.array([[2]])], ids=repr
)
def test_a_reward_may_come_in_an_array(reward):
    agent = Listener(paying(reward)).learn(2, lambda seen, _: seen["rewards"].tolist() == [2])
    assert agent.heard[0].rewards.tolist() == [2, 2]


@pytest.mark.parametrize(
    "reward", [None, np.ones(2), "much", {}, [[1], 2], 10**400], ids=lambda r: f"{r!r:.9}"
)
def test_any_other_reward_is_named(reward):
    with pytest.raises(ValueError, match="must be one finite number"):
        Listener(paying(reward)).learn(1)


def test_the_old_gym_interface_is_named():
    with pytest.raises(ValueError, match="step must return"):
        Listener(Tape(Counter(), 1, lambda *result: result[:4])).learn(1)
    env = Counter()
    env.reset = lambda seed: np.zeros(3)
    with pytest.raises(ValueError, match="reset must return"):
        Listener(env).learn(1)


def test_the_advice_for_continuous_actions_works():
    with pytest.raises(ValueError, match="choices") as caught:
        Listener(env := gym.make("Pendulum-v1"))
    advice = str(caught.value).partition(" and use ")[2].rstrip(".")
    discrete = eval(advice, {"gymnasium": gym, "env": env, "choices": np.float32([[-2], [2]])})
    assert Listener(discrete).learn(5).n_actions == 2
