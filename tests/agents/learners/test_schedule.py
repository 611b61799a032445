import numpy as np
import pytest

from bmdp_agents import Episode, TabularSpec
from bmdp_agents.learners.frontier.schedule import EXPLORATION, LEAST_EXPLOITATION, Schedule

SPEC = TabularSpec(1, 2, horizon=1)


def paying(*rewards, terminated=True):
    return Episode(
        np.zeros(len(rewards) + 1, int), np.zeros(len(rewards), int), np.array(rewards), terminated
    )


def share_exploring(novelty, explored, exploited, worst=0.0):
    """Of 4,000 rollouts with these returns, after a first with the worst and 2,000 to settle."""
    schedule, kinds = Schedule(), []
    schedule.record(paying(worst), SPEC)
    for _ in range(6000):
        schedule.advance(novelty)
        kinds.append(schedule.exploring)
        schedule.record(paying(explored if schedule.exploring else exploited), SPEC)
    return np.mean(kinds[2000:])


@pytest.mark.parametrize(("novelty", "explored"), [(0.1, 0.0), (0.3, 0.0), (0.1, 0.75), (0.0, 0.5)])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1e3, -5e3)])
def test_the_share_is_the_squared_novelty_over_the_cost_at_any_scale(novelty, explored, scale, shift):
    found = share_exploring(novelty, scale * explored + shift, scale + shift, shift)
    assert found == pytest.approx(EXPLORATION * novelty**2 / (1 - explored), abs=2e-3)


def test_it_explores_nearly_always_while_all_returns_are_equal_or_exploring_is_free():
    assert share_exploring(0.0, 0.0, 0.0) == pytest.approx(1 - LEAST_EXPLOITATION, abs=1e-3)
    assert share_exploring(0.1, 1.0, 1.0) == pytest.approx(1 - LEAST_EXPLOITATION, abs=1e-3)


def test_with_no_horizon_a_rollout_ends_with_the_task_or_after_the_discounts_reach():
    schedule, spec = Schedule(), TabularSpec(1, 2, None, discount=0.875)
    assert [schedule.record(paying(1, 1, 1, terminated=False), spec) for _ in range(4)] == [0, 0, 1, 0]
    assert schedule.record(paying(2), spec)
    assert (schedule.worst, schedule.best) == (5, 9)
