"""Compares the default agents of two commits, run by run: `python -m docs.measure.guard BASE [NEW]`.

NEW is the working tree unless it is given. The tasks are the scorecard's battery and a sample of both
procedural ids, on tuning instances. A commit's runs are kept in `runs/guard/`, and are not repeated.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from bmdp_agents.benchmark import Result, read_results
from bmdp_agents.benchmark.scorecard.battery import AXES

ROOT = Path(__file__).parents[2]
HEAD = """
agents = ["decoding", "latent"]
first_seed = 1000
episodes = 3000
times_skyline = 4
stop_when_solved = true
"""
UNSOLVED = 1.5  # times its budget, which is what an unsolved run counts as
WORSE = 1.2


def sweeps() -> dict[str, str]:
    """As text, which every release reads."""
    battery = f"{HEAD}seeds = 3\n"
    for task in (entry.task for axis in AXES.values() for entry in axis):
        args = ", ".join(f"{name} = {json.dumps(value)}" for name, value in task.args.items())
        battery += (
            f'[envs."{task.label}"]\nenv = "{task.env}"\nhorizons = [{task.horizon}]\nargs = {{{args}}}\n'
        )
    return {
        "battery": battery,
        "procedural": f'{HEAD}seeds = 16\nenvs = ["BMDP-Procedural-v0"]',
        "procedural-rich": f'{HEAD}seeds = 10\nenvs = ["BMDP-ProceduralRich-v0"]',
    }


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()


def measure(commit: str | None, jobs: int) -> dict[tuple[str, int], Result]:
    """The default agent's runs under a commit's own code, by task and seed."""
    runs = {}
    with tempfile.TemporaryDirectory() as scratch:
        tree, folder = ROOT, Path(scratch)
        if commit:
            tree, folder = folder / "tree", ROOT / "runs" / "guard" / git("rev-parse", commit)
            git(
                "clone",
                "--quiet",
                "--shared",
                "--no-checkout",
                git("rev-parse", "--git-common-dir"),
                str(tree),
            )
            git("-C", str(tree), "checkout", "--quiet", folder.name)
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tree), str(tree / "agents")])}
        for name, text in sweeps().items():
            (file := Path(scratch, f"{name}.toml")).write_text(text)
            command = [
                "-m",
                "bmdp_agents.cli",
                "bench",
                str(file),
                "--jobs",
                str(jobs),
                "--out",
                str(folder / name),
            ]
            subprocess.run(
                [sys.executable, *command], cwd=tree, env=environment, stdout=subprocess.DEVNULL, check=True
            )
            runs |= {
                (run.task, run.seed): run for run in read_results(folder / name) if run.agent == "decoding"
            }
    return runs


def report(before: dict[tuple[str, int], Result], after: dict[tuple[str, int], Result]) -> None:
    """Each run, and then for each task and for all the geometric mean of new over base."""
    ratios: dict[str, list[tuple[float, float]]] = {}
    print(f"{'task':28}{'seed':>6}{'episodes':>18}{'CPU seconds':>18}")
    for (task, seed), old in sorted(before.items()):
        pair = old, after[task, seed]
        episodes = "".join(f"{run.solved_at or f'>{run.budget}':>9}" for run in pair)
        print(f"{task:28}{seed:6}{episodes}{''.join(f'{run.cpu_seconds:9.1f}' for run in pair)}")
        costs = [(run.solved_at or UNSOLVED * run.budget, run.cpu_seconds) for run in pair]
        ratios.setdefault(task, []).append(tuple(np.log(np.divide(costs[1], costs[0]))))
    ratios["all"] = [each for task in ratios.values() for each in task]
    print(f"\n{'new over base':28}{'episodes':>10}{'95% interval':>16}{'CPU time':>10}")
    spread = np.std(ratios["all"], axis=0)[0]  # three seeds cannot tell their own
    for task, logs in ratios.items():
        (episodes, seconds), error = np.mean(logs, axis=0), 2 * spread / np.sqrt(len(logs))
        low, high = np.exp([episodes - error, episodes + error])
        verdict = "  worse" if low > (1 if task == "all" else WORSE) else ""
        print(f"{task:28}{np.exp(episodes):10.2f}{low:8.2f} to {high:4.2f}{np.exp(seconds):10.2f}{verdict}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base")
    parser.add_argument("new", nargs="?")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    report(measure(options.base, options.jobs), measure(options.new, options.jobs))
