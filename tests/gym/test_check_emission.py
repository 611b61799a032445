"""Broken emissions must fail the checker, each for its own reason."""

import random

import gymnasium as gym
import numpy as np
import pytest

from bmdp_gym.testing import check_emission


class Sound:
    space = gym.spaces.Box(0, 3, (1,))

    def initial(self, n, rng):
        return None

    def sample(self, states, levels, carry, rng):
        return self.show(states, levels, rng), carry

    def show(self, states, levels, rng):
        return (states + rng.random(len(states)) / 2).astype(np.float32)[:, None]


class Stateful(Sound):
    calls = 0

    def show(self, states, levels, rng):
        self.calls += 1
        return super().show(states, levels, rng) / self.calls


class ReusesBuffer(Sound):
    buffer = np.zeros((100, 1), dtype=np.float32)

    def show(self, states, levels, rng):
        return self.buffer[: len(states)]


class Scribbles(Sound):
    def show(self, states, levels, rng):
        levels += 1
        return super().show(states, levels, rng)


def altered(**attributes):
    emission = Sound()
    vars(emission).update(attributes)
    return emission


def filled(value, dtype=np.float32):
    return altered(show=lambda states, levels, rng: np.full((len(states), 1), value(levels), dtype=dtype))


def test_a_sound_emission_passes():
    assert check_emission(Sound(), n_states=3, horizon=5, max_error=0) is None


@pytest.mark.parametrize(
    ("emission", "message"),
    [
        (object(), "needs `space`"),
        (altered(space=gym.spaces.Box(0, np.inf, (1,))), "finite bounds"),
        (altered(space=gym.spaces.Box(0, 3, (2,))), "must have shape"),
        (altered(space=gym.spaces.Box(0, 2, (1,))), "state 2 lies outside the space"),
        (altered(sample=lambda states, *_: states), r"return \(observations, carry\)"),
        (altered(helper=lambda: 0), "deepcopy and pickle"),
        (filled(lambda levels: 0, np.float64), "must be float32"),
        (filled(lambda levels: np.nan), "outside the space"),
        (filled(lambda levels: random.random()), "global random state"),
        (filled(lambda levels: np.zeros(5)[levels[0]]), "failed .* at level 5"),
        (Stateful(), "same seed gave other observations"),
        (ReusesBuffer(), "reused its buffer"),
        (Scribbles(), "changed the states or levels"),
    ],
)
def test_a_broken_emission_fails(emission, message):
    with pytest.raises(AssertionError, match=message):
        check_emission(emission, n_states=3, horizon=5)


class Blind(Sound):
    def show(self, states, levels, rng):
        return super().show(states // 2, levels, rng)


def test_merged_states_fail_when_a_limit_is_given():
    with pytest.raises(AssertionError, match=r"blocks overlap: decoding error 0\.3"):
        check_emission(Blind(), n_states=3, max_error=0.01)
