import errno
import io
import os
from pathlib import Path

import pytest

from bmdp_agents import Agent, TabularAgent, files, saving
from tests.agents.toys import lock


@pytest.fixture
def agent():
    return TabularAgent(lock(emission="latent"), seed=0).learn(episodes=3)


def test_a_file_object_will_do(agent, tmp_path):
    agent.save(buffer := io.BytesIO(), {"note": 1})
    assert Agent.load(buffer).num_episodes == 3 and saving.read_metadata(buffer) == {"note": 1}
    with open(tmp_path / "agent.zip", "wb") as file:
        agent.save(file)
        assert not file.closed
    assert Agent.load(tmp_path / "agent").num_episodes == 3
    for wrong in (io.StringIO(), None):
        for method in (agent.save, Agent.load):
            with pytest.raises(TypeError, match="binary mode"):
                method(wrong)


def test_a_name_may_be_that_of_a_folder(agent, tmp_path):
    (tmp_path / "run").mkdir()
    assert agent.save(tmp_path / "run") == tmp_path / "run.zip"
    assert Agent.load(tmp_path / "run").num_episodes == 3
    (tmp_path / "run.v1").mkdir()
    for folder in (f"{tmp_path}/run/", tmp_path / "run.v1"):
        with pytest.raises(IsADirectoryError, match="run"):
            agent.save(folder)


def test_an_unwritable_place_is_named(agent, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError) as caught:
        agent.save(tmp_path / "file" / "agent")
    assert caught.value.filename == str(tmp_path / "file" / "agent.zip")


def test_a_full_disk_names_the_file_and_loses_nothing(agent, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = agent.save(tmp_path / "agent")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*agent\.zip"):
        agent.learn(episodes=1).save(path)
    assert list(tmp_path.iterdir()) == [path] and Agent.load(path).num_episodes == 3


def test_drafts_of_killed_saves_are_cleared(agent, tmp_path, monkeypatch):
    def killed(name):
        before = set(tmp_path.iterdir())
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", lambda *_: None)
            patch.setattr(files, "clear_drafts", lambda *_, **__: None)
            patch.setattr(Path, "unlink", lambda *_: None)
            agent.save(tmp_path / name)
        return (set(tmp_path.iterdir()) - before).pop()

    _, old, recent = map(killed, ["agent", "old", "recent"])
    os.utime(old, (0, 0))
    path = agent.save(tmp_path / "agent")
    assert set(tmp_path.iterdir()) == {path, recent}  # which may belong to a save that is still running


def test_two_saves_to_one_name_leave_one_whole_file(agent, tmp_path):
    with files.replacing(path := tmp_path / "agent.zip") as slower:
        agent.save(path)
        agent.save(slower)
    assert list(tmp_path.iterdir()) == [path] and Agent.load(path).num_episodes == 3
