"""Freezes the running release in a folder named after its version: `python -m tests.compat.freeze_release`.

Run it once, on the code that is released. test_releases.py and test_interface.py then find the folder.
"""

import json
import re
import shutil
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np

import bmdp_gym
from bmdp_agents import collect
from bmdp_agents.cli.parser import build_parser
from bmdp_agents.saving.catalogue import ENTRY_MODULES
from bmdp_agents.saving.migrations.v1 import NAMES
from bmdp_agents.schema import DECLARED
from tests.compat import cases
from tests.compat.freeze import freeze_sweep, probes, write
from tests.compat.interface import flags, parameters
from tests.compat.release_cases import CASES

FOLDER = Path(__file__).with_name(bmdp_gym.__version__)
REFERENCE = Path(__file__).parents[2] / "docs" / "reference"
PROBES = 16


def freeze_agents():
    expected, arrays = {}, {}
    for name, case in CASES.items():
        thing = case.make(env := case.env(), seed=0)
        if case.episodes:
            cases.play(thing, env, case.episodes, case.extra_steps)
        thing.save(FOLDER / "agents" / f"{name}.zip", {"case": name})
        observations, levels = probes(case.env(), thing, PROBES)
        arrays |= {f"{name}.observations": observations, f"{name}.levels": levels}
        expected[name] = cases.answers(thing, observations, levels)
    write(FOLDER / "agents.json", expected)
    np.savez_compressed(FOLDER / "probes.npz", **arrays)


def freeze_episodes():
    data = collect(cases.task()(), episodes=3, seed=0)
    data.save(FOLDER / "episodes.npz")
    write(FOLDER / "episodes.json", cases.contents(data))


def freeze_interface():
    pages = "".join(page.read_text(encoding="utf-8") for page in sorted(REFERENCE.glob("*.md")))
    names = [":".join(name.rsplit(".", 1)) for name in re.findall(r"(?m)^::: (\S+)", pages)]
    write(FOLDER / "signatures.json", {name: parameters(name) for name in names})
    commands = re.findall(r"(?m)^ {4}(\w+) ", build_parser().format_help())
    write(FOLDER / "flags.json", {command: flags(command) for command in commands})
    known = {
        name for path in FOLDER.parent.glob("*/environments.json") for name in json.loads(path.read_bytes())
    }
    new_ids = [env_id for env_id in bmdp_gym.ENV_IDS if env_id not in known]
    write(FOLDER / "environments.json", {env_id: cases.fingerprint(env_id) for env_id in new_ids})


def parts_left_out():
    """Declared parts that no release's frozen agents hold, which could be changed unnoticed."""
    for module in ENTRY_MODULES:
        import_module(f"bmdp_agents.{module}")
    held = {*NAMES.values(), *(name for name in DECLARED if name.startswith("retired-"))}  # by the first
    for path in (FOLDER / "agents").iterdir():
        with zipfile.ZipFile(path) as archive:
            held.update(re.findall(r'"name":"([\w-]+)"', archive.read("state.json").decode()))
    covered = [DECLARED[name].cls for name in held & DECLARED.keys()]
    return [name for name, part in DECLARED.items() if not any(issubclass(cls, part.cls) for cls in covered)]


if __name__ == "__main__":
    FOLDER.mkdir()  # fails for a release that is frozen already
    freeze_agents()
    freeze_episodes()
    shutil.copy(cases.FOLDER / "sweep.toml", FOLDER)
    freeze_sweep(FOLDER)
    (FOLDER / "sweep" / ".lock").unlink(missing_ok=True)
    freeze_interface()
    print(f"Wrote {FOLDER}. No frozen agent holds:", *parts_left_out())
