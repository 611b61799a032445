"""The tables of docs/results.md. The first four read the sweeps that have been run into `runs/NAME`."""

import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents import DecodingAgent
from bmdp_agents.benchmark import Method, Task, read_results, run_one
from bmdp_agents.benchmark.report.skyline import Pair, paired, ratio
from bmdp_agents.benchmark.report.summary import counts
from bmdp_agents.benchmark.results.rows import rows_of
from bmdp_agents.benchmark.run import memory
from bmdp_agents.decoders.auto import AutoDecoder
from docs.measure import episodes_to_solve, print_head, print_row, print_tables

RUNS = Path("runs")
SWEEPS = "locks", "shapes", "suite", "nuisances", "rich", "hard"
PROCEDURAL = "procedural", "procedural-rich"
COLUMNS = "episodes", "skyline", "ratio", "within 2×, 3×, 5×", "CPU seconds", "skyline's"
BAD_LABELS, GOOD_LABELS = 0.5, 0.9  # adjusted Rand indices


def sweeps() -> None:
    for name in SWEEPS:
        if rows := _rows(name):
            print_head(f"sweep `{name}`", "H", *COLUMNS)
            for pairs in rows:
                print_row(pairs[0][0].task, pairs[0][0].horizon or "", *_cells(pairs))
            print()


def procedural() -> None:
    for name in PROCEDURAL:
        groups = defaultdict(list)
        for run, skyline in (pair for pairs in _rows(name) for pair in pairs):
            recipe = gym.make(run.task, instance=run.seed).unwrapped.recipe
            for kind in ("all", *_kinds(recipe)):
                groups[kind].append((run, skyline))
        print_head(f"sweep `{name}`", *COLUMNS)
        for kind, pairs in sorted(groups.items()):
            print_row(kind, *_cells(pairs))
        print()


def verdicts() -> None:
    names = *PROCEDURAL, "hard"
    runs = [run for name in names for pairs in _rows(name) for run, _ in pairs if run.ari is not None]
    print_head("final labels", "runs", "of which `clean` is false")
    for label, chosen in (
        (f"ARI under {BAD_LABELS}", [run for run in runs if run.ari < BAD_LABELS]),
        ("the same, and unsolved", [run for run in runs if run.ari < BAD_LABELS and not run.solved]),
        (f"ARI over {GOOD_LABELS}", [run for run in runs if run.ari > GOOD_LABELS]),
    ):
        print_row(label, len(chosen), sum(not run.clean for run in chosen))


def ablations() -> None:
    cells = defaultdict(dict)
    for row in map(counts, rows_of(read_results(RUNS / "ablations"))):
        median = f"{row['median']:g}" if row["median"] < np.inf else f">{row['budget']}"
        cells[row["agent"]][row["task"]] = f"{median} ({row['solved']})"
    tasks = list(cells["decoding"])
    print_head("agent", *tasks)
    for agent, row in cells.items():
        print_row(agent, *(row[task] for task in tasks))


def dirty() -> None:
    print_head("observations", "episodes", "solved")
    for label, wrap in (
        ("plain", lambda env: env),
        ("−9999 in one column of 1%", _with_wild_values),
        ("`NormalizeObservation`", gym.wrappers.NormalizeObservation),
    ):
        print_row(label, *episodes_to_solve(Task(lambda wrap=wrap: wrap(gym.make("BMDP-Lock-v0"))), 300))


def frames() -> None:
    agent = DecodingAgent(gym.make("BMDP-Maze-v0", size=7, sprites=5, frame=64), seed=0)
    start = time.process_time()
    rate = agent.learn(20_000).num_timesteps / (time.process_time() - start)
    print(f"{rate:,.0f} steps a CPU second, {memory.peak_mb():,.0f} MB")


def refits() -> None:
    print_head("task", "longest refit of the second half, in seconds")
    for name, episodes in (
        ("BMDP-DistractedLock-v0", 1_000),
        ("chains-rooms", 1_000),
        ("BMDP-DigitsLock-v0", 1_000),
    ):
        decoder = _TimedDecoder()
        method = Method(lambda env, seed, decoder=decoder: DecodingAgent(env, decoder, seed=seed))
        run_one(Task(name, checkpoints=1), method, episodes=episodes)
        print_row(name, f"{max(_TimedDecoder.seconds[len(_TimedDecoder.seconds) // 2 :]):.1f}")
        _TimedDecoder.seconds.clear()


class _TimedDecoder(AutoDecoder):
    seconds: list[float] = []  # noqa: RUF012 - the agent may work on a copy

    def refit(self, *arguments: Any) -> None:
        start = time.process_time()
        super().refit(*arguments)
        self.seconds.append(time.process_time() - start)


def _with_wild_values(env: gym.Env) -> gym.Env:
    rng = np.random.default_rng(0)

    def spoil(row: np.ndarray) -> np.ndarray:
        return np.where((np.arange(len(row)) == 0) & (rng.random() < 0.01), np.float32(-9999), row)

    space = gym.spaces.Box(-np.inf, np.inf, env.observation_space.shape)
    return gym.wrappers.TransformObservation(env, spoil, space)


def _rows(name: str) -> list[list[Pair]]:
    rows = paired(read_results(RUNS / name), None) if (RUNS / name).exists() else []
    return [pairs for pairs in rows if pairs[0][0].agent == "decoding"]


def _kinds(recipe: Any) -> list[str]:
    if not hasattr(recipe, "family"):
        return ["text" if hasattr(recipe, "wording") else "pictures"]
    if recipe.family in ("digits", "subspace"):
        return [recipe.family]
    return ["other emissions, one look" if recipe.n_looks == 1 else "other emissions, several looks"]


def _cells(pairs: list[Pair]) -> list[str]:
    """Medians. An unsolved run counts as infinite."""
    ratios, sides = np.array([ratio(*pair) for pair in pairs]), list(zip(*pairs, strict=True))
    episodes = (np.median([run.solved_at or np.inf for run in runs]) for runs in sides)
    seconds = (np.median([run.cpu_seconds or np.nan for run in runs]) for runs in sides)
    within = ", ".join(str(np.sum(ratios <= factor)) for factor in (2, 3, 5))
    cells = [*(f"{n:,g}" for n in episodes), f"{np.median(ratios):.2f}", f"{within} of {len(pairs)}"]
    return [cell.replace("inf", "unsolved") for cell in cells] + [f"{each:.2g}" for each in seconds]


if __name__ == "__main__":
    print_tables(sweeps, procedural, verdicts, ablations, dirty, frames, refits)
