from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents.benchmark.run.solved import checkpoints, collapses, first_solved, threshold_between

quick = settings(derandomize=True, deadline=None, max_examples=100)


def test_the_threshold_is_nine_tenths_of_the_way_from_uniform_to_optimal():
    assert threshold_between(-10, 0) == pytest.approx(-1)


@quick
@given(st.lists(st.sampled_from([0.0, 0.5, 1.0]), max_size=12))
def test_solved_is_the_first_of_three_checkpoints_running(values):
    naive = next((k for k in range(len(values) - 2) if min(values[k : k + 3]) >= 0.5), None)
    assert first_solved(values, 0.5) == naive


def test_with_no_threshold_nothing_is_solved():
    assert first_solved([1, 1, 1], None) is None


@quick
@given(st.integers(1, 10**9))
def test_checkpoints_are_at_most_five_percent_apart_and_end_at_the_budget(budget):
    points = checkpoints(budget)
    assert points[-1] == budget
    assert all(a < b <= max(a + 1, a * 1.05) for a, b in pairwise(points))
    assert len(points) < 450


def test_even_checkpoints():
    assert checkpoints(1500, 3) == [500, 1000, 1500]
    assert checkpoints(2, 10) == [1, 2]


def test_a_collapse_is_three_checkpoints_below_half_way_after_solving():
    assert collapses([0, 0, 0, 1, 1, 1, 0.4, 0.4, 0.4, 1], 0.9, 1)
    assert not collapses([0, 0, 0, 1, 1, 1, 0.4, 0.4, 0.6, 0.6, 0.6], 0.9, 1)
