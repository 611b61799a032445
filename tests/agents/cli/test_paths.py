"""No output replaces an input."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from bmdp_agents import files

COLLECT = "collect BMDP-Lock-v0 --horizon 2 --episodes 5"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.parametrize(
    "line",
    [
        "fit data --save data.npz",
        "fit data.npz --save new/../data.npz",
        "fit data.npz --save soft",
        "fit soft.zip --save ./data.npz",
        "fit data.npz --save hard.zip",
        "fit data --save ~/data.npz",
        "fit data --save here/data.npz",
        f"{COLLECT} --policy agent --out agent.zip",
        "eval out/states.png --plot out/states.png",
        "inspect out/states.png --out out",
        "train --resume out/states.png --plot here/out/states.png",
        "train BMDP-Lock-v0 --learner own_parts:Learner --save own_parts.py",
        "train BMDP-Lock-v0 --set rows=data.npz --save data.npz",
    ],
)
def test_an_input_is_kept_however_it_is_spelled(bmdp, line, monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    bmdp(f"{COLLECT} --out data")
    bmdp("train BMDP-Lock-v0 --horizon 2 --episodes 5 --save agent")
    os.symlink("data.npz", "soft.zip")
    os.link("data.npz", "hard.zip")
    os.symlink(".", "here")
    os.mkdir("out")
    shutil.copy("agent.zip", "out/states.png")
    before = contents()
    assert "would overwrite an input" in bmdp(line, 1).err
    assert contents() == before


def test_two_outputs_cannot_share_a_file(bmdp):
    assert "name the same file" in bmdp("train BMDP-Lock-v0 --save a.png --plot ./a.png", 1).err


def test_an_earlier_output_may_be_replaced(bmdp):
    for _ in range(2):
        bmdp("train BMDP-Lock-v0 --horizon 2 --episodes 1e1 --agent latent --save latent")


def test_the_writer_itself_refuses_and_only_within_the_block(tmp_path):
    files.write_whole(path := tmp_path / "input", b"old")
    path.chmod(0o600)
    with files.protecting([path]), pytest.raises(ValueError, match="would overwrite an input"):
        files.write_whole(path, b"new")
    assert path.read_bytes() == b"old"
    files.write_whole(path, b"new")
    assert path.read_bytes() == b"new" and stat.S_IMODE(path.stat().st_mode) == 0o600
