"""The tasks from other groups' work, against the rules that their code follows."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.linalg import hadamard

from bmdp_gym import planning, tasks
from bmdp_gym.grids import distances_from


def walk(env, steps, copies=2000, action=0):
    """Observations [steps + 1, copies, ...] and states under one repeated action."""
    batch = env.unwrapped.batch(copies, seed=0)
    record = [(batch.reset(), batch.states)]
    record += [(batch.step(np.full(copies, action))[0], batch.states) for _ in range(steps)]
    return map(np.array, zip(*record, strict=True))


@pytest.mark.parametrize("horizon", [1, 2, 10])
def test_the_exogenous_lock_has_two_chains_with_different_secrets(horizon):
    mdp = tasks.exo_lock(horizon, instance=horizon)
    ahead = mdp.transitions.argmax(axis=3)
    assert (mdp.transitions.max(axis=3) == 1).all()
    assert sorted(ahead[0, 0]) == [0, 1] + [2] * 8
    better, worse = (ahead[:, 0] == 0).argmax(axis=1), (ahead[:, 1] == 1).argmax(axis=1)
    assert (better != worse).all() and (ahead[1:, :2] != 2).sum() == 2 * (horizon - 1)
    for actions, value in ((better, 1), (worse, 0.1)):
        assert planning.policy_value(mdp, np.tile(actions[:, None], 3)) == pytest.approx(value)
    assert planning.uniform_value(mdp) == pytest.approx(1.1 * 0.1**horizon)


def test_the_exogenous_lock_mixes_state_level_and_flipping_bits():
    observations, states = walk(gym.make("BMDP-ExoLock-v0", flip=0.2), 2)
    unmixed = observations @ hadamard(32) / 32
    clean = np.rint(unmixed)
    assert np.array_equal(clean[..., :3], np.eye(3)[states])
    assert (clean[..., 3:14] == np.eye(11)[:3, None]).all()
    assert (unmixed - clean)[..., :24].std() == pytest.approx(0.1, rel=0.02)
    assert abs(unmixed[..., 24:]).max() < 1e-5
    bits = clean[..., 14:24]
    assert (bits[0].mean(), (bits[1:] != bits[:-1]).mean()) == pytest.approx((0.5, 0.2), abs=0.012)
    assert gym.make("BMDP-ExoLock-v0", horizon=20, exo_bits=100).observation_space.shape == (128,)


def test_the_chain_lock_advances_or_starts_again():
    mdp = gym.make("BMDP-ChainLock-v0", n_states=5).unwrapped.mdp
    assert mdp.horizon == 10
    assert np.sort(mdp.transitions[0].argmax(axis=2)).tolist() == [[0, 1], [0, 2], [0, 3], [0, 4], [4, 4]]
    assert planning.optimal_value(mdp) == 1
    runs_of_four = sum("1111" in f"{tosses:010b}" for tosses in range(1024))
    assert planning.uniform_value(mdp) == pytest.approx(runs_of_four / 1024)


def test_each_bit_of_the_chain_lock_has_rates_of_its_own():
    env = gym.make("BMDP-ChainLock-v0")
    emission = env.unwrapped.emission
    bits, states = walk(env, 1, copies=4000)
    assert bits.shape[2] == 512 and np.array_equal(bits[..., emission.state_bits], np.eye(20)[states])
    before, after = np.delete(bits, emission.state_bits, axis=2)
    leaving = [((before == value) & (after != value)).sum(0) / (before == value).sum(0) for value in (0, 1)]
    assert abs(leaving - emission.rates).max() < 0.05
    assert 0.1 <= emission.rates.min() < 0.11 and 0.89 < emission.rates.max() <= 0.9


def test_actions_move_one_walker_of_nine():
    env = gym.make("BMDP-MultiMaze-v0", instance=1)
    bits, _ = walk(env, 1, action=2)
    mazes = bits.reshape(2, -1, 9, 11, 11)
    walls = mazes.min(axis=(0, 1, 2))
    assert (walls == 0).sum() == env.unwrapped.mdp.n_states == 68
    assert np.flatnonzero(walls[5] == 0).tolist() == np.flatnonzero(walls[:, 5] == 0).tolist() == [2, 8]
    assert ((mazes - walls).sum(axis=(3, 4)) == 1).all()
    moves = np.diff((mazes - walls).reshape(2, -1, 9, 121).argmax(axis=3), axis=0)[0]
    for copy, made in enumerate(map(set, moves.T.tolist())):
        is_controlled = copy == env.unwrapped.emission.controlled
        assert made in ({0}, {11}) if is_controlled else made == {-11, -1, 0, 1, 11}
    assert env.unwrapped.optimal_value == 1


def test_the_diabolical_lock_takes_its_sources_options():
    homer = tasks.diabolical_lock(20, switch=0.2, reward=5, lure=0, path_cost=1, n_starts=1)
    assert planning.optimal_value(homer) == pytest.approx(4)
    assert homer.initial.tolist() == [1, 0, 0]
    assert homer.transitions[3, :2, :, :2].sum(axis=1) == pytest.approx(np.array([[0.8, 0.2], [0.2, 0.8]]))
    lured = tasks.diabolical_lock(5, lure=0.4, lure_probability=0.25)
    assert planning.uniform_value(lured) == pytest.approx(0.1 * (1 - 0.1**5) + 0.1**5)


def test_river_swim_has_the_published_figures():
    mdp = tasks.river_swim(n_states=3)
    assert mdp.transitions[0, :, 0].argmax(axis=1).tolist() == [0, 0, 1]
    assert mdp.transitions[0, :, 1] == pytest.approx(
        np.array([[0.4, 0.6, 0], [0.05, 0.6, 0.35], [0, 0.4, 0.6]])
    )
    assert mdp.expected_rewards(0).tolist() == [[0.005, 0], [0, 0], [0, 1]]
    assert planning.optimal_value(tasks.river_swim(n_states=3, instance=1)) == planning.optimal_value(mdp)


@pytest.mark.parametrize("size", [2, 3, 7, 10])
def test_rooms_have_four_doors_and_mazes_one_route(size):
    rooms, maze = tasks.rooms(size=size, n_starts=2, instance=size), tasks.Maze(size=size, slip=0)
    for task, passages in ((rooms, 2 * size * (size - 2) + 4), (maze, size * size - 1)):
        assert (task.destinations != np.arange(size * size)[:, None]).sum() == 2 * passages
        assert distances_from(task.destinations, 0).min() == 0
        assert planning.optimal_value(task) == 1
