import math
from collections import defaultdict

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents import Episode, TabularAgent, TabularSpec
from bmdp_agents.learners import UCBVI
from bmdp_agents.learners.model import Model
from tests.agents.learners.playing import agent_on, shortfall

STATES, ACTIONS = 4, 2


def naive_bounds(episodes, horizon, confidence, ceiling):
    """Q [levels, states, actions], from a list of the steps that followed each."""
    followed = defaultdict(list)
    for episode in episodes:
        for level, action in enumerate(episode.actions):
            followed[level, episode.states[level], action].append(
                (episode.rewards[level], episode.states[level + 1])
            )
    q, values = np.full((horizon, STATES, ACTIONS), ceiling), np.zeros(STATES)
    for level in reversed(range(horizon)):
        for state, action in np.ndindex(STATES, ACTIONS):
            if outcomes := [reward + values[after] for reward, after in followed[level, state, action]]:
                n = len(outcomes)
                bonus = math.sqrt(8 * confidence * np.var(outcomes) / n) + 14 * ceiling * confidence / (3 * n)
                q[level, state, action] = min(ceiling, np.mean(outcomes) + bonus)
        values = q[level].max(axis=1)
    return q


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10_000), st.integers(1, 4), st.integers(1, 60), st.sampled_from([0, 0.01, 0.3]))
def test_its_bounds_equal_a_naive_version(seed, horizon, n_episodes, confidence):
    rng = np.random.default_rng(seed)
    episodes = [
        Episode(
            rng.integers(STATES, size=horizon + 1),
            rng.integers(ACTIONS, size=horizon),
            rng.random(horizon),
            True,
        )
        for _ in range(n_episodes)
    ]
    learner = UCBVI(TabularSpec(STATES, ACTIONS, horizon, max_return=horizon), rng, confidence=confidence)
    for episode in episodes:
        learner.update(episode)
    model = Model(learner.counts.transitions(), learner.spec)
    expected = naive_bounds(episodes, horizon, confidence, float(horizon))[model.levels, model.states]
    assert pytest.approx(expected, abs=1e-6) == learner.upper_bounds(model).T


@pytest.mark.parametrize("name", ["Lock", "DeepSea", "RiverSwim"])
def test_it_solves_tasks_that_need_deep_exploration(name):
    mdp = gym.make(f"BMDP-{name}-v0").unwrapped.mdp
    assert shortfall(agent_on(mdp, learner="ucbvi").learn(episodes=400), mdp) < 0.1


def test_it_crosses_the_frozen_lake_without_a_horizon():
    env = gym.make("FrozenLake-v1", is_slippery=False)
    agent = TabularAgent(env, "ucbvi", seed=0).learn(episodes=200)
    state, _ = env.reset(seed=0)
    for _ in range(6):
        state, reward, *_ = env.step(int(agent.predict(state, deterministic=True)[0]))
    assert reward == 1


@pytest.mark.parametrize("confidence", [-1, math.nan, math.inf])
def test_a_bad_confidence_is_named(confidence):
    with pytest.raises(ValueError, match="confidence"):
        UCBVI(TabularSpec(2, 2, 3), np.random.default_rng(0), confidence=confidence)
