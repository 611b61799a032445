"""Each view, on observations that are built to need it."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from bmdp_agents.decoders.auto import views
from bmdp_agents.decoders.auto.pictures import Picture
from bmdp_agents.decoders.auto.search import FURTHER_VIEWS, VIEWS
from tests.agents.decoders.trajectories import chains, data_of, experience_of, fitted_to, noisy, ring_walks


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def best_agreement(entry, states, actions, observations, shape=None):
    data = data_of(actions, observations, shape)
    fits = list(entry(data))
    for fit in fits:  # its model gives one label to a row, alone or in a batch
        rows, levels = data.experience.observations[::7], data.experience.levels[::7]
        assert fit.model.predict(rows, levels).tolist() == list(map(fit.model.predict_one, rows, levels))
    return max(adjusted_rand_score(states.ravel(), fit.states) for fit in fits)


def frames_of(states, rng):
    """A white square on a textured floor, in one of nine places."""
    frames = np.broadcast_to(rng.integers(90, size=(24, 24, 3)), (*states.shape, 24, 24, 3)).astype(np.uint8)
    for place in np.ndindex(states.shape):
        frames[place][3 + 7 * (states[place] // 3) :, 3 + 7 * (states[place] % 3) :][:3, :3] = 255
    return frames


def test_the_table_ignores_what_shows_only_the_level(rng):
    states, actions = ring_walks(9, 30, 12, rng)
    rows = np.dstack([states, np.broadcast_to(np.arange(12) / 12, states.shape)])
    assert best_agreement(VIEWS["exact"], states, actions, rows) == 1


@pytest.mark.parametrize("base", [np.int64(2**60), np.uint64(2**63 + 5), np.float64(1e12)])
def test_large_numbers_keep_their_precision(base, rng):
    states, actions = ring_walks(5, 30, 12, rng)
    rows = base + (100 * np.eye(5)[states] + rng.integers(9, size=(30, 12, 5))).astype(base.dtype)
    assert best_agreement(VIEWS["plain"], states, actions, rows) == 1


def test_the_table_knows_what_it_has_not_seen(rng):
    states, actions = ring_walks(5, 30, 12, rng)
    decoder, _ = fitted_to(experience_of(np.dstack([states, 0 * states]).astype(np.float32), actions))
    rows, levels = np.array([[2, 0], [2, 1]], np.float32), np.array([2, 2])
    assert decoder.recognises(rows, levels).tolist() == [True, False]
    assert len(set(decoder.decode(rows, levels))) == 1 and len(set(decoder.watch(rows, levels))) == 2


def test_markers_are_found_among_other_one_hots(rng):
    states, actions = ring_walks(12, 20, 20, rng)
    rows = np.dstack([np.eye(40)[states], chains(8, 40, states.shape, 0.5, rng)]).astype(np.float32)
    assert best_agreement(VIEWS["markers"], states, actions, rows) == 1


def test_fast_columns_are_those_that_change(rng):
    states, actions = ring_walks(7, 12, 20, rng)
    rows = noisy(np.dstack([np.eye(7)[states], 3 * chains(10, 4, states.shape, 0.05, rng)]), rng)
    (sample,) = views.fast_columns(data_of(actions, rows))
    assert set(range(7)) <= set(sample.view.columns) and len(sample.view.columns) < 14


@pytest.mark.parametrize("shape", [(9, 12, 3), (3, 40, 50), (37, 41), (300, 400, 3)])
def test_pooling_keeps_a_pictures_total(shape, rng):
    frames = rng.integers(2, size=(3, *shape), dtype=np.uint8).reshape(3, -1)
    picture = Picture(shape)
    assert picture(frames).shape[1] <= 768
    assert picture(frames).sum(1).tolist() == picture.frames(frames).sum((1, 2, 3)).tolist()


def test_a_shaking_camera_is_steadied_and_a_still_one_left_alone(rng):
    states, actions = ring_walks(9, 12, 15, rng)
    frames = frames_of(states, rng) // 2 + rng.integers(8, size=(*states.shape, 24, 24, 3), dtype=np.uint8)
    assert not list(views.steadied(data_of(actions, frames, (24, 24, 3))))
    for place in np.ndindex(states.shape):
        frames[place] = np.roll(frames[place], rng.integers(-1, 2, size=2), (0, 1))
    assert best_agreement(VIEWS["steadied"], states, actions, frames, (24, 24, 3)) > 0.95


@pytest.mark.parametrize("lighting", [0, 0.1])
def test_a_colour_shows_a_square_among_larger_blobs(lighting, rng):
    states, actions = ring_walks(9, 12, 15, rng)
    clear = frames_of(states, rng)
    frames, colours = clear.copy(), rng.integers(200, size=(12, 3, 3))
    for episode, level, blob in np.ndindex(12, 15, 3):
        top, left = rng.integers(16, size=2)
        frames[episode, level, top : top + 8, left : left + 8] = colours[episode, blob]
    frames = np.where(clear == 255, 255, frames) * (1 - lighting * rng.random((12, 15, 1, 1, 1)))
    assert best_agreement(VIEWS["colours"], states, actions, frames.astype(np.uint8), (24, 24, 3)) == 1


def test_subspaces_tell_apart_states_of_equal_mean(rng):
    states, actions = ring_walks(3, 30, 10, rng)
    rows = np.einsum(
        "elk,elkd->eld", rng.standard_normal((30, 10, 2)), rng.standard_normal((3, 2, 20))[states]
    )
    assert best_agreement(FURTHER_VIEWS["subspaces"], states, actions, rows.astype(np.float32)) > 0.95


def test_the_kernel_tells_apart_rings(rng):
    states, actions = ring_walks(3, 60, 10, rng)
    angles = rng.uniform(0, 2 * np.pi, states.shape)
    rows = noisy(3 * states[..., None] * np.dstack([np.cos(angles), np.sin(angles)]), rng)
    assert best_agreement(FURTHER_VIEWS["kernel"], states, actions, rows) > 0.8


@pytest.mark.parametrize("blank", [0, 3])
def test_one_exact_screen_among_noisy_ones_leaves_the_states_few(blank, rng):
    states, actions = ring_walks(4, 150, 10, rng)
    rows = noisy(np.eye(4, 10)[states], rng) * (states != blank)[..., None]
    assert adjusted_rand_score(states.ravel(), fitted_to(experience_of(rows, actions))[1]) == 1


@pytest.mark.parametrize("noise", [0, 8])
def test_a_few_markers_do_not_stand_in_for_a_picture_of_two_things(noise, rng):
    states, actions = ring_walks(17, 40, 40, rng)
    frames = frames_of(states // 2, rng).astype(float)
    frames[states % 2 == 1, :2] = 0, 0, 255
    frames = (frames + rng.normal(0, noise, frames.shape)).clip(0, 255).astype(np.uint8)
    labels = fitted_to(experience_of(frames, actions, (24, 24, 3)))[1]
    assert adjusted_rand_score(states.ravel(), labels) > 0.99


def test_a_slow_state_is_found_among_fresh_coins(rng):
    actions, needs = rng.integers(2, size=(150, 12)), rng.integers(2, size=(150, 1))
    has, last_step = actions[:, :1] * (np.arange(12) > 0), np.arange(12) == 10
    rows = np.dstack([needs + 0 * has, has, rng.integers(2, size=(150, 12, 50))]).astype(np.float32)
    labels = fitted_to(experience_of(rows, actions, rewards=1.0 * last_step * (has == needs)))[1]
    assert adjusted_rand_score((2 * needs + has).ravel(), labels) == 1
