"""A copy that is given a new generator in mid-episode keeps the present and draws a future of its own."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import bmdp_gym


def branch(env, seed):
    twin = copy.deepcopy(env)
    twin.np_random = np.random.default_rng(seed)
    return twin


@pytest.mark.parametrize("env_id", bmdp_gym.ENV_IDS)
def test_the_new_generator_alone_decides_the_future(env_id):
    env = gym.make(env_id, horizon=6)
    env.reset(seed=0), env.step(0)
    first, again, other = ([twin.step(0) for _ in range(5)] for twin in (branch(env, k) for k in (1, 1, 2)))
    assert data_equivalence(first, again, exact=True)
    assert not data_equivalence(first[0], other[0])


def test_branches_follow_the_transition_probabilities_and_leave_the_original_alone():
    env, twin = (gym.make("BMDP-RiverSwim-v0", emission="latent") for _ in range(2))
    env.reset(seed=0), twin.reset(seed=0)
    assert np.mean([branch(env, seed).step(1)[0] for seed in range(300)]) == pytest.approx(0.6, abs=0.08)
    assert [env.step(1) for _ in range(20)] == [twin.step(1) for _ in range(20)]


@pytest.mark.parametrize("vectorised", [False, True])
@pytest.mark.parametrize("n_chains", [40, 400])  # few chains are drawn many steps ahead, and many one step
def test_exogenous_chains_go_on_from_the_present(vectorised, n_chains):
    options = {"id": "BMDP-LockGaussian-v0", "emission": "onehot", "n_chains": n_chains, "noise": 0}
    env = gym.make_vec(num_envs=1, **options) if vectorised else gym.make(**options)
    action = [0] if vectorised else 0

    def chains(env):
        return env.step(action)[0].ravel()[3:].reshape(-1, 4).argmax(axis=1)

    env.reset(seed=0)
    present = [chains(env) for _ in range(4)][-1]
    changed = np.array([chains(branch(env, seed)) != present for seed in range(30)])
    assert changed.mean() == pytest.approx(0.1 * 3 / 4, abs=0.025)
    assert not changed.all(axis=0).any()


def test_an_emitted_observation_follows_the_new_generator():
    env = bmdp_gym.EmitObservation(gym.make("FrozenLake-v1", is_slippery=False))
    env.reset(seed=0)
    first, again, other = (branch(env, seed).step(0)[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
