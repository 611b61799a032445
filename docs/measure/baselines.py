"""The tables of baselines.md."""

import time
from collections import defaultdict
from itertools import product

import gymnasium as gym
import numpy as np
from sklearn.metrics import adjusted_rand_score

from bmdp_agents import BrieeAgent, DecodingAgent, HomerAgent, PPEAgent, collect
from bmdp_agents.benchmark import Method, Task
from bmdp_agents.benchmark.catalogue.agents import SKYLINE
from bmdp_agents.benchmark.report.skyline import skyline_rows
from bmdp_agents.benchmark.results.archive import MARK, SUFFIX, read_archive
from bmdp_agents.benchmark.results.rows import rows_of
from bmdp_agents.benchmark.sweeping.sweep_file import NAMED_SWEEPS
from bmdp_agents.diagnostics.representation import score_representation
from docs.measure import median_to_solve, print_head, print_row, print_tables, runs_of

SEEDS = range(3)


def defaults() -> None:
    print_head("agent", "task", "H", "episodes", "CPU seconds")
    for kind, env, horizon in (
        (PPEAgent, "BMDP-ExoLock-v0", 10),
        (HomerAgent, "BMDP-DiabolicalLock-v0", 10),
        (BrieeAgent, "BMDP-DiabolicalLock-v0", 6),
    ):
        runs = runs_of(Task(env, horizon=horizon), Method(kind), 20_000, SEEDS)
        episodes = "; ".join(f"{each.solved_at:,}" if each.solved else "unsolved" for each in runs)
        seconds = np.median([each.cpu_seconds for each in runs])
        print_row(f"`{kind.__name__}`", f"`{env}`", horizon, episodes, f"{seconds:.0f}")


def logged() -> None:
    print_head("logged steps", "seed", "ARI on fresh random steps", "ARI on all states evenly", "CPU seconds")
    for episodes, seed in [*product((125, 500), SEEDS), (2500, 0)]:
        env, rng = gym.make("BMDP-MultiMaze-v0", instance=seed), np.random.default_rng(seed)
        data, start = collect(env, episodes=episodes, seed=seed), time.process_time()
        agent = DecodingAgent.from_data(data, decoder="inverse", seed=seed)
        seconds, batch, states, labels = time.process_time() - start, env.unwrapped.batch(200, rng), [], []
        batch.reset()
        for _ in range(env.unwrapped.horizon):
            labels.extend(agent.decode(batch.step(rng.integers(4, size=200))[0]))
            states.extend(batch.states)
        evenly = score_representation(agent.decode, env, seed=seed).ari
        fresh = adjusted_rand_score(states, labels)
        print_row(f"{data.n_steps:,}", seed, f"{fresh:.3f}", f"{evenly:.3f}", f"{seconds:.0f}")


def field() -> None:
    """From the shipped reference results."""
    results = read_archive(NAMED_SWEEPS["field"].with_suffix(SUFFIX))
    runs = {(row[0].task, row[0].agent): row for row in rows_of(results)}
    unsolved = defaultdict(list)
    print_head("task", "agent", "seeds solved", "median", "default agent's", "ratio", "low", "high")
    for row in skyline_rows(results, ours := f"decoding{MARK}", ()):
        task, name, own = row["task"], f"`{row['agent'].removesuffix(MARK)}`", runs[row["task"], row["agent"]]
        if row["agent"] == SKYLINE + MARK:
            continue
        if row["ratio"] < np.inf:
            ratios = (_ratio(row[key], row[f"{key}_bound"]) for key in ("ratio", "low", "high"))
            solved = sum(run.solved for run in own)
            print_row(task, name, solved, median_to_solve(own), median_to_solve(runs[task, ours]), *ratios)
        else:
            unsolved[task].append((name, row["ratio_bound"]))
    print()
    print_head("task", "default agent's median", "unsolved on most seeds", "each ratio is more than")
    for task, agents in unsolved.items():
        names, bounds = zip(*agents, strict=True)
        print_row(task, median_to_solve(runs[task, ours]), ", ".join(names), _ratio(min(bounds), 0))


def _ratio(value: float, bound: float) -> str:
    return f"{float(f'{value:.2g}'):,g}" if value < np.inf else f"more than {_ratio(bound, 0)}"


if __name__ == "__main__":
    print_tables(defaults, logged, field)
