import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import bmdp_gym  # noqa: F401
from bmdp_agents import DecodingAgent, Experience
from bmdp_agents.benchmark import Method, Task, run_one
from bmdp_agents.benchmark.catalogue.variants import inverse
from bmdp_agents.decoders.inverse import InverseDecoder
from bmdp_agents.decoders.inverse.model import nearest, place_codes
from bmdp_agents.decoders.inverse.training import even_actions, later_rows
from bmdp_agents.protocols import NONE
from tests.agents.running.test_actions import SPACES, Respaced


def corridors(n, rng):
    """Three walkers on five cells each, shown one-hot. The actions move the first."""
    moves, places = rng.integers(2, size=(n, 3)), np.zeros((n, 3), np.int64)
    for step in range(1, n):
        places[step] = np.clip(places[step - 1] + 2 * moves[step - 1] - 1, 0, 4)
    zeros, successors = np.zeros(n, np.int64), np.append(np.arange(1, n), NONE)
    rows = np.eye(5, dtype=np.uint8)[places].reshape(n, -1)
    return Experience(rows, zeros, moves[:, 0], zeros, successors, zeros + NONE), places[:, 0]


@pytest.mark.parametrize("forward_weight", [0, 0.1])
def test_it_keeps_the_walker_that_the_actions_move(forward_weight):
    rng, decoder = np.random.default_rng(0), InverseDecoder(forward_weight=forward_weight, batch_size=128)
    decoder.refit(corridors(3000, rng)[0], rng)
    fresh, states = corridors(500, rng)
    assert adjusted_rand_score(states, decoder.decode(fresh.observations, fresh.levels)) > 0.95


def test_only_new_observations_change_the_model():
    rng, decoder = np.random.default_rng(0), InverseDecoder(updates=2)
    first, second, codes = corridors(50, rng)[0], corridors(50, rng)[0], []
    for experience in (first, first, second):
        decoder.refit(experience, rng)
        codes.append(decoder.model.codes.tolist())
    assert codes[0] == codes[1] != codes[2]


def test_it_solves_a_lock_online():
    assert run_one(
        Task("BMDP-Lock-v0", horizon=3), Method("inverse"), episodes=800, stop_when_solved=True
    ).solved


def test_composite_and_shifted_actions_are_played_like_plain_ones():
    envs = [Respaced(name) for name in (None, *SPACES)]
    for env in envs:
        DecodingAgent(env, InverseDecoder(updates=2), seed=0).learn(episodes=6)
    assert [env.taken for env in envs[1:]] == [envs[0].taken] * len(SPACES)


def test_a_sweep_passes_its_arguments_to_the_decoder():
    assert inverse(gym.make("BMDP-Lock-v0"), max_steps=2).decoder.settings.max_steps == 2
    with pytest.raises(ValueError, match="max_stepz"):
        run_one(Task("BMDP-Lock-v0"), Method("inverse", {"max_stepz": 2}), episodes=1)


def test_a_saved_agent_goes_on_as_if_unbroken(tmp_path):
    env, decoder = gym.make("BMDP-Lock-v0", horizon=2), InverseDecoder(hidden=8, updates=4)
    whole = DecodingAgent(env, decoder, seed=0).learn(episodes=6)
    path = DecodingAgent(env, decoder, seed=0).learn(episodes=3).save(tmp_path / "agent")
    resumed = DecodingAgent.load(path, env).learn(episodes=3)
    assert np.array_equal(resumed.decoder.model.codes, whole.decoder.model.codes)


@pytest.mark.parametrize("successors", [[NONE], [1, NONE], [1, 2, NONE]])
@pytest.mark.filterwarnings("error")
def test_identical_rows_are_one_state(successors):
    decoder, zeros = InverseDecoder(), np.zeros(len(successors), np.int64)
    rows = np.ones((len(zeros), 3))
    decoder.refit(
        Experience(rows, zeros, zeros, zeros, np.array(successors), zeros), np.random.default_rng(0)
    )
    assert not decoder.decode(rows, zeros).any()


def test_pairs_stop_where_the_record_does():
    rows, steps = later_rows(np.array([1, 2, NONE, 4, NONE]), np.array([0, 0, 1, 3]), np.array([1, 2, 3, 3]))
    assert (rows.tolist(), steps.tolist()) == ([1, 2, 2, 4], [1, 2, 1, 1])


def test_weights_even_out_the_actions_of_each_label():
    weights = even_actions(np.array([NONE, NONE, 7, 7, 7, 7]), np.array([0, 0, 0, 0, 0, 1]))
    assert weights == pytest.approx([1, 1, 2 / 3, 2 / 3, 2 / 3, 2])


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(1, 12), st.sampled_from([0, 0.1, 3]))
def test_far_clouds_get_a_code_each(clouds, noise):
    rng = np.random.default_rng(clouds)
    states = rng.integers(clouds, size=600)
    points = 100 * np.eye(16)[states] + rng.normal(0, noise, (600, 16))
    assert adjusted_rand_score(states, nearest(points, place_codes(points, 120))) == 1


@pytest.mark.parametrize("options", [{"max_codes": 0}, {"sparsity": -1}, {"learning_rate": np.nan}])
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        InverseDecoder(**options)
