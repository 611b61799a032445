"""The reference is generated from docstrings, so each must state its arguments and errors."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import bmdp_gym

PAGES = sorted(Path(__file__).parents[1].glob("docs/reference/*.md"))
LISTED = [name for page in PAGES for name in re.findall(r"(?m)^::: (\S+)", page.read_text(encoding="utf-8"))]
PACKAGES = """bmdp_gym bmdp_gym.emissions bmdp_gym.procedural bmdp_gym.tasks bmdp_agents bmdp_agents.benchmark
    bmdp_agents.decoders.auto bmdp_agents.decoders.inverse bmdp_agents.decoders.mixtures
    bmdp_agents.diagnostics bmdp_agents.learners bmdp_agents.saving"""

RETURNED_ONLY = {
    "bmdp_agents.LearnedModel",
    "bmdp_agents.PlannedPolicy",
    "bmdp_agents.decoders.mixtures.Mixture",
}


def resolve(name):
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(module), attribute)


def ours(thing):
    return [each for each in getattr(thing, "__mro__", [thing]) if each.__module__.startswith("bmdp_")]


def public_members(thing):
    """The name of each method and property, with its docstring and those of the members that it overrides."""
    for name in {name for owner in ours(thing) for name in vars(owner) if name[0] != "_"}:
        member = inspect.getattr_static(thing, name)
        if inspect.isroutine(member) or isinstance(member, property):
            told = [getattr(owner, name).__doc__ for owner in thing.__mro__ if name in vars(owner)]
            yield name, " ".join(filter(None, told))


def listed_arguments(thing):
    section = re.search(r"Args:\n((?: .*\n?)+)", inspect.getdoc(thing) or "")
    return set(
        re.findall(r"\w+", " ".join(re.findall(r"(?m)^ {4}(\S[^:]*):", section[1] if section else "")))
    )


def faults(function, told):
    if not told:
        return ["has no docstring"]
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return []
    source = "" if function.__code__.co_filename.startswith("<") else inspect.getsource(function)
    raises = re.search(r"\braise (?!NotImplementedError)", source)
    return ["does not state its errors"] if raises and "Raise" not in told else []


@pytest.mark.parametrize("package", PACKAGES.split())
def test_the_reference_lists_every_export(package):
    listed, module = set(map(resolve, LISTED)), import_module(package)
    exports = {name: getattr(module, name) for name in module.__all__}
    assert [name for name, each in exports.items() if callable(each) and each not in listed] == []


@pytest.mark.parametrize("name", LISTED)
def test_a_docstring_states_the_arguments_and_errors(name):
    thing = resolve(name)
    told = " ".join(each.__doc__ or "" for each in ours(thing))
    made_by = vars(thing).get("__init__") if inspect.isclass(thing) else thing
    if name in RETURNED_ONLY or getattr(thing, "_is_protocol", False):
        made_by = None
    found = faults(made_by, thing.__doc__ and told)
    if made_by:
        taken = set(inspect.signature(thing).parameters)
        found += [f"does not name {each}" for each in taken - {"args", "kwargs", *re.findall(r"\w+", told)}]
        found += [f"names {each}, which it does not take" for each in listed_arguments(thing) - taken]
    if inspect.isclass(thing):
        for member, told in public_members(thing):
            found += [f"{member} {fault}" for fault in faults(getattr(thing, member), told)]
    assert not found, "; ".join(found)


def test_the_version_is_a_release_number():
    assert re.fullmatch(r"\d+\.\d+\.\d+", bmdp_gym.__version__)
