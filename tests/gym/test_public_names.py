"""The API reference is generated from docstrings, so each must state its arguments."""

import inspect
import re

import pytest

import bmdp_gym
from bmdp_gym import planning, testing
from bmdp_gym.batch import Batch
from bmdp_gym.sampling import Samples

PACKAGES = bmdp_gym, bmdp_gym.emissions, bmdp_gym.tasks, bmdp_gym.procedural
FUNCTIONS = [
    each
    for name, each in (vars(planning) | vars(testing)).items()
    if inspect.isfunction(each)
    and name[0] != "_"
    and each.__module__ in (planning.__name__, testing.__name__)
]
EXPORTS = [getattr(package, name) for package in PACKAGES for name in package.__all__]
PUBLIC = dict.fromkeys([*filter(callable, EXPORTS), *FUNCTIONS, Batch, Samples])


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda thing: thing.__name__)
def test_a_docstring_names_every_argument_and_every_method_has_one(thing):
    ours = [each for each in getattr(thing, "__mro__", [thing]) if each.__module__.startswith("bmdp_gym")]
    told = set(re.findall(r"\w+", " ".join(each.__doc__ or "" for each in ours)))
    assert thing.__doc__ and set(inspect.signature(thing).parameters) - {"args", "kwargs"} <= told
    members = [(name, each) for owner in ours for name, each in vars(owner).items() if name[0] != "_"]
    methods = [
        (name, each) for name, each in members if inspect.isroutine(each) or isinstance(each, property)
    ]
    assert [name for name, each in methods if not each.__doc__] == []


def test_the_version_is_a_release_number():
    assert re.fullmatch(r"\d+\.\d+\.\d+", bmdp_gym.__version__)
