import dataclasses
import json
import os
import pkgutil
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import bmdp_agents
from bmdp_agents import DecodingAgent, saving
from bmdp_agents.learners.episodes import Step
from bmdp_agents.saving import archive
from bmdp_agents.schema import DECLARED, saved
from tests.agents.toys import Tape, lock
from tests.compat.cases import FOLDER

PACKAGE = Path(bmdp_agents.__file__).parent


def run(program, folder):
    """What a program prints in a fresh process, with the packages in `folder` first on its path."""
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_moving_a_class_and_renaming_its_private_attribute_breaks_no_file(tmp_path):
    files = [
        FOLDER / "agents" / "default.zip",
        DecodingAgent(lock(), seed=0).learn(60).save(tmp_path / "new"),
    ]
    package = shutil.copytree(PACKAGE, tmp_path / "bmdp_agents", ignore=shutil.ignore_patterns("*.pyc"))
    source = (package / "experience" / "columns.py").read_text(encoding="utf-8")
    declaration = 'saved("column", "_buffer _size _limit")'
    assert declaration in source
    source = source.replace(declaration, 'saved("column", "_buffer _limit", renamed={"size": "_used"})')
    source = source.replace("self._size", "self._used").replace("Column", "GrowingArray")
    forwarding = "from bmdp_agents.elsewhere import *\nColumn = GrowingArray"
    (package / "elsewhere.py").write_text(source, encoding="utf-8")
    (package / "experience" / "columns.py").write_text(forwarding, encoding="utf-8")
    program = f"""
import json
from bmdp_agents import DecodingAgent, elsewhere
from tests.agents.toys import Tape, lock
agents = [DecodingAgent.load(path, Tape(lock())).learn(episodes=9) for path in {list(map(str, files))}]
assert all(isinstance(agent.tracker.log._labels, elsewhere.GrowingArray) for agent in agents)
print(json.dumps([agent.env.actions for agent in agents]))
"""
    expected = [DecodingAgent.load(path, Tape(lock())).learn(episodes=9).env.actions for path in files]
    assert run(program, tmp_path) == expected


def test_a_fresh_process_can_find_every_declared_part(tmp_path):
    """A part that fails here needs its module, or one that imports it, in `catalogue.imports`."""
    for path in PACKAGE.rglob("*.py"):
        if "@saved(" in path.read_text(encoding="utf-8"):
            pkgutil.resolve_name(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
    ours = [name for name, each in DECLARED.items() if each.cls.__module__.startswith("bmdp_agents.")]
    program = f"from bmdp_agents.saving.catalogue import *; print(len([*map(declared_as, {ours})]))"
    assert run(program, tmp_path) == len(ours) > 50


@saved("test-point", "_note", optional="tag")
@dataclasses.dataclass
class Point:
    x: float
    _cache: int | None = None
    _unsaved = ("_cache",)

    def __post_init__(self):
        self._note = "fresh"


def test_a_file_holds_the_declared_fields_and_no_cache(tmp_path):
    path = saving.save(Point(1.5, 7), tmp_path / "point")
    with zipfile.ZipFile(path) as archive:
        state = json.loads(archive.read("state.json"))
    assert state == {"kind": "part", "name": "test-point", "fields": {"x": 1.5, "note": "fresh"}}
    assert saving.load(path, Point, {}) == Point(1.5, None)


@saved("test-plan", "rng", resume="_age")
class Plan:
    _age = 0


@saved("test-planner", "counts rng", resume="_plan _timer")
class Planner:
    _plan = None

    def _restart(self):
        self._timer = len(self.counts)


@pytest.fixture
def planner_file(tmp_path):
    planner, plan = Planner(), Plan()
    planner._plan, planner._timer, plan._age = plan, 99, 5
    planner.counts, planner.rng = [1, 2], np.random.default_rng(0)
    plan.rng = planner.rng
    return saving.save(planner, tmp_path / "planner")


def test_the_release_that_wrote_a_file_resumes_exactly(planner_file):
    loaded = saving.load(planner_file, Planner, {})
    assert (loaded._timer, loaded._plan._age) == (99, 5) and loaded._plan.rng is loaded.rng


def test_another_release_restarts_and_needs_no_class_that_only_resuming_did(planner_file, monkeypatch):
    monkeypatch.setattr(archive, "RELEASE", "99.0")
    monkeypatch.delitem(DECLARED, "test-plan")
    loaded = saving.load(planner_file, Planner, {})
    assert (loaded.counts, loaded._timer, loaded._plan) == ([1, 2], 2, None)
    assert loaded.rng.random() == np.random.default_rng(0).random()


def test_a_class_of_the_same_name_in_another_module_is_a_clash():
    with pytest.raises(TypeError, match=r"protocols\.Episode are both saved as 'episode'"):
        saved("episode")(type("Episode", (), {}))


def test_mistakes_in_declaring_are_named(tmp_path):
    with pytest.raises(TypeError, match="both saved as 'episode'"):
        saved("episode")(type("Other", (), {}))
    with pytest.raises(TypeError, match="would be saved as 'size'"):
        saved("test-clash", "size _size")(type("Clash", (), {}))
    with pytest.raises(TypeError, match="needs a `_restart` method"):
        saved("test-timer", resume="_timer")(type("Timer", (), {}))
    with pytest.raises(TypeError, match="Step, which declares no state"):
        saving.save([Step(0, 0, 0, 0.0, None)], tmp_path / "step")
    del (point := Point(0))._note
    with pytest.raises(TypeError, match="Point that lacks note"):
        saving.save(point, tmp_path / "point")
