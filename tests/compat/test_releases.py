"""If one of these fails, so do files that users have saved: mend the migration, and keep the frozen file."""

import json

import numpy as np
import pytest

from bmdp_agents import PlannedPolicy, Trajectories
from bmdp_agents.saving import archive
from tests.compat.cases import LATER_RELEASES, answers, contents, play
from tests.compat.release_cases import CASES

AGENTS = [path for release in LATER_RELEASES for path in sorted(release.glob("agents/*.zip"))]
EPISODES = [path for release in LATER_RELEASES for path in sorted(release.glob("episodes*.npz"))]

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


@pytest.mark.parametrize("path", AGENTS, ids=lambda path: f"{path.parents[1].name}-{path.stem}")
def test_a_frozen_agent_gives_its_answers_and_goes_on_learning(path, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "RELEASE", "a later one")
    name, release, case = path.stem, path.parents[1], CASES[path.stem]
    again = case.base.load(path, case.env(), **case.parts).save(tmp_path / "again")
    thing = case.base.load(again, env := case.env(), **case.parts)
    with np.load(release / "probes.npz") as probes:
        found = answers(thing, probes[f"{name}.observations"], probes[f"{name}.levels"])
    expected = json.loads((release / "agents.json").read_bytes())[name]
    assert {key: found[key] for key in expected} == expected
    if not isinstance(thing, PlannedPolicy):
        assert play(thing, env, 2)


@pytest.mark.parametrize("path", EPISODES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_frozen_episodes_open(path):
    expected = {"task": None} | json.loads(path.with_suffix(".json").read_bytes())
    assert contents(Trajectories.load(path)) == expected
