"""Tasks given as lists of outcomes, against the same tasks as dense tables."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from bmdp_gym import BlockMDPEnv, LatentMDP, Successors, planning, tasks
from bmdp_gym.emissions import make_emission, one_hots
from bmdp_gym.successors import TransitionView


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 4), st.booleans())
def test_listed_outcomes_equal_their_dense_table(seed, n_states, width, stationary):
    rng, rows = np.random.default_rng(seed), (n_states, 2) if stationary else (6, n_states, 2)
    states, chances = rng.integers(n_states, size=(*rows, width)), rng.dirichlet(np.ones(width), rows)
    rewards, table = rng.normal(size=states.shape), np.zeros((*rows, n_states))
    for *row, outcome in np.ndindex(states.shape):
        table[*row, states[*row, outcome]] += chances[*row, outcome]
    initial, terminal = rng.dirichlet(np.ones(n_states)), [0] * (seed % 2)
    listed = LatentMDP(initial, Successors(states, chances), rewards, 6, terminal=terminal)
    dense = LatentMDP(initial, table, (rewards * chances).sum(axis=-1), 6, terminal=terminal)
    assert np.allclose(listed.transitions, dense.transitions)
    assert np.allclose(planning.optimal_q(listed), planning.optimal_q(dense))
    assert np.allclose(listed.expected_next(3, initial), dense.transitions[3] @ initial)
    assert np.array_equal(planning.reachable_states(listed), planning.reachable_states(dense))


def test_each_listed_outcome_pays_its_own_reward():
    mdp = LatentMDP([1, 0], Successors([[[1, 0, 1]]] * 2, [0.5, 0, 0.5]), [[[2, 3, 4]]] * 2, horizon=1)
    env = BlockMDPEnv(mdp, "latent")
    batch = env.batch(50, seed=0)
    batch.reset()
    assert set(batch.step(np.zeros(50, int))[1]) == {2, 4}
    assert {env.reset(seed=seed) and env.step(0)[:2] for seed in range(20)} == {(1, 2), (1, 4)}


@pytest.mark.parametrize("task", [tasks.random_mdp, tasks.lock, tasks.Maze, tasks.river_swim, tasks.deep_sea])
def test_a_seed_picks_the_outcomes_that_it_would_from_the_dense_table(task):
    listed, actions = task(8), np.random.default_rng(0).integers(2, size=(8, 200))
    paths = []
    for mdp in (listed, LatentMDP(listed.initial, listed.transitions, 0)):
        batch = BlockMDPEnv(mdp, "latent").batch(200, seed=0)
        paths.append([batch.reset(), *(batch.step(each)[0] for each in actions)])
    assert np.array_equal(*paths)


def test_ten_thousand_states_are_planned_as_sparse_matrices_plan_them():
    env = gym.make("BMDP-Random-v0", n_states=10_000, horizon=20).unwrapped
    values = np.zeros(10_000)
    for level in reversed(range(20)):
        states, chances = env.mdp.successors(level)
        matrix = sparse.csr_array(
            (chances.ravel(), states.ravel(), np.arange(0, 80_001, 2)), (40_000, 10_000)
        )
        values = (env.mdp.expected_rewards(level) + (matrix @ values).reshape(-1, 4)).max(axis=1)
    assert 0 < env.optimal_value == pytest.approx(values[0])
    assert env.mdp.transitions.shape == (20, 10_000, 4, 10_000)
    assert np.array_equal(env.mdp.transitions[0, 7], matrix[28:32].toarray())
    with pytest.raises(ValueError, match=r"too large: dense transitions .* \(64.0 GB\)"):
        np.asarray(env.mdp.transitions)
    env.reset(seed=0)
    observation, *_, info = env.step(0)
    assert observation[:10_000].argmax() == info["latent_state"]


@pytest.mark.parametrize(
    "index", [2, -1, np.s_[1:3], (0, 3), (0, 3, 1, 4), np.s_[1, :, 0, 2:], ([0, 1], [2, 3])]
)
def test_the_view_of_a_large_table_indexes_as_the_table_does(index):
    mdp = tasks.river_swim(4)
    view = TransitionView(*(table[None] for table in mdp.successors(0)), horizon=4)
    assert np.array_equal(view[index], mdp.transitions[index])


@pytest.mark.parametrize("name", ["gaussian", "bits"])
def test_one_hots_built_on_demand_give_the_same_episodes(name, monkeypatch):
    def episode():
        env = gym.make("BMDP-Random-v0", emission=name).unwrapped
        return env.reset(seed=0), env.step(1), env.batch(5, seed=0).reset(), env.emission.means[2:4]

    stored = episode()
    monkeypatch.setattr(one_hots, "MAX_STORED_ENTRIES", 0)
    assert isinstance(make_emission(name, 3).means, one_hots.OneHotRows)
    assert data_equivalence(episode(), stored, exact=True)


@pytest.mark.parametrize(
    ("transitions", "rewards", "message"),
    [
        (Successors([[[0.0]], [[1.0]]]), 0, "successors must be integers"),
        (Successors([[[0]], [[2]]]), 0, r"successors\[1, 0, 0\] is 2, not a state below 2"),
        (Successors([[[0, 1]], [[1, 1]]]), 0, r"transitions\[0, 0\] sums to 2"),
        (Successors([[[0, 1]], [[1, 1]]], [0.2, 0.3, 0.5]), 0, "probabilities must broadcast"),
        (Successors([[[0]], [[1]]]), np.zeros((2, 1, 2)), r"rewards must have shape .*\[S,A,K\].* K=1"),
    ],
)
def test_bad_outcomes_are_named(transitions, rewards, message):
    with pytest.raises(ValueError, match=message):
        LatentMDP([1, 0], transitions, rewards, horizon=3)
