from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents import Episode, TabularSpec
from bmdp_agents.learners import FrontierLearner
from bmdp_agents.learners.counts import END, Counts
from bmdp_agents.learners.pooling import Agreement, compare_levels, pool_levels
from bmdp_agents.protocols import NONE
from bmdp_gym import LatentMDP
from tests.agents.learners.playing import play


def random_episodes(rng, horizon):
    """Of any length up to 4, with ever more states, some of them unknown."""
    for n_states in range(1, 30):
        length = int(rng.integers(1, (horizon or 4) + 1))
        states = rng.integers(NONE, 1 + n_states // 6, size=length + 1)
        yield Episode(states, rng.integers(2, size=length), rng.normal(size=length), rng.random() < 0.5)


def rewards_by_transition(episodes, horizon):
    found = defaultdict(list)
    for episode in episodes:
        for t, action in enumerate(episode.actions):
            ends = t + 1 == horizon or (episode.terminated and t + 1 == len(episode.actions))
            state, successor = episode.states[t : t + 2]
            if state != NONE and (ends or successor != NONE):
                found[t if horizon else 0, state, action, END if ends else successor].append(
                    episode.rewards[t]
                )
    return found


def assert_holds(seen, expected):
    keys = sorted(expected)
    assert list(zip(*seen[:4], strict=True)) == keys
    for column, statistic in zip(seen[4:], (len, np.mean, np.var), strict=True):
        assert column == pytest.approx([statistic(expected[key]) for key in keys], abs=1e-9)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10_000), st.sampled_from([None, 1, 4]))
def test_counts_equal_a_tally_whenever_they_are_flushed(seed, horizon):
    rng, counts = np.random.default_rng(seed), Counts(TabularSpec(1, 2, horizon))
    episodes = list(random_episodes(rng, horizon))
    for episode in episodes:
        counts.add(episode)
        if rng.random() < 0.3:
            counts.flush()
    assert_holds(counts.transitions(), rewards_by_transition(episodes, horizon))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 10_000))
def test_pooling_gives_each_level_but_the_last_the_steps_of_all_those(seed):
    counts, episodes = Counts(TabularSpec(1, 2, 4)), list(random_episodes(np.random.default_rng(seed), 4))
    for episode in episodes:
        counts.add(episode)
    expected = defaultdict(list)
    for (level, *step), rewards in rewards_by_transition(episodes, 4).items():
        for target in range(3) if level < 3 else [3]:
            expected[(target, *step)] += rewards
    assert_holds(pool_levels(counts.transitions(), 4), expected)


def test_storage_follows_the_transitions_seen_and_not_the_states():
    counts = Counts(TabularSpec(10**6, 4, 1000))
    counts.add(Episode(np.array([0, 999_999, 5]), np.array([3, 1]), np.array([1e9, 1e9 + 0.5]), False))
    assert counts.keys.nbytes + counts.sums.nbytes <= 64
    assert counts.transitions(origin=1e9).rewards.tolist() == [0, 0.5]


def agreement_on(mdp):
    rng = np.random.default_rng(1)
    learner = FrontierLearner(TabularSpec(mdp.n_states, mdp.n_actions, mdp.horizon), rng)
    play(learner, mdp, 100, act=lambda level, state: int(rng.integers(mdp.n_actions)))
    return compare_levels(learner.counts)


@pytest.mark.parametrize(
    ("name", "alike"), [("RiverSwim", True), ("Maze", True), ("Lock", False), ("Random", False)]
)
def test_levels_are_shared_only_where_they_are_alike(name, alike):
    assert agreement_on(gym.make(f"BMDP-{name}-v0").unwrapped.mdp) == Agreement(alike, alike)


def test_levels_that_differ_in_rewards_alone_share_no_rewards():
    rewards = np.random.default_rng(0).random((5, 2, 3))
    mdp = LatentMDP([1, 0], np.full((2, 3, 2), 0.5), rewards, horizon=5)
    assert agreement_on(mdp) == Agreement(successors=True, rewards=False)


def test_levels_are_shared_where_only_the_last_pays():
    river = gym.make("BMDP-RiverSwim-v0", horizon=6).unwrapped.mdp
    rewards = np.zeros((6, river.n_states, 2))
    rewards[-1] = 1 + np.arange(river.n_states)[:, None]
    assert agreement_on(LatentMDP(river.initial, river.transitions, rewards)) == Agreement(True, True)
