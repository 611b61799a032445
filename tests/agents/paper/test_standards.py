from itertools import permutations

import numpy as np
import pytest
from sklearn.cluster import KMeans

from bmdp_agents.paper.oracle import Decoding, Oracle
from bmdp_agents.paper.standards import LabelStandards
from bmdp_agents.protocols import NONE, Experience, Trajectory


class Reading:
    """The cluster is the observation's first number."""

    def decode(self, observations, levels):
        return observations[:, 0]


def decoding(states):
    return Decoding(Reading(), np.array([[*states, 0]]))


def confirmed(values, states, batch=None):
    standards = LabelStandards(decoder_error=0.1, decoder_delta=np.exp(-0.95))  # confirms at 28.5%
    zeros = np.zeros(len(values), int)
    test = Experience(np.array(values)[:, None], zeros, zeros, zeros, zeros, zeros)
    standards.confirm(decoding(states), test, batch or len(values))
    return standards


def test_a_label_is_confirmed_at_the_papers_threshold():
    assert set(confirmed([0] * 43 + [1] * 29 + [2] * 28, [0, 1, 2]).sets) == {(0, 0), (0, 1)}


@pytest.mark.parametrize("states", list(permutations(range(4))))
def test_every_permutation_is_undone(states):
    standards = confirmed([0, 1, 2, 3], range(4), batch=1)
    assert standards.fix(decoding(states)).states[0, :4].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(("votes", "fixed"), [(60, [0, 1]), (61, [1, 0])])
def test_a_swap_needs_more_than_three_fifths(votes, fixed):
    standards = confirmed([1] * votes + [0] * (100 - votes), [0, 0])
    assert standards.fix(decoding([0, 1])).states[0, :2].tolist() == fixed


def test_a_state_confirmed_twice_gives_one_label_back():
    standards = confirmed([0, 1], [0, 1])
    assert standards.fix(decoding([2, 2, 0])).states[0, :3].tolist() == [0, 0, 2]
    assert set(standards.sets) == {(0, 0)}


def test_surplus_clusters_join_the_nearest_large_one():
    values = np.array([0.0] * 5 + [10] * 5 + [1, 9])[:, None]
    trajectory = Trajectory(values, np.zeros(11, int), np.zeros(11), False)
    fitted = Oracle(KMeans(4), 2, None, True).fit([trajectory], np.random.default_rng(0))
    low, high, *strays = fitted.episode(trajectory).states[[0, 5, 10, 11]]
    assert {low, high} == {0, 1}
    assert strays == [low, high]


def test_a_decoder_is_told_what_followed_each_observation():
    trajectories = [
        Trajectory(np.zeros((n + 1, 1)), np.arange(n), np.ones(n), terminated=True) for n in (2, 1)
    ]
    data = Oracle("kmeans", 2, 2, False).experience(trajectories)
    assert data.levels.tolist() == [0, 1, 2, 0, 1]
    assert data.actions.tolist() == [0, 1, NONE, 0, NONE]
    assert data.rewards.tolist() == [1, 1, 0, 1, 0]
    assert data.successors.tolist() == [1, 2, NONE, 4, NONE]
