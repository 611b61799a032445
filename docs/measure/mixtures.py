"""The table of mixtures.md."""

import time

import numpy as np
from sklearn.metrics import adjusted_rand_score

from bmdp_agents.decoders.mixtures import FAMILIES, fit_mixture
from bmdp_gym.emissions import make_emission
from docs.measure import print_head, print_row, print_tables

SEEDS = range(20)
ROWS = 2000
SHARES = {"3 equal states": [1 / 3] * 3, "one at 1%": [0.01, 0.495, 0.495], "32 states": [1 / 32] * 32}


def measure(family: str, shares: list[float], seed: int) -> tuple[float, float, float, float]:
    """On held-out rows: the adjusted Rand index and the first state's F1. Then two CPU times."""
    rng = np.random.default_rng(seed)
    emission = make_emission(family, len(shares), horizon=10, instance=seed)
    states = rng.choice(len(shares), 2 * ROWS, p=shares)
    train, test = np.split(emission.sample(states, np.zeros_like(states), None, rng)[0], 2)
    mixture = fit_mixture(family, train, rng)
    labels, first = mixture.predict(test), states[ROWS:] == 0
    found = labels == np.bincount(labels[first]).argmax()
    start = time.process_time()
    fit_mixture(family, train, rng, np.where(np.arange(ROWS) < ROWS - 20, mixture.labels, -1))
    refitted = time.process_time()
    for row in test:
        mixture.predict_one(row)
    step = (time.process_time() - refitted) / ROWS
    f1 = 2 * (found & first).sum() / (found.sum() + first.sum())
    return adjusted_rand_score(states[ROWS:], labels), f1, refitted - start, step


def accuracy() -> None:
    times = "refit, 3 states (ms)", "refit, 32 states (ms)", "one row (µs)"
    print_head("family", "lowest ARI", "lowest F1 of the 1% state", *times)
    for name in FAMILIES:
        cases = np.array([[measure(name, shares, seed) for seed in SEEDS] for shares in SHARES.values()])
        refits, step = np.median(cases[:, :, 2], axis=1), np.median(cases[0, :, 3])
        scores = f"{cases[:, :, 0].min():.3f}", f"{cases[1, :, 1].min():.2f}"
        print_row(
            f"`{name}`", *scores, f"{refits[0] * 1e3:.0f}", f"{refits[2] * 1e3:.0f}", f"{step * 1e6:.0f}"
        )


if __name__ == "__main__":
    print_tables(accuracy)
