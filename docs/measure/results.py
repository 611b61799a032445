"""The tables and the figure of docs/results.md. Most read the sweeps that have been run into `runs/NAME`."""

import time
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

from bmdp_agents import DecodingAgent
from bmdp_agents.benchmark import Task, read_results
from bmdp_agents.benchmark.report.drawing import at_horizon
from bmdp_agents.benchmark.report.skyline import Pair, paired, ratio, spent
from bmdp_agents.benchmark.results.rows import rows_of
from bmdp_agents.benchmark.run import memory
from docs.measure import median_to_solve, print_head, print_row, print_tables, runs_of

RUNS, FIGURE = Path("runs"), Path(__file__).parents[1] / "images" / "results.png"
OWN = "locks", "shapes", "suite", "nuisances", "rich", "hard"
PROCEDURAL = "procedural", "procedural-rich"
COLUMNS = "episodes", "skyline's episodes", "ratio", "% within 3×", "CPU seconds"
BAD_LABELS, GOOD_LABELS = 0.5, 0.9  # adjusted Rand indices


def own() -> None:
    print_head("sweep", "task", *COLUMNS)
    for name in OWN:
        for pairs in _rows(name):
            run = pairs[0][0]
            print_row(f"`{name}`", at_horizon(run.task, run.horizon), *_cells(pairs))


def outside() -> None:
    rows = [pairs for pairs in _rows("outside") if pairs[0][0].task not in _bandits()]
    print_head("task", "steps", "skyline's steps", *COLUMNS[2:])
    for pairs in rows:
        print_row(pairs[0][0].task, *_cells(pairs))
    print_row("all", *_cells(everything := [pair for pairs in rows for pair in pairs]))
    print(f"\n{sum(bool(run.collapsed) for run, _ in everything)} solved runs collapsed later.\n")
    print_head("data set", "default agent", "best `KMeans(k)`", "`told`")
    for task, values in _bandits().items():
        best = max(value for agent, value in values.items() if agent.startswith("kmeans"))
        print_row(task, *(f"{100 * value:.1f}" for value in (values["decoding"], best, values["told"])))


def procedural() -> None:
    print_head("instances", "number", *COLUMNS)
    for name in PROCEDURAL:
        groups = defaultdict(list)
        for run, skyline in (pair for pairs in _rows(name) for pair in pairs):
            recipe = gym.make(run.task, instance=run.seed).unwrapped.recipe
            groups[f"all of `{name}`"].append((run, skyline))
            groups[_kind(recipe)].append((run, skyline))
        for kind, pairs in groups.items():
            print_row(kind, len(pairs), *_cells(pairs))
        for pairs in _rows(name, "told"):
            print_row(f"`told`, on all of `{name}`", len(pairs), *_cells(pairs))
            over_told = [ratio(*pair) for row in _rows(name, skyline="told") for pair in row]
            print_row(f"median over `told`: {np.median(over_told):.2f}")


def verdicts() -> None:
    names = "outside", *PROCEDURAL, "hard"
    runs = [run for name in names for pairs in _rows(name) for run, _ in pairs if run.ari is not None]
    print_head("final labels", "runs", "runs called clean")
    for label, chosen in (
        (f"ARI under {BAD_LABELS}", [run for run in runs if run.ari < BAD_LABELS]),
        (
            f"ARI over {GOOD_LABELS}, and solved",
            [run for run in runs if run.ari > GOOD_LABELS and run.solved],
        ),
    ):
        print_row(label, len(chosen), sum(bool(run.clean) for run in chosen))


def ablations() -> None:
    rows = {(runs[0].task, runs[0].agent): runs for runs in rows_of(read_results(RUNS / "ablations"))}
    print_head("without", "task", "episodes", "episodes with it")
    for (task, agent), runs in rows.items():
        if agent != "decoding":
            print_row(f"`{agent}`", task, median_to_solve(runs), median_to_solve(rows[task, "decoding"]))


