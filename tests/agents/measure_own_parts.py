"""Prints the figures of docs/own-parts.md: `python -m tests.agents.measure_own_parts [PART ...]`."""

import sys

import numpy as np
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture

from bmdp_agents import DecodeObservation
from bmdp_agents.benchmark import Method, Task, run_one
from tests.agents.toys import OptimisticQ, lock, table_value, tutorial_q_learning

SEEDS = range(10)
HORIZON = 10


def first_three(X):
    return X[:, :3]


def report(name, method, budget):
    task = Task("BMDP-Lock-v0", horizon=HORIZON)
    runs = [run_one(task, method, seed=seed, episodes=budget, stop_when_solved=True) for seed in SEEDS]
    needed = [run.solved_at or np.inf for run in runs]
    print(
        f"{name}: median {np.median(needed):g}, {np.isfinite(needed).sum()} solved of {len(needed)}, {needed}"
    )


def learner():
    for agent in ("latent", "decoding"):
        report(f"OptimisticQ, {agent}", Method(agent, {"learner": OptimisticQ}), 3000)


def clusterers():
    cases = {
        "KMeans per level": {"decoder": KMeans(4)},
        "AgglomerativeClustering per level": {"decoder": AgglomerativeClustering(4)},
        "KMeans pooled": {"decoder": KMeans(4), "pool_levels": True},
        "GaussianMixture pooled, features": {"decoder": GaussianMixture(4), "pool_levels": True},
        "DBSCAN pooled, features": {"decoder": DBSCAN(0.3, min_samples=3), "pool_levels": True},
    }
    for name, options in cases.items():
        features = first_three if "features" in name else None
        report(name, Method("decoding", options | {"features": features}), 500)


def loop():
    values = []
    for seed in SEEDS:
        env = DecodeObservation(lock(HORIZON, instance=seed), seed=seed)
        values.append(table_value(tutorial_q_learning(env, 1500, seed), env))
    print(
        f"Tutorial loop after 1,500 episodes: {sum(np.array(values) >= 0.45)} solved, {np.round(values, 2)}"
    )


if __name__ == "__main__":
    for part in (learner, clusterers, loop):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
