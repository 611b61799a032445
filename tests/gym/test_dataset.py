"""Emissions from users' labelled data."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from bmdp_gym import decoding_error
from bmdp_gym.emissions import Dataset
from bmdp_gym.testing import check_emission

X = np.array([[1500, 0.25, 7], [1, 0.5, 7], [2, 0.75, 7], [-40, 1.0, 7], [3, 1.25, 7]])
Y = ["owl", "cat", "cat", "dog", "cat"]


def shown(emission, state):
    rows, _ = emission.sample(np.full(200, state), np.zeros(200, dtype=int), None, np.random.default_rng(0))
    return sorted(set(rows[:, 0].tolist()))


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, pd.DataFrame, scipy.sparse.csr_array])
@pytest.mark.parametrize("labels", [Y, pd.Series(Y, dtype="category"), [[9], [-1], [-1], [4], [-1]]])
def test_each_state_shows_its_classes_rows_in_their_own_units(form, labels):
    emission = Dataset(form(X), labels)
    assert [shown(emission, state) for state in range(3)] == [[1, 2, 3], [-40], [1500]]
    check_emission(emission)


def test_classes_choose_and_order_the_states():
    emission = Dataset(X, Y, classes=["owl", "cat"])
    assert [shown(emission, state) for state in range(2)] == [[1500], [1, 2, 3]]
    with pytest.raises(ValueError, match="3 states, but the emission has only 2"):
        gym.make("BMDP-Lock-v0", emission=emission)


@pytest.mark.filterwarnings("error")
def test_a_constant_column_causes_no_warning():
    env = gym.make("BMDP-Lock-v0", horizon=2, emission=Dataset(X, Y))
    assert env.reset(seed=0)[0][2:].tolist() == [7, 1, 0, 0]


def test_images_stay_images():
    images = np.arange(3, dtype=np.uint8)[:, None, None, None] * np.ones((36, 36, 3), dtype=np.uint8)
    assert Dataset(images, range(3)).space == gym.spaces.Box(0, 255, (36, 36, 3), np.uint8)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.where(X == 0.75, np.nan, X)}, r"X\[2, 1\] is nan"),
        ({"X": X * 1e38}, r"X\[0, 0\] is inf as a float32"),
        ({"X": [["a"]] * 5}, "X must be a rectangular array of numbers"),
        ({"X": [], "y": []}, "at least one row"),
        ({"y": Y[:4]}, "one label for each of X's 5 rows"),
        ({"y": [0, 1, np.nan, 2, 0]}, r"y\[2\] is nan"),
        ({"y": ["a", None, "b", "c", "a"]}, "missing labels"),
        ({"classes": ["cat", "emu"]}, r"classes\[1\] is 'emu'"),
        ({"bounds": (-100, 100)}, r"X\[0, 0\] is 1500, outside the bounds"),
    ],
)
def test_bad_data_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        Dataset(**{"X": X, "y": Y} | change)


def test_overlap_is_judged_on_rows_that_the_classifier_never_saw():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=4000)
    points = rng.normal(size=(4000, 2)) + labels[:, None] * [2, 0]
    assert decoding_error(Dataset(points, labels)) == pytest.approx(0.159, abs=0.03)  # Φ(-1)
