"""Writes the folder ad9f705/. It was run once, with that release's packages first on the path:

    PYTHONPATH=RELEASE:RELEASE/agents:. python -P -m tests.compat.freeze

Never run it with later code. A later release adds a folder of its own, with freeze_release.py.
"""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np

from bmdp_agents import saving
from bmdp_agents.benchmark import load_sweep, read_results, run_sweep
from bmdp_gym import ENV_IDS
from bmdp_gym.emissions import EMISSIONS
from tests.compat.cases import CASES, FOLDER, FURTHER_EPISODES, answers, fingerprint, play
from tests.compat.interface import flags, parameters

PROBES = 48


def write(path, entries):
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    path.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


def probes(env, agent, n=PROBES):
    """Observations and levels from fresh episodes, in which the agent's own choices reach its rare states."""
    if isinstance(env, gym.vector.VectorEnv):
        env = gym.make("BMDP-Lock-v0", horizon=3)
    rng, found, horizon = np.random.default_rng(1), [], getattr(env.unwrapped, "horizon", None)
    while len(found) < n:
        (observation, _), level, ended = env.reset(seed=int(rng.integers(2**31))), 0, False
        while not ended:
            found.append((observation, level if horizon else 0))
            action = rng.integers(env.action_space.n)
            if hasattr(agent, "predict") and rng.random() < 0.7:
                action = agent.predict(observation, (np.array([level]),))[0]
            observation, _, terminated, truncated, _ = env.step(int(action))
            level, ended = level + 1, terminated or truncated
    return map(np.array, zip(*found[:n], strict=True))


def freeze_agents():
    expected, arrays = {}, {}
    for name, case in CASES.items():
        thing = case.make(env := case.env(), seed=0)
        run = play(thing, env, case.episodes, case.extra_steps)
        path = thing.save(FOLDER / "agents" / f"{name}.zip", {"case": name})
        if case.kind:
            leader = thing.decoder.leader
            assert type(leader).__name__ == case.kind, (name, leader)
            assert case.kind != "Guided" or (leader.map.landmarks is not None) == ("kernel" in name), name
            assert case.kind != "Components" or name.endswith(leader.family), name
        observations, levels = probes(case.env(), thing)
        arrays |= {f"{name}.observations": observations, f"{name}.levels": levels}
        loaded = case.base.load(path, env := case.env(), **case.parts)
        expected[name] = {"answers": answers(loaded, observations, levels), "run": run}
        expected[name]["further"] = play(loaded, env, FURTHER_EPISODES)
    write(FOLDER / "agents.json", expected)
    np.savez_compressed(FOLDER / "probes.npz", **arrays)


def freeze_sweep(folder):
    run_sweep(load_sweep(folder / "sweep.toml"), folder / "sweep", jobs=1, progress_bar=False)
    results = read_results(folder / "sweep")
    write(folder / "sweep.json", {f"{r.task} {r.horizon} {r.agent} {r.seed}": vars(r) for r in results})


if __name__ == "__main__":
    assert saving.FORMAT_VERSION == 1, "these files must be written by release ad9f705"
    freeze_agents()
    freeze_sweep(FOLDER)
    names = Path(__file__).with_name("names.txt").read_text(encoding="utf-8").split()
    write(FOLDER / "signatures.json", {name: parameters(name) for name in names})
    write(
        FOLDER / "flags.json",
        {command: flags(command) for command in ("list", "train", "eval", "bench", "report")},
    )
    prints = {env_id: fingerprint(env_id) for env_id in ENV_IDS}
    for emission in sorted(set(EMISSIONS) - {"pixels"}):
        prints[f"BMDP-Lock-v0 {emission}"] = fingerprint("BMDP-Lock-v0", emission=emission)
    write(FOLDER / "environments.json", prints)
