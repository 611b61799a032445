import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents import Episode, TabularSpec
from bmdp_agents.learners import FrontierLearner
from bmdp_agents.learners.counts import Counts
from bmdp_agents.protocols import NONE
from bmdp_gym import LatentMDP, planning, tasks


def train(mdp, allowed, episodes, stationary=False, seed=0):
    """`allowed` is [H + 1, S, A]. Every action is checked against its mask."""
    rng = np.random.default_rng(seed)
    timing = (None, 0.9) if stationary else (mdp.horizon, 1.0)
    learner = FrontierLearner(TabularSpec(mdp.n_states, mdp.n_actions, *timing), rng)
    for _ in range(episodes):
        states, actions, rewards = mdp.sample_initial(1, rng).tolist(), [], []
        for level in range(mdp.horizon):
            mask = allowed[level, states[-1]]
            actions.append(learner.act(level * (not stationary), states[-1], mask))
            assert mask[actions[-1]]
            state, reward = mdp.sample_one(level, states[-1], actions[-1], *rng.random(2), rng)
            states.append(state)
            rewards.append(reward)
        columns = map(np.array, (states, actions, rewards))
        learner.update(Episode(*columns, not stationary, allowed[range(len(states)), states]))
    return learner


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.integers(0, 10_000), st.booleans(), st.booleans())
def test_no_masked_action_is_chosen_whatever_the_masks(seed, stationary, alike):
    rng = np.random.default_rng(seed)
    mdp = tasks.river_swim(5) if alike else tasks.random_mdp(5, n_states=6, instance=seed)
    merits = rng.random((6, mdp.n_states, mdp.n_actions))
    learner = train(mdp, merits >= np.minimum(merits.max(2, keepdims=True), 0.5), 25, stationary, seed)
    for state in range(mdp.n_states + 1):
        for mask in np.eye(mdp.n_actions, dtype=bool):
            assert mask[learner.greedy(0, state, mask)] and mask[learner.act(0, state, mask)]


def test_masked_actions_are_not_sought_even_where_masks_differ_by_level():
    """A lock with 40 actions, of which each level allows the good ones and one more."""
    mdp = tasks.lock(8, n_actions=40, reward_probability=1)
    q = planning.optimal_q(mdp)
    allowed = np.ones((9, mdp.n_states, 40), bool)
    allowed[:8] = q > 0
    allowed[range(8), :, range(8)] = True
    learner = train(mdp, allowed, 40)
    policy = [[learner.greedy(level, state) for state in range(mdp.n_states)] for level in range(8)]
    assert planning.policy_value(mdp, policy) == pytest.approx(1)
    assert learner._novelty < 0.3


def test_greedy_falls_back_on_the_next_best_action():
    mdp = LatentMDP([1], np.ones((1, 1, 4, 1)), np.array([[[0.5, 0.1, 0.9, 0.7]]]))
    learner = train(mdp, np.ones((2, 1, 4), bool), 20)
    masks = np.array([[1, 1, 1, 1], [1, 1, 0, 1], [1, 1, 0, 0]], bool)
    assert [learner.greedy(0, 0, mask) for mask in masks] == [2, 3, 0]


def test_what_was_allowed_is_the_union_over_visits():
    counts = Counts(TabularSpec(2, 3, horizon=2))
    for states, masks in ([0, 1, 0], [[1, 0, 0], [0, 1, 0], [1, 1, 1]]), ([0, NONE, 0], [[0, 0, 1]] * 3):
        counts.add(Episode(np.array(states), np.zeros(2, int), np.zeros(2), True, np.array(masks, bool)))
    counts.flush()
    assert np.transpose(np.unravel_index(counts.allowed, (2, 2, 3))).tolist() == [
        [0, 0, 0],
        [0, 0, 2],
        [1, 1, 1],
    ]
