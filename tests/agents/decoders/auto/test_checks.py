"""Each check on labels that are made to fail it, and the verdict that users see."""

import warnings
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import pytest

from bmdp_agents.decoders.auto import AutoDecoder, checks, table
from bmdp_agents.decoders.auto.space import Space
from bmdp_agents.decoders.auto.views import plain_sample
from tests.agents.decoders.trajectories import (
    chains,
    data_of,
    experience_of,
    fit_of,
    fitted_to,
    noisy,
    ring_walks,
)


@pytest.fixture
def ring():
    rng = np.random.default_rng(0)
    states, actions = ring_walks(7, 250, 10, rng)
    return data_of(actions, noisy(np.eye(7)[states], rng)), states


def failure(data, labels, **geometry):
    fit = replace(fit_of(data, labels, **geometry), build=lambda: SimpleNamespace(is_full=False))
    return checks.failed_check(fit, data)


def test_the_true_states_pass(ring):
    data, states = ring
    assert failure(data, states, space=Space(plain_sample(data), states.ravel())) is None


def test_clusters_that_overlap(ring):
    assert failure(*ring, overlap=0.1) == checks.OVERLAP


def test_labels_that_are_seen_once(ring):
    data, states = ring
    lone = np.random.default_rng(1).random(states.shape) < 0.3
    assert failure(data, np.where(lone, 7 + lone.cumsum().reshape(states.shape), states)) == checks.BIRTHS


def test_labels_that_follow_a_nuisance(ring):
    data, states = ring
    assert (
        failure(data, chains(1, 4, states.shape, 0.2, np.random.default_rng(1)).argmax(2)) == checks.NO_EFFECT
    )


def test_actions_are_not_called_useless_after_a_few_long_episodes():
    rng = np.random.default_rng(0)
    assert (
        failure(data_of(rng.integers(2, size=(50, 100))), chains(1, 4, (50, 100), 0.2, rng).argmax(2)) is None
    )


def test_a_label_that_hides_two_states_is_found_by_history_or_by_the_observation(ring):
    data, states = ring
    merged = np.array([0, 1, 2, 3, 1, 4, 5])[states]
    assert failure(data, merged) == checks.HISTORY
    data.experience = replace(data.experience, history_tested=True)
    assert failure(data, merged) is None
    assert failure(data, merged, space=Space(plain_sample(data), merged.ravel())) == checks.HIDDEN


def test_what_memory_doubts_is_passed_on(ring):
    data, states = ring
    data.experience = replace(data.experience, history_tested=True, history_doubt="history matters")
    assert failure(data, states) == "history matters"


def test_reaching_the_limit_of_states_is_said_at_once(monkeypatch):
    monkeypatch.setattr(table, "MOST_STATES", 12)
    states, actions = ring_walks(15, 60, 20, np.random.default_rng(0))
    with pytest.warns(checks.NoCleanBlocksWarning, match="limit"):
        decoder, _ = fitted_to(
            experience_of(np.eye(15, dtype=np.float32)[states][..., :-1] * np.arange(1, 15), actions)
        )
    assert not decoder.clean


def test_right_labels_are_not_called_clean_before_there_is_evidence():
    rng = np.random.default_rng(0)
    states, actions = ring_walks(5, 40, 8, rng)
    rows = noisy(np.eye(5)[states], rng)
    assert not AutoDecoder().clean
    early, late = (fitted_to(experience_of(rows[:n], actions[:n]))[0] for n in (3, 40))
    assert early.undecided and not early.clean and "too few steps" in early.doubt
    assert late.clean and late.doubt is None


@pytest.mark.parametrize("n_contexts", [1, 4])
def test_a_bandit_whose_contexts_are_found_is_clean(n_contexts):
    rng = np.random.default_rng(0)
    contexts, actions = rng.integers(n_contexts, size=(2500, 2)), rng.integers(4, size=(2500, 2))
    experience = experience_of(noisy(np.eye(8)[contexts], rng), actions, rewards=1.0 * (actions == contexts))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        decoder, labels = fitted_to(experience)
    assert decoder.clean and labels.max() + 1 == n_contexts


