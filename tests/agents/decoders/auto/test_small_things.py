"""Pictures in which a few pixels tell the states apart, among many that are only noise."""

from copy import deepcopy

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from bmdp_agents.decoders.auto.arrays import compact
from bmdp_agents.decoders.auto.clusters import leaders
from tests.agents.decoders.trajectories import experience_of, fitted_to, ring_walks


def frames(places, dim_thing, rng):
    """A bright block at one of 5 places, and perhaps a dim one."""
    pictures = rng.normal(100, 20, (*places.shape, 48, 48, 3))
    for index in np.ndindex(places.shape):
        pictures[index][8 * places[index] :][:6, :6] += 100
        pictures[index][30:33, 30:33] += 42 * dim_thing[index]
    return pictures.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(("without", "least", "most"), [((), 17, 20), (("peaks",), 0, 5)])
def test_a_small_new_thing_gets_a_label_at_first_sight(without, least, most):
    rng = np.random.default_rng(0)
    places, actions = ring_walks(5, 30, 10, rng)
    experience = experience_of(frames(places, 0 * places, rng), actions, (48, 48, 3))
    decoder, labels = fitted_to(experience, without=("colours", "fast columns", "slow columns", *without))
    assert adjusted_rand_score(places.ravel(), labels) == 1
    usual, new = (frames(np.zeros(20, int), np.full(20, on), rng).reshape(20, 1, -1) for on in (0, 1))
    assert {deepcopy(decoder).watch(row, np.zeros(1, int)).item() for row in usual} == {labels[0]}
    assert least <= sum(deepcopy(decoder).watch(row, np.zeros(1, int)).item() > 4 for row in new) <= most


@pytest.mark.parametrize("seed", range(5))
def test_leaders_agree_with_a_naive_loop(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(12, size=(rng.integers(1, 900), 3)).astype(np.float32)
    labels = np.full(len(rows), -1)
    for row in range(len(rows)):
        if labels[row] < 0:
            labels[(labels < 0) & (((rows - rows[row]) ** 2).sum(1) <= 2.5)] = row
    assert np.array_equal(leaders(rows, 1.25), compact(labels))


def test_switching_off_every_view_that_suits_says_so():
    rng = np.random.default_rng(0)
    places, actions = ring_walks(5, 3, 4, rng)
    experience = experience_of(rng.normal(size=(*places.shape, 4)), actions)
    with pytest.raises(ValueError, match="leaves no view"):
        fitted_to(experience, without=("exact", "plain", "fast columns", "slow columns"))
