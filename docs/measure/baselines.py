"""The tables of baselines.md. `field` reads the folder of `bmdp bench field --out runs/field`."""

import time
from collections import defaultdict
from itertools import product

import gymnasium as gym
import numpy as np
from sklearn.metrics import adjusted_rand_score

from bmdp_agents import BrieeAgent, DecodingAgent, HomerAgent, PPEAgent, collect
from bmdp_agents.benchmark import Method, Task, read_results
from bmdp_agents.benchmark.report.summary import counts
from bmdp_agents.benchmark.results.rows import rows_of
from bmdp_agents.diagnostics.representation import score_representation
from docs.measure import print_head, print_row, print_tables, runs_of

SEEDS = range(3)
FOLDER = "runs/field"
TASKS = ("lock", "diabolical", "exogenous", "sprites")
METHODS = ("decoding", "latent", "inverse", "ppe", "homer", "briee", "url-kmeans", "pcid", "ppo", "dqn")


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
    """Of a method's entries on a task, that which solves soonest, or else that with the largest budget."""
    entries = defaultdict(list)
    for row in rows_of(read_results(FOLDER)):
        entries[row[0].settings["method"]["agent"], row[0].task].append(counts(row))

    def cell(rows: list[dict]) -> str:
        if not rows:
            return "not run"
        best = min(rows, key=lambda row: (row["median"], -row["budget"]))
        episodes = f"{best['median']:,.0f}" if best["median"] < np.inf else f">{best['budget']:,}"
        return f"{episodes} ({best['solved']}/{best['runs']}); {best['cpu_seconds']:.1f} s"

    print_head("method", *TASKS)
    for method in METHODS:
        print_row(f"`{method}`", *(cell(entries[method, task]) for task in TASKS))


if __name__ == "__main__":
    print_tables(defaults, logged, field)
