import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmdp_agents.experience.labels import match_labels
from bmdp_agents.experience.log import Log
from bmdp_agents.experience.subsets import balanced_rows
from bmdp_agents.protocols import NONE, Trajectory

ROW_MB = 8 / 2**20


def fill(log, labels, actions=(0,)):
    """One-step episodes from label 0 to each label. An observation shows its label and its episode."""
    for index, label in enumerate(labels):
        if log.n_steps and not log.has_room(2):
            log.thin()
        rows = np.float32([[0, index], [label, index]])
        action = actions[index % len(actions)]
        log.add(Trajectory(rows, np.array([action]), np.array([0.5]), True), np.array([0, label]))
    return log


def last_states(log):
    return np.array([episode.states[1] for episode in log.episodes()])


@settings(max_examples=20, deadline=None, derandomize=True)
@given(rare=st.integers(0, 499), capacity=st.integers(20, 80))
def test_the_bound_holds_and_a_state_seen_once_is_kept(rare, capacity):
    labels = np.where(np.arange(500) == rare, 2, 1)
    log = fill(Log(1, capacity * ROW_MB), labels)
    assert len(log.observations) <= capacity
    assert [2, rare] in log.observations.tolist()
    assert last_states(log).tolist() == labels.tolist()


def test_successors_never_cross_a_dropped_row_or_an_episode():
    kept = fill(Log(1, 40 * ROW_MB), np.arange(300) % 3 + 1).experience()
    linked = np.flatnonzero(kept.successors != NONE)
    assert len(linked) and (kept.levels[linked] == 0).all()
    assert (kept.observations[linked, 1] == kept.observations[kept.successors[linked], 1]).all()


def test_dropped_steps_follow_a_merge():
    log = fill(Log(1, 40 * ROW_MB), np.arange(300) % 2 + 1)
    assert log.relabel(np.minimum(log.experience().labels, 1))
    assert (last_states(log) == 1).all()


def test_dropped_steps_are_not_trusted_across_a_split():
    labels = np.arange(300) % 2 + 1
    log = fill(Log(1, 80 * ROW_MB), labels)
    kept = log.experience()
    moved = np.flatnonzero(kept.labels == 2)[::2]
    relabelled = kept.labels.copy()
    relabelled[moved] = 3
    log.relabel(relabelled)
    states = last_states(log)
    assert (states[labels == 1] == 1).all()
    assert (states == NONE).sum() == 150 - (kept.labels == 2).sum()


def test_a_sample_keeps_an_action_that_was_taken_once():
    kept = fill(Log(1), np.ones(500, int), actions=[0] * 321 + [1] + [0] * 178).experience()
    rows = balanced_rows(kept, 12, np.random.default_rng(0).random(len(kept.labels)))
    assert len(rows) == 12 and 1 in kept.actions[rows]


@pytest.mark.parametrize("memory_mb", [0, -1, float("nan"), "1", ROW_MB])
def test_an_unusable_bound_is_named(memory_mb):
    with pytest.raises(ValueError, match="memory_mb"):
        fill(Log(1, memory_mb), [1])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.permutations(range(6)))
def test_matching_undoes_any_permutation(permutation):
    old = np.arange(60) % 6
    new = np.array(permutation)[old]
    assert (match_labels(old, new)[new] == old).all()
