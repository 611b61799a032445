"""What each release offered is still there. Additions are free."""

import json
import shutil

import numpy as np
import pytest

from bmdp_agents.benchmark import load_sweep, read_results, summary_table
from tests.compat.cases import FOLDER, LATER_RELEASES, fingerprint
from tests.compat.interface import flags, parameters

VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")
RELEASES = [FOLDER, *LATER_RELEASES]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def frozen(release, name):
    return json.loads((release / name).read_text(encoding="utf-8"))


def accepts_old_calls(old, new):
    if not isinstance(old, list):
        return old is None or set(old["keys"]) <= set(new["keys"])
    positional = [[name for name, kind, _ in each if kind.startswith("POSITIONAL")] for each in (old, new)]
    takes_any = any(kind == "VAR_KEYWORD" for _, kind, _ in new)
    named = [{name for name, kind, _ in each if kind not in VARIADIC} for each in (old, new)]
    required = [
        {name for name, kind, default in each if not default and kind not in VARIADIC} for each in (old, new)
    ]
    in_order = positional[1][: len(positional[0])] == positional[0]
    return in_order and (takes_any or named[0] <= named[1]) and required[1] <= required[0]


@each_release
def test_every_released_name_accepts_the_calls_that_it_did(release):
    signatures = frozen(release, "signatures.json")
    assert [name for name, old in signatures.items() if not accepts_old_calls(old, parameters(name))] == []


@each_release
def test_every_released_flag_is_still_there(release):
    for command, released in frozen(release, "flags.json").items():
        assert set(released) <= set(flags(command)), command


EPISODES = {name: each for release in RELEASES for name, each in frozen(release, "environments.json").items()}


@pytest.mark.parametrize("name", EPISODES)
def test_an_id_plays_the_seeded_episodes_that_it_did(name):
    """Other dynamics call for a new `-vN`."""
    env_id, *emission = name.split()
    found = fingerprint(env_id, **dict(zip(["emission"], emission, strict=False)))
    for key, expected in EPISODES[name].items():
        np.testing.assert_allclose(found[key], expected, rtol=1e-6, atol=1e-4)


@each_release
def test_a_released_sweep_and_its_results_open_whole(release, tmp_path):
    results = read_results(shutil.copytree(release / "sweep", tmp_path / "sweep"))
    found = {f"{r.task} {r.horizon} {r.agent} {r.seed}": r for r in results}
    expected = frozen(release, "sweep.json")
    assert {run: {key: getattr(found[run], key) for key in expected[run]} for run in found} == expected
    assert len(summary_table(results)) == len(list(load_sweep(release / "sweep.toml").cells())) == 6
