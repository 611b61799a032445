import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import bmdp_gym  # noqa: F401
from bmdp_agents import URLAgent
from bmdp_agents.benchmark import Method, Task, run_one
from bmdp_agents.paper.url import worst_overlap


def lock(horizon=3, **options):
    return gym.make("BMDP-LockGaussian-v0", horizon=horizon, **options)


def noting_fits(sizes, settles):
    class Permuting:
        """Reads the lock's state under labels that each fit draws anew, or reads noise."""

        def refit(self, experience, rng):
            sizes.append((experience.levels == 0).sum())
            self.names = rng.permutation(3)
            self.view = np.eye(6, 3) if settles else rng.normal(size=(6, 3))

        def decode(self, observations, levels):
            return self.names[(observations @ self.view).argmax(axis=1)]

    return Permuting()


@pytest.mark.parametrize("decoder", ["kmeans", "dbscan", "gmm"])
def test_each_decoder_solves_the_gaussian_lock(decoder):
    task = Task("BMDP-LockGaussian-v0", horizon=3, checkpoints=20)
    result = run_one(task, f"url-{decoder}", episodes=4000, stop_when_solved=True)
    assert result.stable_after < result.solved_at


def test_a_level_shown_in_the_observation_does_not_distract_the_decoder():
    method = Method("url-kmeans", {"learning_rate": 0.3})
    assert run_one(
        Task("BMDP-Lock-v0", horizon=10, checkpoints=40), method, episodes=4000, stop_when_solved=True
    ).solved


def test_refitting_stops_once_two_decoders_agree_up_to_a_permutation():
    sizes = []
    agent = URLAgent(lock(), noting_fits(sizes, settles=True), batch=20, seed=0).learn(episodes=50)
    assert agent.stable_after is None
    agent.learn(episodes=150)
    assert sizes == [20, 50]
    assert agent.stable_after == 51
    assert agent.learner.visits[0].sum() == 150


def test_data_accumulates_in_growing_batches_until_the_limit():
    sizes = []
    decoder = noting_fits(sizes, settles=False)
    agent = URLAgent(lock(), decoder, batch=10, batch_growth=2, max_training=100, seed=0).learn(episodes=300)
    assert sizes == [10, 30, 70, 100]
    assert agent.stable_after is None
    assert agent.learner.visits[0].sum() == 200


def test_large_observations_end_the_training_early(monkeypatch):
    monkeypatch.setattr("bmdp_agents.paper.url.MAX_TRAINING_NUMBERS", 5 * 4 * 6)
    sizes = []
    URLAgent(lock(), noting_fits(sizes, settles=False), seed=0).learn(episodes=200)
    assert sizes == [5]


@pytest.mark.parametrize("match_labels", [True, False])
def test_label_matching_is_an_option(match_labels):
    options = dict(n_states=4, batch=20, batch_growth=1, match_labels=match_labels)  # 4 are never found
    agent = URLAgent(lock(), noting_fits([], settles=True), **options, seed=0)
    dead = np.eye(6)[2]
    seen = {agent.learn(episodes=21).decode(dead, 2) for _ in range(10)}
    assert (len(seen) == 1) == match_labels


def test_decode_recovers_the_states_with_a_users_clusterer():
    env, clusterer = lock(), KMeans(3, n_init=10)
    agent = URLAgent(env, clusterer, seed=0).learn(episodes=260)
    batch = env.unwrapped.batch(300, 0)
    batch.reset()
    observations, _ = batch.step(np.arange(300) % 4)
    assert adjusted_rand_score(batch.states, agent.decode(observations, 1)) == 1
    assert not hasattr(clusterer, "cluster_centers_")


def test_it_runs_on_a_task_with_no_horizon():
    agent = URLAgent(gym.make("FrozenLake-v1"), n_states=16, batch=30, max_training=60, seed=0).learn(2000)
    assert len(set(agent.decode([0, 1, 4]))) == 3


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_the_worst_overlap_is_that_of_sets(pairs):
    old, new = np.array(pairs).T
    olds, news = ([set(np.flatnonzero(each == label)) for label in set(each)] for each in (old, new))
    assert worst_overlap(old, new) == min(max(len(a & b) / len(a | b) for a in olds) for b in news)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("decoder", "k-means"),
        ("n_states", 0),
        ("learning_rate", 2),
        ("batch", 0),
        ("batch_growth", 0.5),
        ("stability", 0),
        ("max_training", 0),
        ("updates_per_refit", -1),
    ],
)
def test_a_bad_argument_is_named(option, value):
    with pytest.raises(ValueError, match=option):
        URLAgent(lock(), **{option: value})
