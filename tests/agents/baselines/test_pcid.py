from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score

import bmdp_gym  # noqa: F401
from bmdp_agents import PCIDAgent
from bmdp_agents.baselines.pcid import plan
from bmdp_agents.baselines.pcid_decoding import Recipe, fit_linear, forward
from bmdp_agents.benchmark import Method, Task, run_one

PUBLISHED = {"penalty": 0, "whiten": False}


def lock(horizon=3, **options):
    return gym.make("BMDP-LockGaussian-v0", horizon=horizon, **options)


@pytest.mark.parametrize(
    ("options", "switch"),
    [
        ({}, 0.5),
        ({"regressor": "neural"}, 0.2),
        (PUBLISHED, 0.2),
        ({**PUBLISHED, "regressor": "neural"}, 0.2),
    ],
)
def test_it_solves_the_gaussian_lock(options, switch):
    task = Task("BMDP-LockGaussian-v0", {"switch": switch}, horizon=3, checkpoints=12)
    assert run_one(task, Method("pcid", options), episodes=3600, stop_when_solved=True).solved


@pytest.mark.parametrize(("scale", "shift", "noise"), [(1, 0, 0.1), (1000, 5000, 0.1), (1, 0, 0)])
@pytest.mark.parametrize("regressor", ["linear", "neural"])
@pytest.mark.filterwarnings("error")
def test_levels_are_decoded_one_after_another(regressor, scale, shift, noise):
    env = lock(switch=0.2, noise=noise)
    space = gym.spaces.Box(-1e6, 1e6, (6,))
    seen = gym.wrappers.TransformObservation(env, lambda row: row * scale + shift, space)
    agent = PCIDAgent(seen, regressor=regressor, episodes_per_level=400, seed=0).learn(episodes=400)
    batch = env.unwrapped.batch(200, 0)
    batch.reset()
    observations = batch.step(np.arange(200) % 4)[0] * scale + shift
    assert adjusted_rand_score(batch.states, agent.decode(observations, 1)) == 1
    assert not agent.decode(observations, 2).any()


@pytest.mark.parametrize(("min_size", "n_states"), [(10, 3), (11, 2), (60, 1)])
def test_k_falls_until_each_cluster_is_large_enough(min_size, n_states):
    one_hots = np.eye(3)[[0] * 50 + [1] * 50 + [2] * 10]
    recipe = Recipe("linear", 0, 4, min_size, whiten=False)
    assert recipe.fit(one_hots, one_hots, np.random.default_rng(0)).n_states == n_states


def test_the_linear_regressor_is_scikit_learns_ridge():
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(50, 4)), rng.normal(size=(50, 3))
    X -= X.mean(axis=0)
    expected = Ridge(0.3 * 50).fit(X, targets).predict(X)
    assert forward(fit_linear(X, targets, 3, 0.3, 0), X) == pytest.approx(expected)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 10_000))
def test_no_policy_beats_the_plan(seed):
    rng = np.random.default_rng(seed)
    transitions = [rng.dirichlet(np.ones(after), (before, 2)) for before, after in [(1, 3), (3, 2)]]
    rewards, final = [rng.normal(size=(n, 2)) for n in (1, 3)], rng.normal(size=2)

    def value(first, second):
        later = [rewards[1][s, a] + transitions[1][s, a] @ final for s, a in enumerate(second)]
        return rewards[0][0, first[0]] + transitions[0][0, first[0]] @ later

    best = max(value([a], rest) for a, *rest in product(range(2), repeat=4))
    assert value(*plan(transitions, rewards, final)) == pytest.approx(best)


def test_it_copes_with_episodes_that_end_before_the_horizon():
    env = gym.make("FrozenLake-v1", desc=["SFG", "HHH"], is_slippery=False)
    agent = PCIDAgent(env, horizon=8, episodes_per_level=100, min_cluster_size=5, seed=0).learn(episodes=800)
    observation, _ = env.reset()
    state, rewards, ended = (np.zeros(1, int),), [], False
    while not ended and len(rewards) < 8:
        action, state = agent.predict(observation, state)
        observation, reward, ended, _, _ = env.step(action)
        rewards.append(reward)
    assert sum(rewards) == 1


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("n_states", 0),
        ("regressor", "nn"),
        ("penalty", -1),
        ("episodes_per_level", 0),
        ("min_cluster_size", 0),
        ("horizon", None),
    ],
)
def test_a_bad_argument_is_named(option, value):
    with pytest.raises(ValueError, match=option):
        PCIDAgent(lock(), **{option: value})
