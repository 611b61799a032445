"""What cannot fit, or has the wrong type, is refused where it enters."""

import inspect
import re
import tracemalloc
from dataclasses import fields

import gymnasium as gym
import pytest

from bmdp_gym.emissions.named import EMISSIONS, _options_of
from bmdp_gym.registration import PRESETS

WRONG = "no", (0, 3), float("nan")  # "no" is true, and 0,3 is a decimal comma
TASKS = {preset.task: env_id for env_id, preset in PRESETS.items()}


@pytest.mark.parametrize(
    ("name", "options", "size"),
    [
        ("Lock", {"horizon": 10_000}, "800 MB"),
        ("Lock", {"horizon": 100_000}, "80.0 GB"),
        ("Random", {"horizon": 100_000}, "80.0 GB"),
        ("DiabolicalLock", {"horizon": 100_000}, "52.4 GB"),
        ("ExoLock", {"horizon": 10_000}, "2.6 GB"),
        ("DeepSea", {"horizon": 10_000}, "12.8 GB"),
        ("Maze", {"horizon": 100_000}, "691 MB"),
        (
            "ProceduralRich",
            {"horizon": 100_000, "instance": 1002, "frame": 64, "observe_level": False},
            "1.2 GB",
        ),
        ("Random", {"n_states": 10**6}, "2.6 GB"),
        ("Random", {"n_states": 10_000, "horizon": 1, "emission": "pixels"}, "19.2 GB"),
        ("Lock", {"dim": 4 * 10**7}, "160 MB"),
    ],
)
def test_what_cannot_fit_is_refused_with_its_size_before_it_is_built(name, options, size):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"too large.*{re.escape(size)}"):
            gym.make(f"BMDP-{name}-v0", **options)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_the_advice_of_the_refusal_works():
    env = gym.make("BMDP-Lock-v0", horizon=10_000, emission="embedding", observe_level=False).unwrapped
    assert env.mdp.transitions.shape == (10_000, 3, 4, 3)
    assert env.optimal_value == pytest.approx(0.5)


def test_too_many_copies_are_refused():
    with pytest.raises(ValueError, match=r"a batch of observations .*\(6.9 GB\)"):
        gym.make_vec("BMDP-Maze-v0", 10**6)


@pytest.mark.parametrize("n_states", [600, 60_000])
def test_a_long_chain_blames_what_was_given(n_states):
    with pytest.raises(ValueError, match=r"^n_states"):
        gym.make("BMDP-ChainLock-v0", n_states=n_states)


def refuses_wrong_types(env_id, names, values=WRONG, **options):
    for name in names:
        for value in values:
            with pytest.raises(ValueError, match=name):
                gym.make(env_id, **options | {name: value})


@pytest.mark.parametrize("task", TASKS, ids=TASKS.values())
def test_every_option_of_a_task_checks_its_type(task):
    common = "observe_level", "n_chains", "loudness", "rotate"
    refuses_wrong_types(TASKS[task], [*inspect.signature(task).parameters, *common])


@pytest.mark.parametrize("name", [name for name in EMISSIONS if _options_of(name)])
def test_every_option_of_an_emission_checks_its_type(name):
    refuses_wrong_types("BMDP-Lock-v0", _options_of(name), emission=name)


@pytest.mark.parametrize(
    ("name", "instance"), [("Procedural", 1000), ("ProceduralRich", 1000), ("ProceduralRich", 1002)]
)
def test_every_factor_of_a_recipe_checks_its_type(name, instance):
    recipe = gym.make(f"BMDP-{name}-v0", instance=instance).unwrapped.recipe
    refuses_wrong_types(f"BMDP-{name}-v0", [each.name for each in fields(recipe)], ["no"], instance=instance)
