"""Exogenous processes, and drawing observations together with their exogenous state."""

import gymnasium as gym
import numpy as np
import pytest

from bmdp_gym import sample_observations
from bmdp_gym.emissions import Distracted, Drifting, FlippingBits, Gaussian, Looks

EXACT = Gaussian(2, noise=0)


def test_the_exogenous_state_is_the_one_that_is_shown():
    emission = Drifting(FlippingBits(Distracted(EXACT, 1, loudness=1, noise=0), 2), 1)
    states = np.arange(50) % 2
    observations, exogenous, categorical = sample_observations(emission, states, seed=0)
    assert categorical.tolist() == [True, True, True, False]
    expected = np.hstack([np.eye(2)[states], np.eye(4)[exogenous[:, 0].astype(int)], exogenous[:, 1:]])
    assert observations == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "options", "width"),
    [
        ("Lock", {}, 0),
        ("DistractedLock", {}, 8),
        ("ExoLock", {"exo_bits": 7}, 7),
        ("ChainLock", {}, 492),
        ("MultiMaze", {}, 8),
        ("TextRooms", {}, 2),
        ("Maze", {"sprites": 3, "observe_level": True}, 15),
        ("Maze", {"jitter": 1}, 0),
        ("Procedural", {"n_exogenous": 9}, 9),
    ],
)
def test_every_exogenous_state_is_reported(name, options, width):
    env = gym.make(f"BMDP-{name}-v0", **options)
    observations, exogenous, categorical = sample_observations(env, [0, 1, 2], [0, 1, 1], seed=0)
    assert exogenous.shape == (3, width) and categorical.shape == (width,)
    assert all(observation in env.observation_space for observation in observations)


@pytest.mark.parametrize(
    ("states", "levels", "message"),
    [
        ([0, 3], 0, r"states\[1\] is 3, but must be below 3"),
        ([0], 11, r"levels\[0\] is 11"),
        ([-1], 0, "cannot be negative"),
        ([0.5], 0, "must be one or more integers"),
        ([0, 1, 2], [0, 1], "levels must be one integer or 3"),
    ],
)
def test_bad_states_and_levels_are_named(states, levels, message):
    with pytest.raises(ValueError, match=message):
        sample_observations(gym.make("BMDP-Lock-v0"), states, levels)


@pytest.mark.parametrize(
    ("emission", "correlations"),
    [
        (FlippingBits(EXACT, 2, flip=0.2, n_fixed=1), [1, 0.6]),
        (Distracted(EXACT, 2, n_values=2, redraw=0.3, noise=0, n_fixed=1), [1, 1, 0.7, 0.7]),
        (Drifting(EXACT, 1, memory=0.8), [0.8]),
    ],
)
def test_a_process_is_stationary_and_as_slow_as_stated(emission, correlations):
    rng, zeros = np.random.default_rng(0), np.zeros(20_000, dtype=int)
    first, carry = emission.sample(zeros, zeros, emission.initial(len(zeros), rng), rng)
    second, _ = emission.sample(zeros, zeros, carry, rng)
    measured = [np.corrcoef(*pair)[0, 1] for pair in zip(first.T[2:], second.T[2:], strict=True)]
    assert measured == pytest.approx(correlations, abs=0.02)
    assert second.std(axis=0) == pytest.approx(first.std(axis=0), abs=0.02)


def test_each_look_is_as_likely():
    shown = sample_observations(Looks(Gaussian(6, noise=0), 3), np.ones(9000, dtype=int), seed=0).observations
    assert shown.mean(axis=0) == pytest.approx([0, 0, 0, 1 / 3, 1 / 3, 1 / 3], abs=0.02)
