"""Moves the boundaries between states to where observations and dynamics agree.

Each pass regresses beliefs about the states on the features, and then multiplies in what the steps before
and after say. Both leave a row's own evidence out, or any labelling would confirm itself.
"""

import numpy as np

from bmdp_agents.decoders.auto.arrays import combine, group_sums
from bmdp_agents.decoders.auto.control import Steps
from bmdp_agents.protocols import Array

RIDGES = (1e-5, 1e-3, 1e-2, 1e-1, 1.0)  # as shares of the strongest feature's variance
PRIOR_STEPS = 1.0  # the weight of the overall frequencies in each estimate of a transition
TUNING_ROWS = 500
SURE = 12.0  # nats; no observation alone is trusted further than this


class Regression:
    """Ridge regression on uncorrelated features, with the penalty that predicts left-out rows best."""

    def __init__(self, features: Array) -> None:
        self.features = features
        self.squares = np.einsum("ij,ij->j", features, features)
        self.inverses = 1 / (self.squares + np.array(RIDGES)[:, None] * self.squares.max() + 1e-30)
        self.leverages = np.minimum(self.inverses @ (features**2).T + 1 / len(features), 0.999)
        self.choice = len(RIDGES) // 2

    def tune(self, targets: Array) -> None:
        rows = slice(None, None, 1 + len(targets) // TUNING_ROWS)
        fitted = self.features[rows] @ (self.inverses[:, :, None] * (self.features.T @ targets))
        errors = ((fitted - targets[rows] + targets.mean(0)) ** 2).sum(2) / (1 - self.leverages[:, rows]) ** 2
        self.choice = int(errors.sum(1).argmin())

    def weights(self, targets: Array) -> Array:
        return self.inverses[self.choice][:, None] * (self.features.T @ targets)

    def left_out(self, targets: Array) -> Array:
        """Each row's centred prediction, from the other rows alone."""
        leverages = self.leverages[self.choice][:, None]
        return (self.features @ self.weights(targets) - leverages * (targets - targets.mean(0))) / (
            1 - leverages
        )


def discriminant(scores: Array, beliefs: Array) -> tuple[Array, Array]:
    """Weights and biases for log-likelihoods, if each state's scores are Gaussian with one covariance."""
    sizes = beliefs.sum(0) + 1e-9
    means = beliefs.T @ scores / sizes[:, None]
    whole = scores.T @ scores / len(scores)
    within = whole - (means.T * sizes) @ means / len(scores)
    weights = np.linalg.solve(within + (1e-4 * np.trace(whole) + 1e-12) * np.eye(len(whole)), means.T)
    return weights, -0.5 * np.einsum("kj,jk->k", means, weights)


def normalised(logs: Array) -> Array:
    chances = np.exp(logs - logs.max(1, keepdims=True))
    return chances / chances.sum(1, keepdims=True)


def one_hot(labels: Array) -> Array:
    return np.eye(labels.max() + 1)[labels]


class Boundaries:
    """Beliefs [distinct observations, states]. `ids` gives each row's observation."""

    def __init__(self, features: Array, ids: Array, steps: Steps) -> None:
        self.regression, self.steps = Regression(features), steps
        self.here, self.there = ids[steps.here], ids[steps.there]
        self.events = combine(steps.moves, steps.rewards)

    def seen(self, beliefs: Array) -> Array:
        """Log-likelihoods from the observations alone."""
        scores = self.regression.left_out(beliefs)
        weights, biases = discriminant(scores, beliefs)
        logs = scores @ weights + biases
        return np.maximum(logs - logs.max(1, keepdims=True), -SURE)

    def felt(self, beliefs: Array) -> Array:
        """Log-likelihoods from the steps into and out of each observation."""
        (n, k), shares = beliefs.shape, beliefs.mean(0)
        before, after = beliefs[self.here], beliefs[self.there]
        own = (before[:, :, None] * after[:, None, :]).reshape(len(before), -1)
        counts = (_totals(own, self.events) - own).reshape(-1, k, k)
        event_shares = np.bincount(self.events)[self.events] / np.bincount(self.steps.moves)[self.steps.moves]
        counts += PRIOR_STEPS * event_shares[:, None, None] * shares
        chances = counts / (_totals(before, self.steps.moves) - before + PRIOR_STEPS)[:, :, None]
        entering = np.log(np.einsum("ti,tij->tj", before, chances) / (shares + 1e-12) + 1e-9)
        leaving = np.log(np.einsum("tij,tj->ti", chances, after / (shares + 1e-12)) + 1e-9)
        logs = [
            np.bincount(self.there, entering[:, j], n) + np.bincount(self.here, leaving[:, j], n)
            for j in range(k)
        ]
        return np.stack(logs, 1)

    def refine(self, beliefs: Array, passes: int) -> Array:
        for done in range(passes):
            if done % 3 == 0:
                self.regression.tune(beliefs)
            logs = self.seen(beliefs) + np.log(beliefs.mean(0) + 1e-12) + self.felt(beliefs)
            before, beliefs = beliefs, normalised(logs)
            if np.abs(beliefs - before).mean() < 3e-4:
                break
        return beliefs


def _totals(rows: Array, groups: Array) -> Array:
    return group_sums(rows, groups, groups.max() + 1)[groups]
