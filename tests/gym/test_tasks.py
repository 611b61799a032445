"""Each task against its definition and its closed-form values."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from bmdp_gym import tasks
from bmdp_gym.planning import optimal_policy, optimal_value, uniform_value


@pytest.mark.parametrize("switch", [0.0, 0.2, 0.5])
def test_lock_rows(switch):
    mdp = tasks.lock(6, switch=switch, instance=3)
    assert mdp.initial.tolist() == [1, 0, 0]
    assert (mdp.transitions[:, 2, :, 2] == 1).all()
    for level, state in np.ndindex(6, 2):
        swap = switch if level < 5 else 0
        rows = mdp.transitions[level, state][:, [state, 1 - state, 2]]
        expected = [[1 - swap, swap, 0], [swap, 1 - swap, 0], [0, 0, 1], [0, 0, 1]]
        assert sum(np.allclose(np.roll(rows, -secret, axis=0), expected) for secret in range(4)) == 1
        assert mdp.expected_rewards(level)[state].tolist() == list((level == 5) * 0.5 * (1 - rows[:, 2]))


@pytest.mark.parametrize(("n_live", "n_actions"), [(1, 3), (2, 4), (5, 7)])
def test_lock_values(n_live, n_actions):
    mdp = tasks.lock(8, n_live=n_live, n_actions=n_actions, reward=30, reward_probability=0.2)
    assert optimal_value(mdp) == pytest.approx(6)
    assert uniform_value(mdp) == pytest.approx(6 * (2 / n_actions) ** 8)


def returns_of(env, policy, n=20_000):
    batch = env.unwrapped.batch(n, seed=0)
    batch.reset()
    return sum(batch.step(actions[batch.states])[1] for actions in policy)


def test_the_lock_pays_by_a_coin():
    env = gym.make("BMDP-Lock-v0")
    returns = returns_of(env, optimal_policy(env.unwrapped.mdp))
    assert set(returns) == {0, 1}
    assert returns.mean() == pytest.approx(0.5, abs=0.015)


def test_diabolical_lock():
    env = gym.make("BMDP-DiabolicalLock-v0", horizon=3)
    mdp = env.unwrapped.mdp
    assert mdp.initial.tolist() == [0.5, 0.5, 0]
    for level, state in np.ndindex(3, 2):
        assert sorted(mdp.transitions[level, state].tolist()) == [[0, 0, 1]] * 9 + [[0.5, 0.5, 0]]
    assert optimal_value(mdp) == 1
    assert uniform_value(mdp) == pytest.approx(0.1**3 + 0.05 * (1 - 0.1**3))
    lured = returns_of(env, (optimal_policy(mdp) + 1) % 10)
    assert set(lured) == {0, 0.1}
    assert lured.mean() == pytest.approx(0.05, abs=0.002)


def test_the_dense_diabolical_lock_pays_each_good_step_and_has_no_lure():
    env = gym.make("BMDP-DiabolicalLock-v0", horizon=500, dense=True).unwrapped
    assert env.observation_space.shape == (512,)
    assert env.optimal_value == pytest.approx(1 + 0.1 * 499)
    assert env.uniform_value == pytest.approx(0.1 / 9)


@pytest.mark.parametrize("n", [1, 4, 30])
def test_deep_sea_values(n):
    mdp = tasks.deep_sea(n)
    assert optimal_value(mdp) == pytest.approx(0.99)
    assert uniform_value(mdp) == pytest.approx(0.5**n - 0.005)


def test_stochastic_deep_sea():
    env = gym.make("BMDP-DeepSea-v0", horizon=5, stochastic=True, emission="latent")
    # Rights go on until the first failure; the fifth one pays even if it fails.
    assert env.unwrapped.optimal_value == pytest.approx(0.8**4 - 0.002 * sum(0.8**k for k in range(5)))
    left = np.array([env.unwrapped.mdp.expected_rewards(level)[:, 0] != 0 for level in range(5)], dtype=int)
    single = []
    for seed in range(500):
        env.reset(seed=seed)
        single.append(sum(env.step(actions[0])[1] for actions in left))
    assert np.std(single) == pytest.approx(1, abs=0.1)
    assert returns_of(env, left).std() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("instance", range(20))
def test_the_maze_goal_is_10_to_15_moves_away_and_pays_once(instance):
    maze = tasks.Maze(slip=0, instance=instance)
    links = np.eye(36)[maze.destinations].any(axis=1) & ~np.eye(36, dtype=bool)
    assert all(abs(a // 6 - b // 6) + abs(a % 6 - b % 6) == 1 for a, b in np.argwhere(links))
    distances = shortest_path(links, unweighted=True, indices=0)
    moves = int(distances[maze.goal])
    assert np.isfinite(distances).all()
    assert 10 <= moves <= 15
    values = [optimal_value(tasks.Maze(h, slip=0, instance=instance)) for h in (moves - 1, moves, 30)]
    assert values == [0, 1, 1]


def test_a_slip_is_a_uniformly_random_action():
    firm, slippery = tasks.Maze(slip=0).transitions[0], tasks.Maze(slip=0.1).transitions[0]
    assert np.allclose(slippery, 0.9 * firm + 0.025 * firm.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("instance", range(5))
def test_random_tasks_have_two_successors_and_one_reachable_goal(instance):
    mdp = tasks.random_mdp(3, n_states=40, n_actions=2, instance=instance)
    assert ((mdp.transitions > 0).sum(axis=-1) == 2).all()
    assert not np.any([mdp.expected_rewards(0), mdp.expected_rewards(1)])
    assert sum(np.allclose(mdp.expected_rewards(2), mdp.transitions[2, ..., goal]) for goal in range(40)) == 1
    assert 0 < uniform_value(mdp) < optimal_value(mdp) <= 1
