import io
import json
import shutil
import sys
import threading
import zipfile

import numpy as np
import pytest

from bmdp_agents import Agent, TabularAgent
from bmdp_agents.saving import archive
from tests.agents.toys import lock
from tests.compat.cases import FOLDER


@pytest.fixture
def path(tmp_path):
    return (
        TabularAgent(lock(emission="latent"), "oracleq", seed=0)
        .learn(episodes=5)
        .save(tmp_path / "agent.zip")
    )


def edit(path, name, change):
    with zipfile.ZipFile(path) as source:
        members = {each: source.read(each) for each in source.namelist()}
    with zipfile.ZipFile(path, "w") as target:
        for each, data in (members | {name: change(members[name])}).items():
            target.writestr(each, data)


def test_a_file_cut_anywhere_is_reported(path):
    data = path.read_bytes()
    for length in np.linspace(0, len(data) - 1, 20, dtype=int):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match=r"agent\.zip is truncated, damaged or not"):
            Agent.load(path)


def test_a_flipped_byte_is_reported_or_harmless(path):
    data, refused = path.read_bytes(), 0
    expected = Agent.load(path).rng.random()
    for position in range(0, len(data), 13):
        path.write_bytes(data[:position] + bytes([data[position] ^ 0xFF]) + data[position + 1 :])
        try:
            assert Agent.load(path).rng.random() == expected
        except ValueError as error:
            refused += "agent.zip" in str(error)
    assert refused > 0.8 * len(data) / 13


def test_missing_foreign_and_newer_files_are_told_apart(path, tmp_path):
    with pytest.raises(FileNotFoundError):
        Agent.load(tmp_path / "none")
    np.savez(tmp_path / "other.npz", x=np.zeros(1))
    with pytest.raises(ValueError, match="not one saved by bmdp-gym"):
        Agent.load(tmp_path / "other.npz")
    edit(path, "manifest.json", lambda text: json.dumps(json.loads(text) | {"version": 99}))
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        Agent.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"visits":', b'"calls":', "oracleq has the unknown field 'calls' and lacks the field 'visits'"),
        (b'"discount":1.0,"seed":0,', b'"discount":1.0,', "tabular-agent lacks the field 'seed'"),
        (b'"timesteps":', b'"mood":1,"timesteps":', "progress has the unknown field 'mood'"),
        (b'"name":"progress"', b'"name":"regress"', "'regress', which is no part of this release"),
        (b'"part","name":"progress"', b'"part_class","name":"tabular-agent"', "would call 'tabular-agent'"),
    ],
)
def test_a_missing_or_unknown_field_or_part_is_refused_by_name(path, old, new, message):
    edit(path, "state.json", lambda text: text.replace(old, new))
    with pytest.raises(ValueError, match=message):
        Agent.load(path)


def test_so_is_an_attribute_that_a_file_of_format_1_lacks(tmp_path):
    path = shutil.copy(FOLDER / "agents" / "tabular-oracleq.zip", tmp_path)
    edit(path, "state.json", lambda text: text.replace(b'"ceiling":', b'"roof":'))
    with pytest.raises(ValueError, match="oracleq lacks the field 'ceiling'"):
        Agent.load(path)


@pytest.mark.parametrize(
    "name",
    [
        "my_module:Thing",
        "builtins:print",
        "bmdp_agents.running.learner_slot:resolve_learner",
        "bmdp_agents.cli:main",
        "bmdp_agents.decoders:make_decoder",
        "bmdp_agents.paper.url:resolve_name",
        "numpy:load",
        "bmdp_agents.base:Agent",
        "bmdp_agents.paper.oracle:Oracle",
        "sklearn.x:Y",
    ],
)
def test_only_listed_classes_and_functions_are_loaded(path, name, tmp_path, monkeypatch):
    (tmp_path / "my_module.py").write_text("class Thing: pass")
    monkeypatch.syspath_prepend(tmp_path)
    edit(path, "state.json", lambda _: json.dumps({"kind": "definition", "name": name}))
    with pytest.raises(ValueError, match="no part of this release"):
        Agent.load(path)
    assert "my_module" not in sys.modules


def test_a_pickled_array_is_refused(path):
    np.save(pickled := io.BytesIO(), np.array([{}]))
    edit(path, "arrays.npys", lambda _: pickled.getvalue())
    with pytest.raises(ValueError, match="allow_pickle"):
        Agent.load(path)


def test_the_size_limit_holds_both_ways(path, monkeypatch):
    agent = Agent.load(path)
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    for attempt in (Agent.load, agent.save):
        with pytest.raises(ValueError, match="limit is 1,000"):
            attempt(path)


def test_a_failed_save_leaves_the_old_file_and_no_other(path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    agent, before = Agent.load(path), path.read_bytes()
    with pytest.raises(TypeError, match="metadata"):
        agent.save(path, {"when": object()})
    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        agent.save(path)
    agent.extra = threading.Lock()
    with pytest.raises(TypeError, match=r"Cannot save an instance of _thread:lock"):
        agent.save(path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]