def weak_labels(hidden, episodes):
    """Labels that foretell little: which of two states, if a third that shows is `hidden` within one."""
    rng = np.random.default_rng(0)
    actions, states = rng.integers(2, size=(episodes, 6)), rng.integers(4, size=(episodes, 6))
    for level in range(1, 6):
        obeyed = rng.random(episodes) < 0.6
        moved = 2 * (actions[:, level - 1] ^ states[:, level - 1] // 2) + actions[:, level - 1] * hidden
        states[obeyed, level] = moved[obeyed]
    shown = states if hidden else states // 2
    data = data_of(actions, noisy(np.eye(4)[shown] @ rng.normal(0, 0.03, (4, 40)), rng))
    data.experience = replace(data.experience, history_tested=True)
    return data, states // 2


@pytest.mark.parametrize("hidden", [False, True])
def test_labels_that_foretell_little_are_compared_with_the_whole_observation(hidden):
    data, labels = weak_labels(hidden, 300)
    assert failure(data, labels) == (checks.HIDDEN if hidden else None)
    assert checks.is_tested(fit_of(data, labels), data)


def test_labels_that_foretell_little_wait_for_the_rows_that_could_fail_them():
    data, labels = weak_labels(True, 100)
    assert checks.evidence(fit := fit_of(data, labels)) > checks.SIGNIFICANCE
    assert not checks.is_tested(fit, data)


def test_each_of_many_labels_must_earn_its_evidence():
    rng = np.random.default_rng(0)
    rows, actions = rng.integers(400, size=(800, 2)), rng.integers(2, size=(800, 2))
    data = data_of(actions, rows[..., None].astype(np.float32), rewards=1.0 * (actions == rows % 2))
    assert checks.evidence(fit := fit_of(data, rows)) > checks.SIGNIFICANCE
    assert not checks.is_tested(fit, data)


def settled_on_the_lake(rng, strays, episodes=205, length=12):
    """FrozenLake's best policy, but for a share of random steps. A fall leads back to the start."""
    moves, best = gym.make("FrozenLake-v1").unwrapped.P, [0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]
    states, actions, state = np.zeros((episodes, length), int), np.zeros((episodes, length), int), 0
    for place in np.ndindex(states.shape):
        action = rng.integers(4) if rng.random() < strays else best[state]
        states[place], actions[place] = state, action
        _, state, _, ended = moves[state][action][rng.integers(3)]
        state *= not ended
    return states, actions


@pytest.mark.parametrize("seed", range(3))
def test_a_settled_policy_on_slippery_ground_leaves_the_states_found_and_clean(seed):
    states, actions = settled_on_the_lake(np.random.default_rng(seed), strays=0.1)
    decoder, labels = fitted_to(experience_of(np.eye(16, dtype=np.float32)[states], actions))
    assert labels.max() + 1 == len(np.unique(states)) and decoder.clean


def test_the_permutation_test_finds_no_effect_in_an_echo_of_the_action():
    states, actions = settled_on_the_lake(np.random.default_rng(0), strays=1)
    true, echo = (fit_of(data_of(actions), each).predictions for each in (states, np.roll(actions, 1, 1)))
    assert true._sure_effect() > checks.SIGNIFICANCE and echo._sure_effect() == 0


def test_evidence_in_a_small_sample_stands_for_the_whole_log():
    rng = np.random.default_rng(0)
    states, actions = ring_walks(7, 250, 10, rng)
    data = data_of(actions, np.eye(7, dtype=np.float32)[states])
    fit = fit_of(data, states)
    total = checks.evidence(fit) + fit.predictions.foresight * fit.predictions.tested.sum()
    with patch.object(checks, "EVIDENCE_PER_LABEL", 1.5 * total / 7):
        assert not checks.is_tested(fit, data)
        data.experience = experience_of(np.eye(7)[np.vstack([states] * 2)], np.vstack([actions] * 2))
        assert checks.is_tested(fit, data)
