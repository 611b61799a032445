"""Scores for anyone's encoder, against the true and the exogenous state."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bmdp_agents.arguments import optional_number, whole_number
from bmdp_agents.diagnostics.agreement import adjusted_rand_index, contingency_tables, matched_accuracy
from bmdp_agents.diagnostics.fresh_observations import StateSample, sample_states
from bmdp_agents.diagnostics.playing import copy_of
from bmdp_agents.diagnostics.states import gives_true_states
from bmdp_agents.diagnostics.truth import Env
from bmdp_agents.protocols import Array

PROBE_INVERSE_PENALTY = 100.0  # weak, so that the probe finds whatever is linearly there
PROBE_ITERATIONS = 300
PENALTIES = np.logspace(-3, 5, 9)  # of the ridge probe for exogenous state, chosen by leave-one-out error
MAX_CATEGORIES = 64  # an exogenous variable with more values than this is scored as a quantity


@dataclass(frozen=True)
class RepresentationScore:
    """Each score is None where it does not apply.

    Attributes:
        accuracy: of labels, under their best one-to-one pairing with the true states.
        ari: the adjusted Rand index of labels and true states.
        probe_accuracy: of a logistic regression from vectors to the true state, on held-out samples.
        leakage: how much of the exogenous state a linear probe recovers, from 0 (nothing) to 1 (all of it).
    """

    accuracy: float | None
    ari: float | None
    probe_accuracy: float | None
    leakage: float | None


def score_representation(
    encode: Callable[..., Any],
    env: Env,
    *,
    samples: int = 4_000,
    seed: int | None = None,
    per_level: bool = False,
) -> RepresentationScore:
    """Score an encoder on fresh observations, drawn evenly from every reachable state.

    Args:
        encode: takes a batch of n observations, and returns labels [n] or vectors [n, ...].
        env: a block MDP, or any environment that gives `info["latent_state"]`. It is not changed.
        samples: about how many observations; each state gets at least four.
        seed: seeds the sample.
        per_level: call `encode(observations, level)`, as an agent's `decode` expects, and let a label or a
            vector mean something else at each level.

    Raises:
        TypeError: if `encode` is not callable, or `env` has no true states.
        ValueError: if `encode` returns the wrong number of rows, or values that are not finite.
    """
    if not callable(encode):
        raise TypeError(f"encode must be a function, such as model.predict, not {type(encode).__name__}")
    rng, env = np.random.default_rng(optional_number("seed", seed)), copy_of(env)
    if not gives_true_states(env):
        raise TypeError('score_representation needs an environment that gives info["latent_state"]')
    sample = sample_states(env, whole_number("samples", samples, least=1), rng, per_level=per_level)
    order = rng.permutation(len(sample.states))
    groups = [order[sample.levels[order] == k] for k in np.unique(sample.levels)] if per_level else [order]
    codes = [_encoded(encode, sample, rows, per_level) for rows in groups]
    sizes, leakage = [len(rows) for rows in groups], None
    if sample.exogenous is not None:
        leaks = [
            _leakage(code, sample.exogenous[rows], sample.categorical)
            for code, rows in zip(codes, groups, strict=True)
        ]
        leakage = max(0.0, float(np.average(leaks, weights=sizes)))
    if any(code.ndim > 1 for code in codes):
        probed = [_probe(code, sample.appearances[rows]) for code, rows in zip(codes, groups, strict=True)]
        return RepresentationScore(None, None, float(np.average(probed, weights=sizes)), leakage)
    group = np.repeat(np.arange(len(groups)), sizes)
    tables = contingency_tables(sample.appearances[np.concatenate(groups)], np.concatenate(codes), group)
    return RepresentationScore(matched_accuracy(tables), adjusted_rand_index(tables), None, leakage)


def _encoded(encode: Callable[..., Any], sample: StateSample, rows: Array, per_level: bool) -> Array:
    """Labels [n] counted from 0, or vectors [n, features]."""
    batch = sample.batch(rows)
    given = encode(batch, int(sample.levels[rows[0]])) if per_level else encode(batch)
    codes = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
    if codes.shape[:1] != rows.shape or not codes.size:
        raise ValueError(
            f"encode must take a batch: given {len(rows):,} observations, it returned shape {codes.shape}"
        )
    codes = codes.reshape(len(rows), -1)
    if codes.dtype.kind == "f" and not np.isfinite(codes).all():
        raise ValueError("encode returned NaN or infinite values")
    if codes.shape[1] == 1 and (codes.dtype.kind != "f" or not (codes % 1).any()):
        return np.unique(codes[:, 0], return_inverse=True)[1]
    return codes.astype(np.float64)


def _probe(vectors: Array, states: Array) -> float:
    """Fitted to half of each state's vectors, and tested on the rest."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    if len(np.unique(states)) == 1:
        return 1.0
    vectors = StandardScaler().fit_transform(vectors.reshape(len(states), -1))
    order = np.argsort(states, kind="stable")
    fitted, tested = order[::2], order[1::2]
    tested = tested[np.isin(states[tested], states[fitted])]  # exploring may have met a state only once
    if not len(tested):
        return 1.0
    probe = LogisticRegression(C=PROBE_INVERSE_PENALTY, max_iter=PROBE_ITERATIONS)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # separable data never do
        return float(probe.fit(vectors[fitted], states[fitted]).score(vectors[tested], states[tested]))


def _leakage(codes: Array, exogenous: Array, categorical: Any) -> float:
    """The mean over exogenous variables of the share of a blind guess's error that a ridge probe removes."""
    from sklearn.linear_model import RidgeCV
    from sklearn.preprocessing import StandardScaler

    inputs = StandardScaler().fit_transform(codes if codes.ndim > 1 else _one_hot(codes))
    targets = [
        _target(column, coded)
        for column, coded in zip(exogenous.T, categorical, strict=True)
        if np.ptp(column)
    ]
    if not targets:
        return 0.0
    half = len(inputs) // 2
    guesses = RidgeCV(PENALTIES).fit(inputs[:half], np.hstack(targets)[:half]).predict(inputs[half:])
    widths, shares = np.cumsum([target.shape[1] for target in targets])[:-1], []
    for target, guess in zip(targets, np.hsplit(guesses.reshape(len(guesses), -1), widths), strict=True):
        blind = np.broadcast_to(target[:half].mean(axis=0), guess.shape)
        if blind_error := _error(blind, target[half:]):
            shares.append(1 - _error(guess, target[half:]) / blind_error)
    return float(np.mean(shares or [0.0]))


def _target(column: Array, coded: bool) -> Array:
    """One-hot [n, values] for a category, and standardised [n, 1] for a quantity."""
    values, indices = np.unique(column, return_inverse=True)
    if coded and len(values) <= MAX_CATEGORIES:
        return _one_hot(indices)
    return ((column - column.mean()) / column.std())[:, None]


def _error(guess: Array, target: Array) -> float:
    wrong = guess.argmax(axis=1) != target.argmax(axis=1) if target.shape[1] > 1 else (guess - target) ** 2
    return float(np.mean(wrong))


def _one_hot(indices: Array) -> Array:
    return (indices[:, None] == np.arange(indices.max() + 1)).astype(np.float64)
