"""The two packages check arguments alike, and a whole float is a whole number in both."""

import inspect
import math
from argparse import ArgumentTypeError
from dataclasses import dataclass, fields
from typing import Annotated

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import Meta

from bmdp_agents import arguments as agents
from bmdp_agents.cli import values
from bmdp_gym import ENV_IDS, emissions, sample_observations
from bmdp_gym import arguments as environments

ODD = [1e5, -0.0, math.inf, math.nan, np.float32(3), np.int8(1), np.True_, "1", None, [1], 2**70]
VALUES = st.sampled_from(ODD) | st.booleans() | st.integers(-3, 3) | st.floats(-3, 3, width=16)


def outcome(check, *args):
    try:
        found = check(*args)
    except ValueError as error:
        return str(error)
    return type(found), found


@settings(max_examples=150, derandomize=True, deadline=None)
@given(VALUES)
def test_the_checkers_agree(value):
    assert outcome(agents.whole_number, "n", value, 1) == outcome(environments.integer, "n", value, 1)
    assert outcome(agents.finite_number, "x", value, 0) == outcome(environments.number, "x", value, 0)
    assert outcome(agents.flag, "on", value) == outcome(environments.flag, "on", value)

    def takes(n: int): ...

    by_signature = outcome(lambda: agents.check_arguments(takes, {"n": value})["n"])
    by_type = outcome(environments.typed, "n", value, int)
    assert by_signature == by_type or isinstance(by_signature, str) == isinstance(by_type, str) is True


def test_a_signature_says_which_floats_become_ints():
    def target(size: int | None, rate: float, widths: list[int], later: "int", bare=3, **others): ...

    given = {"size": 1e4, "rate": 2.0, "widths": [6e1], "later": 2.0, "bare": 5.0, "other": 1.0}
    expected = {"size": 10_000, "rate": 2.0, "widths": [60], "later": 2, "bare": 5, "other": 1.0}
    assert repr(agents.check_arguments(target, given)) == repr(expected)
    assert agents.check_arguments(target, {"bare": 0.5}) == {"bare": 0.5}


def test_fields_and_tables():
    @dataclass(frozen=True)
    class Settings:
        count: int

        def __post_init__(self):
            agents.check_fields(self)

    assert repr(Settings(1e2).count) == "100"
    count = Annotated[int, Meta(gt=0, description="a whole number above 0")]
    keys = {"steps": count, "horizons": list[count]}
    table = agents.check_table({"steps": 1e2, "horizons": [5.0]}, keys)
    assert repr(table) == repr({"steps": 100, "horizons": [5]})
    with pytest.raises(ValueError, match=r"steps must be a whole number above 0, not 2\.5"):
        agents.check_table({"steps": 2.5}, keys)


def test_the_command_line_reads_whole_numbers():
    read = values.at_least(1)
    assert [read(text) for text in ("1e5", "1_000", "20.0", str(2**60 + 1))] == [10**5, 1000, 20, 2**60 + 1]
    for text in ("1e-1", "inf", "nan", "0", "1,000", ""):
        with pytest.raises(ArgumentTypeError):
            read(text)
    settings = [values.SETTINGS["type"](f"key={text}")[1] for text in ("1e4", "2.5e3", "1e-3", "1.0")]
    assert repr(settings) == "[10000, 2500, 0.001, 1.0]"


def test_seeds_and_states_may_be_whole_floats():
    env = gym.make("BMDP-Lock-v0").unwrapped
    assert np.array_equal(env.batch(2.0, seed=1e3).reset(), env.batch(2, seed=1000).reset())
    drawn = [sample_observations(env, [one], one, seed=one).observations for one in (1.0, 1)]
    assert np.array_equal(*drawn)


def first_steps(env):
    seen = [env.reset(seed=0)[0], env.step(1)[0], env.step(0)[0]]
    return [np.asarray(each).tolist() for each in seen], env.unwrapped.optimal_value


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_every_id_takes_whole_floats(env_id):
    from bmdp_gym.registration import PRESETS

    if env_id in PRESETS:
        parameters = inspect.signature(PRESETS[env_id].task).parameters
        defaults = {name: each.default for name, each in parameters.items()}
    else:
        recipe = gym.make(env_id).unwrapped.recipe
        defaults = {each.name: getattr(recipe, each.name) for each in fields(recipe)}
    ints = {name: value for name, value in defaults.items() if type(value) is int} | {"horizon": 4}
    floats = {name: float(value) for name, value in ints.items()}
    assert first_steps(gym.make(env_id, **floats)) == first_steps(gym.make(env_id, **ints))


@pytest.mark.parametrize("name", emissions.EMISSIONS)
def test_every_emission_takes_whole_floats(name):
    build = emissions.EMISSIONS[name].build
    defaults = {key: each.default for key, each in inspect.signature(build).parameters.items()}
    wanted = {"n_states": 3, "horizon": 4, "n_coins": 2, "sprites": 2, "frame": 40, "jitter": 1}
    ints = {key: wanted.get(key, value) for key, value in defaults.items()}
    ints = {key: value for key, value in ints.items() if type(value) is int}

    def sample(options):
        emission, rng = build(**options), np.random.default_rng(0)
        return emission.sample(np.arange(3), np.zeros(3, int), emission.initial(3, rng), rng)[0]

    assert np.array_equal(sample({key: float(value) for key, value in ints.items()}), sample(ints))
