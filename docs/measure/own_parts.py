"""The tables of own-parts.md."""

import numpy as np
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans

from bmdp_agents import DecodeObservation
from bmdp_agents.benchmark import Task
from bmdp_agents.benchmark.solved import threshold_between
from docs.measure import SEEDS, episodes_to_solve, print_head, print_row, print_tables
from tests.agents.toys import OptimisticQ, lock, table_value, tutorial_q_learning

HORIZON = 10
TASK = Task("BMDP-Lock-v0", horizon=HORIZON)
LOOP_EPISODES = 1500


def learner() -> None:
    print_head("`OptimisticQ` on", "episodes", "solved")
    print_row("true states", *episodes_to_solve(TASK, 3000, "latent", learner=OptimisticQ))
    print_row("the default decoder", *episodes_to_solve(TASK, 3000, learner=OptimisticQ))


def clusterers() -> None:
    encoded = {"pool_levels": True, "features": lambda X: X[:, :3]}
    cases = {
        "`KMeans(4)`, per level": {"decoder": KMeans(4)},
        "`AgglomerativeClustering(4)`, per level": {"decoder": AgglomerativeClustering(4)},
        "`KMeans(4)`, pooled, on `X[:, :3]`": {"decoder": KMeans(4), **encoded},
        "`DBSCAN(0.3, min_samples=3)`, pooled, on `X[:, :3]`": {
            "decoder": DBSCAN(0.3, min_samples=3),
            **encoded,
        },
    }
    print_head("the default learner on", "episodes", "solved")
    for name, options in cases.items():
        print_row(name, *episodes_to_solve(TASK, 300, **options))


def loop() -> None:
    values, solved = [], 0
    for seed in SEEDS:
        core = (env := lock(HORIZON, instance=seed)).unwrapped
        wrapped = DecodeObservation(env, seed=seed)
        values.append(table_value(tutorial_q_learning(wrapped, LOOP_EPISODES, seed), wrapped))
        solved += values[-1] >= threshold_between(core.uniform_value, core.optimal_value)
    print_head("the loop above on", f"value after {LOOP_EPISODES:,} episodes", "solved")
    print_row(
        "`DecodeObservation`", f"{np.median(values):.2f} ({min(values):.2f})", f"{solved} of {len(SEEDS)}"
    )


if __name__ == "__main__":
    print_tables(learner, clusterers, loop)