def figure() -> None:
    """Each run against its skyline's. A triangle is a run that was stopped unsolved."""
    sheet = Figure((9, 3.3), layout="constrained")
    panels = {
        "our tasks (episodes)": OWN,
        "procedural (episodes)": PROCEDURAL,
        "outside (steps)": ["outside"],
    }
    for axes, (title, names) in zip(sheet.subplots(1, 3), panels.items(), strict=True):
        pairs = [
            pair for name in names for row in _rows(name) for pair in row if pair[0].task not in _bandits()
        ]
        ours, theirs = np.array([[spent(run, run.unit) for run in pair] for pair in pairs]).T
        solved, ends = np.array([run.solved for run, _ in pairs]), np.array([theirs.min(), theirs.max()])
        axes.scatter(theirs[solved], ours[solved], 8, alpha=0.5, linewidths=0, label="solved")
        axes.scatter(theirs[~solved], ours[~solved], 14, "C3", marker="^", linewidths=0, label="stopped")
        for factor, style in ((1, "k-"), (3, "k:")):
            axes.loglog(ends, factor * ends, style, linewidth=0.8, label=f"{factor}×")
        axes.set(title=title, xlabel="on true states")
        axes.minorticks_off()
    sheet.axes[0].set_ylabel("from observations")
    sheet.axes[0].legend(frameon=False)
    sheet.savefig(FIGURE, dpi=110)


def dirty() -> None:
    print_head("observations", "episodes")
    for label, wrap in (
        ("plain", lambda env: env),
        ("with −9999 in one column of 1% of them", _with_wild_values),
        ("under `NormalizeObservation`", gym.wrappers.NormalizeObservation),
    ):
        print_row(
            label,
            median_to_solve(runs_of(Task(lambda wrap=wrap: wrap(gym.make("BMDP-Lock-v0"))), "decoding", 300)),
        )


def frames() -> None:
    agent = DecodingAgent(gym.make("BMDP-Maze-v0", size=7, sprites=5, frame=64), seed=0)
    start = time.process_time()
    rate = agent.learn(20_000).num_timesteps / (time.process_time() - start)
    print(f"{rate:,.0f} steps a CPU second, {memory.peak_mb():,.0f} MB")


def _with_wild_values(env: gym.Env) -> gym.Env:
    rng = np.random.default_rng(0)

    def spoil(row: np.ndarray) -> np.ndarray:
        return np.where((np.arange(len(row)) == 0) & (rng.random() < 0.01), np.float32(-9999), row)

    space = gym.spaces.Box(-np.inf, np.inf, env.observation_space.shape)
    return gym.wrappers.TransformObservation(env, spoil, space)


def _rows(name: str, agent: str = "decoding", skyline: str | None = None) -> list[list[Pair]]:
    rows = paired(read_results(RUNS / name), skyline) if (RUNS / name).exists() else []
    return [pairs for pairs in rows if pairs[0][0].agent == agent]


@cache
def _bandits() -> dict[str, dict[str, float]]:
    """Each agent's mean accuracy on held-out rows."""
    values: dict[str, dict[str, float]] = defaultdict(dict)
    for runs in rows_of(read_results(RUNS / "outside")):
        if runs[0].settings["task"]["env"] == "bandit":
            values[runs[0].task][runs[0].agent] = np.mean([run.value for run in runs])
    return dict(values)


def _kind(recipe: Any) -> str:
    if not hasattr(recipe, "family"):
        return "text" if hasattr(recipe, "wording") else "pictures"
    if recipe.family in ("digits", "subspace"):
        return recipe.family
    return "other emissions, one mode" if recipe.n_looks == 1 else "other emissions, several modes"


def _cells(pairs: list[Pair]) -> list[str]:
    ratios, (ours, theirs) = np.array([ratio(*pair) for pair in pairs]), zip(*pairs, strict=True)
    middle = f"{np.median(ratios):.2f}".replace("inf", "unsolved")
    seconds = np.median([run.cpu_seconds or np.nan for run in ours])
    return [
        median_to_solve(ours),
        median_to_solve(theirs),
        middle,
        f"{100 * np.mean(ratios <= 3):.0f}",
        f"{seconds:.2g}",
    ]


if __name__ == "__main__":
    print_tables(own, outside, procedural, verdicts, ablations, figure, dirty, frames)
