"""The score and the choice, on labellings made by hand from known states."""

import itertools

import numpy as np
import pytest

from bmdp_agents.decoders.auto.choice import _adds_only_nuisance, winner
from bmdp_agents.decoders.auto.prediction import Predictions
from tests.agents.decoders.trajectories import chains, data_of, fit_of, ring_walks


def rivals(rng, states, actions):
    chain = chains(1, 4, states.shape, 0.1, rng).argmax(2)
    levels = np.broadcast_to(np.arange(states.shape[1]), states.shape)
    return {
        "one state": 0 * states,
        "merged": states % 3,
        "every row apart": np.arange(states.size),
        "split at random": 2 * states + rng.integers(2, size=states.shape),
        "a nuisance": chain,
        "times a nuisance": 4 * states + chain,
        "the level": levels,
        "the last action": np.where(levels > 0, np.roll(actions, 1, axis=1), 2),
    }


@pytest.mark.parametrize("seed", range(5))
def test_the_true_states_beat_each_kind_of_rival(seed):
    rng = np.random.default_rng(seed)
    states, actions = ring_walks(12, 80, 20, rng)
    data = data_of(actions)
    for name, labels in rivals(rng, states, actions).items():
        assert winner([fit_of(data, labels, name), fit_of(data, states, "true")]).name == "true", name


@pytest.mark.parametrize("episodes", [2, 6, 40])
def test_the_order_of_the_fits_changes_nothing(episodes):
    rng = np.random.default_rng(0)
    states, actions = ring_walks(12, episodes, 20, rng)
    data = data_of(actions)
    labellings = rivals(rng, states, actions) | {"true": states, "true, renumbered": 11 - states}
    fits = [fit_of(data, labels, name) for name, labels in labellings.items()]
    assert len({winner([fits[each] for each in rng.permutation(len(fits))]).name for _ in range(20)}) == 1


def test_a_rare_event_that_actions_cause_is_not_taken_for_a_nuisance():
    states, actions = ring_walks(8, 60, 20, np.random.default_rng(0))
    has_key = np.maximum.accumulate(states == 4, axis=1)
    data = data_of(actions)
    assert winner([fit_of(data, states, "place"), fit_of(data, 2 * states + has_key, "both")]).name == "both"


def test_a_context_that_decides_the_reward_is_kept():
    rng = np.random.default_rng(0)
    states, actions = ring_walks(4, 150, 10, rng)
    context = rng.integers(2, size=(150, 1))
    data = data_of(actions, rewards=1.0 * (states == 2) * (actions == context))
    assert winner([fit_of(data, states, "place"), fit_of(data, 2 * states + context, "both")]).name == "both"


def test_rows_of_a_data_set_are_not_worth_remembering_one_by_one():
    rng = np.random.default_rng(0)
    rows, actions = rng.integers(600, size=(1500, 1)).repeat(2, axis=1), rng.integers(4, size=(1500, 2))
    data = data_of(actions, rewards=1.0 * (actions == rows % 4))
    classes = fit_of(data, rows % 4, "classes", by_distance=False)
    assert winner([fit_of(data, rows, "rows"), classes]) is classes


def test_predictions_near_their_closed_forms():
    states, actions = ring_walks(7, 400, 30, np.random.default_rng(0))
    told = Predictions(data_of(actions).steps, states.ravel())
    # The two labels tell the action in all but the last step, and with the action the first tells the second.
    assert told.control / len(told.here) == pytest.approx(np.log(2), rel=0.15)
    assert told.foresight + told.nuisance == pytest.approx(np.log(7), rel=0.1)
    assert np.median(told.repeatability) > 0.95


def test_repeatability_counts_other_episodes_alone():
    rng = np.random.default_rng(0)
    labels, actions = rng.integers(3, size=(5, 6)), rng.integers(2, size=(5, 6))
    told = Predictions(data_of(actions).steps, labels.ravel())
    naive, steps = [], list(zip(told.episodes, told.here, told.actions, told.ahead, strict=True))
    for episode, *step in steps:
        alike = [ahead == step[2] for other, *tried, ahead in steps if other != episode and tried == step[:2]]
        naive += [np.mean(alike)] if alike else []
    assert told.repeatability == pytest.approx(naive)


def test_labels_that_ignore_the_actions_show_no_control():
    controls = []
    for seed, redraw in itertools.product(range(10), (0.1, 1)):
        rng = np.random.default_rng(seed)
        labels, actions = chains(1, 5, (40, 15), redraw, rng).argmax(2), rng.integers(3, size=(40, 15))
        controls.append(Predictions(data_of(actions).steps, labels.ravel()).control)
    assert np.median(controls) < 1 and max(controls) < 10


@pytest.mark.parametrize("episodes", [15, 50, 200])
@pytest.mark.parametrize("seed", range(4))
def test_two_live_states_of_a_lock_that_lie_apart_are_not_merged(seed, episodes):
    rng = np.random.default_rng(seed)
    sides, secrets = rng.integers(2, size=(episodes, 5)), rng.integers(4, size=(2, 5))
    actions = np.where(rng.random(sides.shape) < 0.7, secrets[0], rng.integers(4, size=sides.shape))
    wrong = (actions - secrets[sides, np.arange(5)]) % 4 > 1
    states, data = np.where(wrong.cumsum(1) - wrong > 0, 2, sides), data_of(actions)
    assert winner([fit_of(data, states == 2, "alive"), fit_of(data, states, "true")]).name == "true"


def test_distinctions_that_are_seldom_tried_twice_are_not_shown_to_be_a_nuisance():
    rng = np.random.default_rng(0)
    cells, actions = 20 * rng.integers(1500, size=(300, 1)) + np.arange(20), rng.integers(2, size=(300, 20))
    data = data_of(actions, rewards=1.0 * (actions == cells % 2))
    assert not _adds_only_nuisance(fit_of(data, cells), fit_of(data, cells % 2))
