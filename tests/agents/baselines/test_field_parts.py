"""The fast forms in PPE, HOMER and BRIEE, against the formulas as their papers write them."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn.linear_model import Ridge

from bmdp_agents.baselines.briee_decoders import RIDGE, Batch, residuals
from bmdp_agents.baselines.briee_values import least_squares_value_iteration
from bmdp_agents.baselines.homer_encoder import contrastive_loss
from bmdp_agents.baselines.ppe import distinct_paths
from bmdp_agents.baselines.samples import Steps
from bmdp_agents.neural.arrays import Affine, Scaling, forward
from bmdp_agents.neural.settings import Schedule
from bmdp_agents.neural.training import Network, array, fit, random_layers, tensor
from bmdp_agents.protocols import Trajectory

quick = settings(max_examples=8, deadline=None, derandomize=True)
generators = st.integers(0, 1000).map(np.random.default_rng)


def kronecker(actions, chances):
    return np.array([np.kron(np.eye(3)[action], row) for action, row in zip(actions, chances, strict=True)])


@quick
@given(generators)
def test_arrays_on_raw_rows_give_what_torch_gave_on_scaled_ones(rng):
    rows = rng.normal(500, 30, (20, 4))
    scaling, network = Scaling.fit(rows), Network(random_layers([4, 5, 2], rng))
    first, last = network.layers()
    expected = array(network(tensor(scaling(rows))))
    assert forward([scaling.then(first), last], rows) == pytest.approx(expected, abs=1e-5)
    assert scaling.absorbed(scaling.then(first)).bias == pytest.approx(first.bias)
    assert scaling(rows).var(axis=0).mean() == pytest.approx(1)


def test_each_copy_is_left_where_its_held_out_loss_was_lowest():
    position = tensor(np.zeros(2)).requires_grad_()

    def losses(batch):  # training pulls both copies on and on, past what suits the 2 held-out examples
        return (position - tensor(np.array([0.3, 0.7]))).abs() if len(batch) == 2 else -position

    fit([position], losses, 10, Schedule(0.1, 8, epochs=20, patience=20), np.random.default_rng(0))
    assert array(position) == pytest.approx([0.3, 0.7], abs=1e-4)


def test_paths_to_one_state_are_eliminated_in_the_order_given():
    states = np.array([0, 1, 1, 2, 1, 0])
    chances = (states[:, None] == states) / np.bincount(states)[states]  # of the Bayes classifier
    assert distinct_paths(chances, [4, 1, 5, 0, 3, 2], 0.625, room=9) == [4, 5, 3]
    assert distinct_paths(chances, [4, 1, 5, 0, 3, 2], 0.625, room=2) == [4, 5]


@quick
@given(generators)
def test_the_contrastive_loss_is_the_mean_over_all_swaps(rng):
    chances, logits = rng.dirichlet(np.ones(3), 7), rng.normal(size=(7, 3))
    real = np.mean([-chances[i] @ np.log(expit(logits[i])) for i in range(7)])
    swapped = np.mean([-chances[j] @ np.log(1 - expit(logits[i])) for i, j in np.ndindex(7, 7)])
    found = contrastive_loss(tensor(chances[None]), tensor(logits[None]))
    assert found.item() == pytest.approx((real + swapped) / 2, rel=1e-5)


@quick
@given(generators)
def test_residuals_are_those_of_ridge_regression_on_the_kronecker_features(rng):
    rows, actions, targets = (
        rng.normal(size=(2, 40, 4)),
        rng.integers(3, size=(2, 40)),
        rng.random((2, 5, 40)),
    )
    (layer,) = random_layers([4, 2], rng, copies=2)
    batch = Batch(tensor(rows).mT, tensor(np.eye(3)[actions]).mT, torch.empty(0))
    found = array(residuals(Network([layer]), batch, tensor(targets)))
    for level in range(2):
        features = kronecker(actions[level], softmax(layer(rows)[level], axis=1))
        fitted = Ridge(RIDGE, fit_intercept=False).fit(features, targets[level].T).predict(features)
        assert found[level] == pytest.approx(targets[level] - fitted.T, abs=1e-4)


@quick
@given(generators)
def test_value_iteration_adds_the_elliptical_bonus(rng):
    rows, actions, rewards = rng.normal(size=(30, 3, 4)), rng.integers(3, size=(30, 2)), rng.random((30, 2))
    levels = {level: Steps(4, rows.dtype) for level in range(2)}
    for level, episode in np.ndindex(2, 30):
        levels[level].add(Trajectory(rows[episode], actions[episode], rewards[episode], True), level)
    decoders = {level: Affine(rng.normal(size=(4, 2)), np.zeros(2)) for level in range(2)}
    found, ahead = least_squares_value_iteration(levels, decoders, 3, bonus=0.7, ceiling=1.5), 0
    for level in (1, 0):
        chances = softmax(decoders[level](rows[:, level]), axis=1)
        taken = kronecker(actions[:, level], chances)
        inverse = np.linalg.inv(taken.T @ taken + np.eye(6))
        weights = inverse @ taken.T @ (rewards[:, level] + ahead)
        every = np.stack([kronecker([action] * 30, chances) for action in range(3)], axis=1)
        values = np.minimum(every @ weights + 0.7 * np.sqrt((every @ inverse * every).sum(axis=2)), 1.5)
        assert found[level](rows[:, level]) == pytest.approx(values)
        ahead = values.max(axis=1)
