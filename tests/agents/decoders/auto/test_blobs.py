import numpy as np
import pytest
from scipy.linalg import hadamard
from sklearn.metrics import adjusted_rand_score

from bmdp_agents.decoders.auto import AutoDecoder
from bmdp_agents.protocols import NONE, Experience


def fitted(rows, levels=None):
    """A decoder after three refits to rows with no dynamics."""
    n, decoder, rng = len(rows), AutoDecoder(), np.random.default_rng(0)
    levels, missing = np.zeros(n, int) if levels is None else levels, np.full(n, NONE)
    for _ in range(3):
        decoder.refit(Experience(rows, levels, missing, np.zeros(n), missing, np.zeros(n, int)), rng)
    return decoder


def blobs(sizes, dimensions, rng):
    states = np.repeat(np.arange(len(sizes)), sizes)
    return np.eye(len(sizes), dimensions)[states] + rng.normal(0, 0.1, (len(states), dimensions)), states


def agreement(rows, states, levels=None):
    levels = np.zeros(len(rows), int) if levels is None else levels
    return adjusted_rand_score(states, fitted(rows, levels).decode(rows, levels))


def test_any_number_of_blobs_is_found_at_any_scale():
    for rng in map(np.random.default_rng, range(40)):
        rows, states = blobs(rng.integers(10, 80, rng.integers(1, 9)), 16, rng)
        assert agreement(rng.choice([1e-4, 1, 1e4]) * (rows + 7), states) == 1


def test_a_state_seen_once_beside_thousands_gets_its_own_label():
    rows, _ = blobs([2000, 30, 1], 20, np.random.default_rng(0))
    labels = fitted(rows).decode(rows, np.zeros(len(rows), int))
    assert sorted(np.bincount(labels)) == [1, 30, 2000]


def test_a_new_state_is_noticed_between_refits():
    rows, _ = blobs([200, 200, 3], 20, np.random.default_rng(0))
    assert fitted(rows[:400]).watch(rows[400:], np.zeros(3, int)).tolist() == [2, 2, 2]


@pytest.mark.parametrize("nuisance", ["units", "thousands of features"])
def test_nuisances_do_not_hide_the_states(nuisance):
    rng = np.random.default_rng(0)
    rows, states = blobs([40, 20, 140], 4096 if nuisance == "thousands of features" else 20, rng)
    if nuisance == "units":
        rows *= 10 ** rng.uniform(-3, 3, 20)
    assert agreement(rows, states) == 1


def test_loud_directions_are_damped_under_most_rotations():
    found = 0
    for rng in map(np.random.default_rng, range(8)):
        rows, states = blobs([40, 20, 140], 20, rng)
        rows[:, -3:] *= 50
        found += agreement(rows @ np.linalg.qr(rng.standard_normal((20, 20)))[0], states) == 1
    assert found >= 6


def test_levels_mixed_into_the_features_do_not_multiply_the_states():
    rng = np.random.default_rng(0)
    rows, states = blobs([100, 100, 400], 16, rng)
    levels = rng.integers(10, size=600)
    rows[np.arange(600), 3 + levels] += 1
    assert agreement(rows @ np.linalg.qr(rng.standard_normal((16, 16)))[0], states, levels) == 1


@pytest.mark.parametrize("seed", range(5))
def test_a_state_that_comes_early_is_not_taken_for_an_effect_of_the_level(seed):
    rng = np.random.default_rng(seed)
    levels = np.tile(np.arange(11), 30)
    states = np.where(rng.random(330) < 0.6**levels, rng.integers(2, size=330) * (levels > 0), 2)
    assert agreement(np.eye(3, 13)[states] + rng.normal(0, 0.1, (330, 13)), states, levels) == 1


@pytest.mark.parametrize("used", [8, 10, 20])
def test_blobs_that_fill_part_of_their_space_fail_no_check(used):
    rng = np.random.default_rng(0)
    rows, states = blobs([100, 100, 400], used, rng)
    rows = rows @ hadamard(16 if used <= 16 else 32)[:used]
    decoder = fitted(rows)
    assert decoder.undecided and adjusted_rand_score(states, decoder.decode(rows, 0 * states)) == 1


@pytest.mark.parametrize("code", ["one-hot", "dense"])
def test_each_level_may_have_states_of_its_own(code):
    rng = np.random.default_rng(0)
    levels = np.tile(np.arange(10), 60)
    states = 3 * levels + rng.choice(3, 600, p=[0.15, 0.15, 0.7])
    means = np.eye(30, 100) if code == "one-hot" else rng.normal(0, 0.3, (30, 24))
    rows = means[states] + rng.normal(0, 0.1, (600, means.shape[1]))
    assert adjusted_rand_score(states, 100 * levels + fitted(rows, levels).decode(rows, levels)) == 1


def test_noise_clipped_at_black_does_not_multiply_the_states():
    rng = np.random.default_rng(0)
    states = rng.integers(3, size=300)
    pictures = 100.0 * (rng.random((3, 192)) < 0.5)
    rows = np.maximum(pictures[states] + rng.normal(0, 20, (300, 192)), 0).round()
    assert agreement(rows, states) > 0.95


def test_an_unknown_part_is_named():
    with pytest.raises(ValueError, match="'merging'"):
        AutoDecoder(without="merging")
