import numpy as np
import pytest

from bmdp_agents.decoders.auto.schedule import Schedule


def searches(holds_up, kept_states, is_confirmed):
    """The rows seen at each search, with a refit whenever the data grow by a twentieth."""
    schedule, found = Schedule(), []
    for schedule.rows_seen in np.geomspace(20, 200_000, 190).astype(int):
        if schedule.search_is_due(holds_up):
            schedule.searched(kept_states, is_confirmed)
            found.append(schedule.rows_seen)
    return np.array(found)


@pytest.mark.parametrize(
    ("holds_up", "kept_states", "is_confirmed", "growth"),
    [(True, True, True, 8), (True, True, False, 2), (False, True, True, 2), (True, False, True, 1.4)],
)
def test_searches_grow_rare_only_while_a_confirmed_fit_holds_up(holds_up, kept_states, is_confirmed, growth):
    rows = searches(holds_up, kept_states, is_confirmed)
    assert rows[0] == 20 and growth <= rows[-1] / rows[-2] < 1.06 * growth


def test_a_failure_is_warned_of_once_when_it_has_lasted_while_the_data_doubled():
    schedule, warned = Schedule(), []
    for schedule.rows_seen in range(500, 40_000, 500):
        if schedule.warning_is_due(is_failing=schedule.rows_seen != 3_000):
            warned.append(schedule.rows_seen)
    assert warned == [6_000]
