"""Freezes a small file of each kind that we write: `python -m tests.compat.freeze_release [FOLDER]`.

Run it once, on the code that is released. The tests here then find the folder, named after the version.
"""

import json
import re
import shutil
import sys
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np

import bmdp_gym
from bmdp_agents import collect
from bmdp_agents.benchmark import load_sweep, read_results, run_sweep
from bmdp_agents.saving import catalogue
from bmdp_agents.saving.migrations.v1 import NAMES
from bmdp_agents.schema import DECLARED
from tests.compat import cases
from tests.compat.release_cases import CASES, EPISODES

PROBES = 16


def write(path, entries):
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    path.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def probes(env, agent, n):
    """Observations and levels from fresh episodes, in which the agent's own choices reach its rare states."""
    if isinstance(env, gym.vector.VectorEnv):
        env = gym.make("BMDP-Lock-v0", horizon=3)
    rng, found, horizon = np.random.default_rng(1), [], getattr(env.unwrapped, "horizon", None)
    while len(found) < n:
        (observation, _), level, ended = env.reset(seed=int(rng.integers(2**31))), 0, False
        state = None
        while not ended:
            found.append((observation, level if horizon else 0))
            action = rng.integers(env.action_space.n)
            if hasattr(agent, "predict"):
                greedy, state = agent.predict(observation, state, level == 0)
                action = greedy if rng.random() < 0.7 else action
            observation, _, terminated, truncated, _ = env.step(int(action))
            level, ended = level + 1, terminated or truncated
    return map(np.array, zip(*found[:n], strict=True))


def freeze_sweep(folder):
    run_sweep(load_sweep(folder / "sweep.toml"), folder / "sweep", jobs=1, progress_bar=False)
    results = read_results(folder / "sweep")
    write(folder / "sweep.json", {f"{r.task} {r.horizon} {r.agent} {r.seed}": vars(r) for r in results})


def freeze_agents(folder):
    expected, arrays = {}, {}
    for name, case in CASES.items():
        thing = case.make(env := case.env(), seed=0)
        if case.episodes:
            cases.play(thing, env, case.episodes, case.extra_steps)
        thing.save(folder / "agents" / f"{name}.zip", {"case": name})
        observations, levels = probes(case.env(), thing, PROBES)
        arrays |= {f"{name}.observations": observations, f"{name}.levels": levels}
        expected[name] = cases.answers(thing, observations, levels)
    write(folder / "agents.json", expected)
    np.savez_compressed(folder / "probes.npz", **arrays)


def freeze_episodes(folder):
    for name, env in EPISODES.items():
        data = collect(env(), episodes=3, seed=0)
        data.save(folder / name)
        write(folder / f"{name}.json", cases.contents(data))


def freeze_new_environments(folder):
    frozen = [json.loads(path.read_bytes()) for path in cases.FOLDER.parent.glob("*/environments.json")]
    new_ids = [env_id for env_id in bmdp_gym.ENV_IDS if not any(env_id in each for each in frozen)]
    write(folder / "environments.json", {env_id: cases.fingerprint(env_id) for env_id in new_ids})


def parts_left_out(folder):
    """Declared parts that no release's frozen agents hold, which could be changed unnoticed."""
    list(catalogue.imports())
    held = {*NAMES.values(), *(name for name in DECLARED if name.startswith("retired-"))}  # by earlier ones
    for path in (folder / "agents").iterdir():
        with zipfile.ZipFile(path) as archive:
            text = (archive.read("state.json") + archive.read("resume.json")).decode()
        held.update(re.findall(r'"name":"([\w-]+)"', text))
    covered = [DECLARED[name].cls for name in held & DECLARED.keys()]
    return [name for name, part in DECLARED.items() if not any(issubclass(cls, part.cls) for cls in covered)]


def freeze(folder):
    folder.mkdir()  # fails for a release that is frozen already
    freeze_agents(folder)
    freeze_episodes(folder)
    freeze_new_environments(folder)
    shutil.copy(cases.FOLDER / "sweep.toml", folder)
    freeze_sweep(folder)
    (folder / "sweep" / ".lock").unlink(missing_ok=True)
    print(f"Wrote {folder}. No frozen agent holds:", *parts_left_out(folder))


if __name__ == "__main__":
    freeze(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name(bmdp_gym.__version__))
