"""HOMER's linear policies: a contextual bandit by regression, and fitted Q-iteration on top of it."""

import numpy as np

from bmdp_agents.baselines.samples import Steps
from bmdp_agents.neural.arrays import Affine, Scaling
from bmdp_agents.protocols import Array

PENALTIES = np.logspace(-1, 4, 6)  # on scaled observations, from nearly none to a nearly constant fit


def regress_by_action(steps: Steps, targets: Array, n_actions: int) -> Affine:
    """Each action's expected target, linear in the observation. An untried action gets the lowest."""
    from sklearn.linear_model import RidgeCV

    scaling, targets = Scaling.fit(steps.observations), targets.astype(np.float64)
    weights, bias = np.zeros((len(scaling.centre), n_actions)), np.full(n_actions, targets.min())
    for action in np.unique(steps.actions):
        taken = steps.actions == action
        if np.ptp(targets[taken]) == 0:
            bias[action] = targets[taken][0]
        else:
            ridge = RidgeCV(PENALTIES).fit(scaling(steps.observations[taken]).astype(float), targets[taken])
            weights[:, action], bias[action] = ridge.coef_, ridge.intercept_
    return scaling.then(Affine(weights, bias))


def fitted_q_iteration(levels: list[Steps], n_actions: int) -> list[Affine]:
    """The action values of each level, by regression backwards from the last."""
    values: list[Affine] = []
    for steps in reversed(levels):
        ahead = values[-1](steps.following).max(axis=1) * steps.going_on if values else 0
        values.append(regress_by_action(steps, steps.rewards + ahead, n_actions))
    return values[::-1]
