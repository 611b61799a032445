import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from bmdp_agents import DecodingAgent, score_representation
from bmdp_agents.diagnostics.agreement import adjusted_rand_index, contingency_tables, matched_accuracy
from tests.agents.foreign import SAME_TASK, corridor
from tests.agents.toys import Tape, lock


def state_of(observations):
    return observations[:, :3].argmax(axis=1)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 3)), min_size=1, max_size=30))
def test_the_rand_index_is_scikit_learns_at_one_level(pairs):
    states, labels = np.array(pairs).T
    tables = contingency_tables(states, labels, 0 * states)
    assert adjusted_rand_index(tables) == pytest.approx(adjusted_rand_score(states, labels))


def test_knowing_the_level_earns_no_credit():
    states, levels = np.arange(600) % 3, np.arange(600) // 60
    tables = contingency_tables(states, levels, levels)
    assert (adjusted_rand_index(tables), matched_accuracy(tables)) == pytest.approx((0, 1 / 3))


@pytest.mark.parametrize(
    ("encode", "accuracy", "ari"),
    [
        (state_of, 1, 1),
        (lambda rows: ["cab"[state] for state in state_of(rows)], 1, 1),
        (lambda rows: state_of(rows)[:, None] * 2.0, 1, 1),
        (lambda rows: state_of(rows) > 0, 2 / 3, 4 / 7),
        (lambda rows: np.zeros(len(rows), int), 1 / 3, 0),
    ],
)
def test_labels_are_scored_evenly_over_states_however_rare(encode, accuracy, ari):
    score = score_representation(encode, lock(20), seed=0)
    assert (score.accuracy, score.ari) == pytest.approx((accuracy, ari), abs=0.002)
    assert score.probe_accuracy is None and score.leakage is None


def test_vectors_get_a_probe_and_leak_the_share_of_chains_that_they_keep():
    env = lock(5, n_chains=4)
    chains = env.observation_space.shape[0] - 6 - 16

    def scored(columns):
        score = score_representation(lambda rows: rows[:, columns], env, samples=1500, seed=0)
        return pytest.approx((score.probe_accuracy, score.leakage), abs=0.06)

    assert scored(slice(None)) == (1, 1)
    assert scored(slice(3)) == (1, 0)
    assert scored(slice(chains, chains + 8)) == (1 / 3, 0.5)
    one_chain = score_representation(lambda rows: rows[:, chains : chains + 4].argmax(axis=1), env, seed=0)
    assert one_chain.leakage == pytest.approx(0.25, abs=0.04)


def test_an_agents_labels_are_scored_level_by_level():
    agent = DecodingAgent(lock(4), KMeans(3, n_init=1), seed=0).learn(episodes=60)
    assert score_representation(agent.decode, lock(4), per_level=True, seed=0).accuracy > 0.5
    shuffled = score_representation(lambda rows, level: (state_of(rows) + level) % 3, lock(4), per_level=True)
    assert shuffled.accuracy == 1


def test_wrappers_apply_and_deep_states_are_reached_and_the_environment_is_left_alone():
    seen, env = [], Tape(SAME_TASK["scaled view"](lock(12)))

    def encode(rows, level):
        seen.append((level, len(set(state_of(7 - rows)))))
        return state_of(7 - rows)

    assert score_representation(encode, env, samples=1000, seed=0, per_level=True).ari == 1
    assert seen[-1] == (11, 3) and not env.actions


def test_an_environment_from_elsewhere():
    score = score_representation(lambda rows: rows.argmax(axis=1) // 2, corridor(), samples=200, seed=0)
    assert score.accuracy == 0.5


def test_the_same_seed_gives_the_same_score():
    first, second = (score_representation(state_of, lock(noise=1), samples=99, seed=3) for _ in range(2))
    assert first == second and 0.4 < first.accuracy < 0.9


@pytest.mark.parametrize(
    ("encode", "env", "options", "message"),
    [
        (lambda rows: 0, lock(), {}, "must take a batch"),
        (lambda rows: rows * np.nan, lock(), {}, "NaN"),
        ("kmeans", lock(), {}, "must be a function"),
        (state_of, gym.make("CartPole-v1"), {}, "latent_state"),
        (state_of, lock(), {"samples": 10**9}, "samples of this size fit"),
    ],
)
def test_mistakes_are_named(encode, env, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        score_representation(encode, env, **options)


def test_pixels_leak_the_sprites():
    env = gym.make("BMDP-Maze-v0", size=2, horizon=4, sprites=1)

    def colour(frames):
        return frames.mean(axis=(1, 2))

    assert score_representation(colour, env, samples=400, seed=0).leakage > 0.2
