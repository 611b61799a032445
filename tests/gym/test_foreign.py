"""Other people's environments: from_toy_text and EmitObservation."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from bmdp_gym import EmitObservation, decoding_error, from_toy_text

TAXI = next(env_id for env_id in gym.registry if env_id.startswith("Taxi"))


def value_iteration(env, horizon, combine):
    table = env.unwrapped.P
    values = dict.fromkeys(table, 0.0)
    for _ in range(horizon):
        values = {
            state: combine(
                [sum(p * (r + (not done) * values[t]) for p, t, r, done in row) for row in rows.values()]
            )
            for state, rows in table.items()
        }
    return sum(p * values[state] for state, p in enumerate(env.unwrapped.initial_state_distrib))


def mean(values):
    return sum(values) / len(values)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("FrozenLake-v1", {}),
        ("FrozenLake8x8-v1", {"is_slippery": False}),
        ("CliffWalking-v1", {}),
        ("CliffWalking-v1", {"is_slippery": True}),
        (TAXI, {}),
        (TAXI, {"is_rainy": True}),
    ],
)
def test_values_match_value_iteration_on_gymnasiums_tables(env_id, options):
    original = gym.make(env_id, **options)
    env = from_toy_text(original, horizon=20)
    assert env.mdp.n_states == original.observation_space.n
    assert env.optimal_value == pytest.approx(value_iteration(original, 20, max))
    assert env.uniform_value == pytest.approx(value_iteration(original, 20, mean))


def test_a_state_that_ends_only_some_episodes_keeps_its_value():
    original = gym.make("FrozenLake-v1", is_slippery=False)
    original.unwrapped.P[0][2] = [(0.5, 1, 0.3, True), (0.5, 1, 0.0, False)]
    assert from_toy_text(original, horizon=9).uniform_value == pytest.approx(
        value_iteration(original, 9, mean)
    )


def test_taxi_keeps_one_copy_of_its_tables():
    env = from_toy_text(TAXI)
    assert env.horizon == 200
    assert len(pickle.dumps(env)) < 30e6


def test_environments_without_a_full_table_are_refused():
    with pytest.raises(ValueError, match="no transition table"):
        from_toy_text("CartPole-v1")
    with pytest.raises(ValueError, match="fickle passenger"):
        from_toy_text(gym.make(TAXI, fickle_passenger=True))
    with pytest.raises(ValueError, match="needs a Discrete observation space"):
        EmitObservation(gym.make("CartPole-v1"))
    with pytest.raises(TypeError, match="needs an emission"):
        decoding_error(gym.make("CartPole-v1"))


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "CliffWalking-v1", TAXI])
def test_emitting_changes_nothing_but_the_observation(env_id):
    plain, env = gym.make(env_id), EmitObservation(gym.make(env_id))
    assert env.reset(seed=0)[1]["latent_state"] == plain.reset(seed=0)[0]
    residuals = []
    for action in np.random.default_rng(0).integers(4, size=300).tolist():
        (state, *outcome, _), (observation, *shown_outcome, info) = plain.step(action), env.step(action)
        assert (info["latent_state"], shown_outcome) == (state, outcome)
        residuals.append(observation - env.emission.means[state])
        if any(outcome[1:]):
            plain.reset(), env.reset()
    assert np.shape(residuals) == (300, 32)
    assert np.std(residuals) == pytest.approx(0.1, abs=0.005)
    assert decoding_error(env, samples=5000) == 0


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped version")
def test_emitted_noise_follows_the_seed_and_the_vectors_follow_the_instance():
    env, other = (EmitObservation(gym.make("FrozenLake-v1"), instance=instance) for instance in (0, 1))
    check_env(env, skip_render_check=True)
    first = env.reset(seed=1)[0]
    assert 0 < abs(first - env.reset(seed=2)[0]).max() < 1 < abs(first - other.reset(seed=1)[0]).max()
    assert np.array_equal(gym.make(env.spec).reset(seed=1)[0], first)
    twin = copy.deepcopy(env)
    assert data_equivalence(env.step(1), twin.step(1), exact=True)
