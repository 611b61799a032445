"""The default decoder on random play behind each kind of nuisance, and its verdict where it must fail."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from bmdp_agents.decoders.auto import AutoDecoder, checks
from tests.agents.decoders.trajectories import chains, experience_of, fitted_to, ring_walks


def found(observations, states, actions, shape=None, **options):
    decoder, labels = fitted_to(experience_of(observations, actions, shape), **options)
    return decoder, adjusted_rand_score(states.ravel(), labels)


def rotated(rows, rng):
    rows = rows + rng.normal(0, 0.1, rows.shape)
    return (rows @ np.linalg.qr(rng.standard_normal(2 * rows.shape[-1:]))[0]).astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
def test_twenty_states_are_found_behind_loud_chains(seed):
    rng = np.random.default_rng(seed)
    states, actions = ring_walks(20, 80, 20, rng)
    rows = rotated(np.dstack([np.eye(20)[states], 2 * chains(8, 4, states.shape, 0.1, rng)]), rng)
    decoder, score = found(rows, states, actions)
    assert score > 0.98 and decoder.clean


def test_more_slow_columns_than_episodes_are_left_out():
    rng = np.random.default_rng(0)
    states, actions = ring_walks(7, 12, 20, rng)
    rows = np.dstack([np.eye(7)[states], 3 * chains(50, 4, states.shape, 0.02, rng)])
    assert found((rows + rng.normal(0, 0.1, rows.shape)).astype(np.float32), states, actions)[1] > 0.98


def test_markers_are_found_among_other_walkers_and_a_new_one_at_first_sight():
    rng = np.random.default_rng(0)
    states, actions = ring_walks(12, 20, 20, rng)
    rows = np.dstack([np.eye(40)[states], chains(8, 40, states.shape, 0.5, rng)]).astype(np.float32)
    decoder, score = found(rows, states, actions)
    assert score == 1 and decoder.clean
    new = np.hstack([np.eye(40)[[30, 30, 31]], rows[0, :3, 40:]])
    assert not decoder.recognises(new, np.arange(3)).any()
    first, again, other = decoder.watch(new, np.arange(3))
    assert first == again != other and first >= 12


@pytest.mark.parametrize("form", ["bytes", "channels first", "floats"])
def test_a_marker_is_found_behind_larger_sprites_in_a_shaking_picture(form):
    rng = np.random.default_rng(0)
    states, actions = ring_walks(9, 15, 15, rng)
    frames = np.full((15, 15, 30, 30, 3), 40.0)
    frames[:, :, ::10] = frames[:, :, :, ::10] = 120
    for episode in range(15):
        colours = 255 * rng.random((2, 3)) * [0.5, 1, 1]
        for level, state in enumerate(states[episode]):
            frame = frames[episode, level]
            for colour, (top, left) in zip(colours, rng.integers(22, size=(2, 2)), strict=True):
                frame[top : top + 8, left : left + 8] = colour
            frame[10 * (state // 3) + 3 :, 10 * (state % 3) + 3 :][:4, :4] = 220, 40, 40
            frame[:] = np.roll(frame, rng.integers(-1, 2, size=2), (0, 1))
    frames = (frames + rng.normal(0, 5, frames.shape)).clip(0, 255).astype(np.uint8)
    frames = np.moveaxis(frames, 4, 2) if form == "channels first" else frames
    frames = frames / np.float32(255) if form == "floats" else frames
    assert found(frames, states, actions, frames.shape[2:])[1] > 0.98


def test_handwritten_digits_are_told_apart():
    rng, (images, digits) = np.random.default_rng(0), load_digits(return_X_y=True)
    states, actions = ring_walks(3, 40, 10, rng)
    rows = np.array([images[rng.choice(np.flatnonzero(digits == state))] for state in states.ravel()])
    assert found(rows.astype(np.float32), states, actions)[1] > 0.9


@pytest.mark.parametrize("size", [-9999, 1e30])
def test_a_few_wild_values_leave_the_other_rows_right(size):
    rng = np.random.default_rng(0)
    states, actions = ring_walks(5, 40, 10, rng)
    rows, wild = rotated(np.eye(5, 12)[states], rng), rng.random(states.shape) < 0.01
    rows[wild, 3] = size
    labels = fitted_to(experience_of(rows, actions))[1]
    assert wild.any() and adjusted_rand_score(states[~wild], labels[~wild.ravel()]) == 1


def test_a_task_in_which_actions_do_nothing_is_warned_of():
    rng = np.random.default_rng(0)
    _, actions = ring_walks(3, 500, 10, rng)
    with pytest.warns(checks.NoCleanBlocksWarning) as caught:
        decoder, _ = fitted_to(experience_of(rotated(chains(1, 4, actions.shape, 0.2, rng), rng), actions))
    assert len(caught) == 1 and not decoder.clean and not decoder.undecided


def test_a_long_horizon_that_is_mixed_in_starts_no_false_states():
    rng = np.random.default_rng(0)
    states, actions = ring_walks(3, 60, 400, rng)
    rows = rotated(np.dstack([np.eye(3)[states], np.broadcast_to(np.eye(400), (60, 400, 400))]), rng)
    decoder = AutoDecoder()
    for _ in range(2):
        decoder.refit(experience_of(rows[:50], actions[:50]), rng)
    fresh = experience_of(rows[50:], actions[50:])
    labels = decoder.watch(fresh.observations, fresh.levels)
    assert labels.max() == 2 and adjusted_rand_score(states[50:].ravel(), labels) == 1


@pytest.mark.parametrize("seed", range(3))
def test_what_only_seems_to_explain_a_deep_lock_is_not_taken_for_its_states(seed):
    rng = np.random.default_rng(seed)
    actions, secrets = rng.integers(2, size=(25, 60)), rng.integers(2, size=60)
    wrong = actions != secrets
    states = np.where(wrong.cumsum(1) - wrong > 0, 2, rng.integers(2, size=actions.shape))
    rows = rotated(np.dstack([np.eye(3)[states], np.broadcast_to(np.eye(60), (25, 60, 60))]), rng)
    assert found(rows, states, actions)[1] > 0.98


def test_states_that_one_observation_cannot_show_are_doubted():
    rng = np.random.default_rng(0)
    states, actions = ring_walks(7, 80, 15, rng)
    shown = np.array([0, 1, 2, 3, 1, 4, 5])[states]
    decoder, _ = fitted_to(experience_of(rotated(np.eye(6)[shown], rng), actions))
    assert decoder.doubt == checks.HISTORY


@pytest.mark.parametrize("unit", [1e-33, 1e-15, 1e15])
@pytest.mark.parametrize("columns", [slice(7, 8), slice(None)], ids=["one column", "all"])
def test_extreme_units_change_nothing(unit, columns):
    rng = np.random.default_rng(0)
    states, actions = ring_walks(5, 12, 10, rng)
    rows = (np.eye(5, 8)[states] + rng.normal(0, 0.1, (12, 10, 8))).astype(np.float32)
    rows[..., columns] *= np.float32(unit)
    assert found(rows, states, actions)[1] == 1


def test_values_too_large_to_square_are_refused():
    rows = np.random.default_rng(0).normal(0, 1e30, (3, 5, 4)).astype(np.float32)
    with pytest.raises(ValueError, match="Scale them down"):
        fitted_to(experience_of(rows, np.zeros((3, 5), int)))


@pytest.mark.parametrize("seed", range(30))
def test_any_small_experience_gets_labels_that_single_decoding_repeats(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 9), rng.integers(1, 7)
    shape = [(1,), (3,), (40,), (300,), (8, 8), (9, 12, 3), (3, 8, 8), (8, 8, 5)][rng.integers(8)]
    rows = rng.random((*size, *shape))
    kinds = rows.astype(np.float32), rows < 0.05, rows < 0.5, (256 * rows**4).astype(np.uint8), 0 * rows
    rows = kinds[rng.integers(5)]
    rows = rows.astype(np.uint8) if rows.dtype == bool else rows
    experience = experience_of(rows, rng.integers(3, size=size), shape if len(shape) > 1 else None)
    decoder, labels = fitted_to(experience)
    singly = list(map(decoder.decode_one, experience.observations, experience.levels))
    assert labels.min() >= 0 and labels.tolist() == singly
    assert decoder.watch(experience.observations[::-1], experience.levels).min() >= 0
