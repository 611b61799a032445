"""Each release's environments play as they did, and its results open."""

import json
import shutil

import numpy as np
import pytest

from bmdp_agents.benchmark import load_sweep, read_results, summary_table
from tests.compat.cases import FOLDER, LATER_RELEASES, fingerprint

RELEASES = [FOLDER, *LATER_RELEASES]
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def frozen(release, name):
    return json.loads((release / name).read_text(encoding="utf-8"))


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
