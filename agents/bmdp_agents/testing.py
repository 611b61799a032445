"""Checkers for your own parts. Each raises `AssertionError` and says which rule was broken."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np

from bmdp_agents.arguments import flag
from bmdp_agents.decoders import make_decoder
from bmdp_agents.protocols import NONE, Array, Episode, Experience, LearnerFactory, TabularSpec
from bmdp_agents.running.learner_slot import LearnerSlot

LESSONS = 1500  # random episodes: enough for a learning rate of 0.01 to settle on the test task
PURITY = 0.95  # the share of each state's held-out observations that a decoder must get right
# The test task. From state 0, action 1 pays nothing and leads to state 1, where action 2 pays 1. Action 0
# pays a lure of 0.2 at once. Everything else leads to state 2, which pays nothing. State 3 never comes up.
SUCCESSORS = np.array([[2, 1, 2], [2, 2, 2], [2, 2, 2]])
REWARDS = np.array([[0.2, 0, 0], [0, 0, 1], [0, 0, 0]])


def _require(holds: Any, rule: str) -> None:
    if not holds:
        raise AssertionError(rule)


@contextmanager
def _doing(what: str) -> Iterator[None]:
    try:
        yield
    except AssertionError:
        raise
    except Exception as error:
        raise AssertionError(f"{what} raised {type(error).__name__}: {error}") from error


def check_learner(learner: str | LearnerFactory, *, stationary: bool = False) -> None:
    """Check a learner against the `TabularLearner` contract.

    Args:
        learner: A name, `module:Name`, or a factory `learner(spec, rng)`.
        stationary: Whether to check it with no horizon too.

    Raises:
        AssertionError: If it breaks a rule, which the message names.
    """
    specs = [TabularSpec(4, 3, horizon=2), TabularSpec(4, 3, horizon=None, discount=0.9)]
    for spec in specs[: 1 + flag("stationary", stationary)]:
        with _doing("Playing"):
            played = _play(learner, spec, ask_greedy=False)
            _require(
                played == _play(learner, spec, ask_greedy=False),
                "Two learners with the same seed acted differently: draw only from the rng that is passed in",
            )
            _require(played == _play(learner, spec, ask_greedy=True), "greedy must not change the learner")
        with _doing("Replaying episodes, with no call of act,"):
            _check_replay(_built(learner, spec))
        with _doing("Learning from a short, unterminated episode with a large negative reward"):
            slot = _built(learner, spec)
            slot.update(Episode(np.array([0, 3]), np.array([2]), np.array([-1000.0]), terminated=False))
            _action(slot, "act", 0, 0)


def _built(learner: str | LearnerFactory, spec: TabularSpec) -> LearnerSlot:
    slot = LearnerSlot(learner, np.random.default_rng(0))
    with _doing(f"learner({spec}, rng)"):
        slot.rebuild(spec)
    return slot


def _action(slot: LearnerSlot, method: str, level: int, state: int) -> int:
    before = slot.rng.bit_generator.state
    action = getattr(slot, method)(level if slot.spec.horizon else 0, state)
    _require(
        isinstance(action, Integral) and 0 <= int(action) < slot.spec.n_actions,
        f"{method} must return an integer from 0 to {slot.spec.n_actions - 1}, not {action!r}",
    )
    _require(method == "act" or before == slot.rng.bit_generator.state, "greedy must not draw random numbers")
    return int(action)


def _teach(slot: LearnerSlot, first: int, second: int) -> None:
    states = np.array([0, SUCCESSORS[0, first], 2])
    actions = np.array([first, second])
    episode = Episode(states, actions, REWARDS[states[:2], actions], terminated=True)
    before = copy.deepcopy(episode)
    slot.update(episode)
    unchanged = all(map(np.array_equal, vars(before).values(), vars(episode).values()))
    _require(unchanged, "update must not write to the episode's arrays")


def _play(learner: str | LearnerFactory, spec: TabularSpec, ask_greedy: bool) -> list[tuple[int, int]]:
    slot, played = _built(learner, spec), []
    for _ in range(50):
        for level, state in np.ndindex(2, spec.n_states) if ask_greedy else ():
            same = _action(slot, "greedy", level, state) == _action(slot, "greedy", level, state)
            _require(same, "greedy must give the same action when asked twice")
        first = _action(slot, "act", 0, 0)
        played.append((first, _action(slot, "act", 1, int(SUCCESSORS[0, first]))))
        _teach(slot, *played[-1])
    return played


def _check_replay(slot: LearnerSlot) -> None:
    for first, second in np.random.default_rng(0).integers(3, size=(LESSONS, 2)).tolist():
        _teach(slot, first, second)
    found = _action(slot, "greedy", 0, 0), _action(slot, "greedy", 1, 1)
    _require(
        found == (1, 2),
        f"After update with {LESSONS} random episodes of a two-step task, greedy plays {found} where (1, 2) "
        "is best. A learner must learn from update alone, whichever policy played the episode.",
    )


def check_decoder(decoder: Any, observations: Any = None, states: Any = None) -> None:
    """Check anything that `decoder=` accepts.

    Args:
        decoder: What to check. It is not changed.
        observations: Rows [n, features] to check it on; by default three far-apart Gaussian clusters.
        states: Their true states [n].

    Raises:
        AssertionError: If it breaks a rule, which the message names.
        ValueError: If only one of the two arrays is given, or their shapes disagree.
    """
    rng = np.random.default_rng(0)
    if observations is None and states is None:
        states = rng.integers(3, size=600)
        observations = np.eye(3, 6)[states] + rng.normal(0, 0.05, (600, 6))
    observations, states = np.array(observations), np.asarray(states)
    if observations.ndim != 2 or states.shape != (len(observations),) or len(states) < 4:
        raise ValueError("Give both observations [n, features] and their states [n], with n at least 4")
    order = rng.permutation(len(states))
    train, test = order[::2], order[1::2]
    seen, fresh = observations[train], observations[test]
    with _doing("Fitting and decoding"):
        if hasattr(decoder, "fit") and hasattr(decoder, "predict") and not isinstance(decoder, type):
            clusterer = copy.deepcopy(decoder)
            clusterer.fit(given := seen.copy())
            _require(np.array_equal(given, seen), "fit must not write to X")
            _check_labels("predict", clusterer.predict(fresh.copy()), len(fresh), least=NONE)
        fitted = _fitted(decoder, seen)
        labels = _decoded(fitted, fresh)
        _require((labels == _decoded(fitted, fresh)).all(), "The same rows must get the same labels again")
        alone = [_decoded(fitted, row[None]).item() for row in fresh[:20]]
        _require(alone == labels[:20].tolist(), "A row must get the same label alone as in a batch")
        _check_separation(_decoded(fitted, seen), states[train], labels, states[test])
        _require(
            (labels == _decoded(_fitted(decoder, seen), fresh)).all(),
            "Two fits with the same seed differ: draw only from the rng passed in, or from random_state",
        )
    few = {"one row": seen[:1], "two rows": seen[:2], "identical rows": seen[[0] * 30]}
    for name, rows in few.items():
        with _doing(f"Fitting to {name}"):
            _decoded(_fitted(decoder, rows), fresh)


def _fitted(decoder: Any, rows: Array) -> Any:
    made, given, n = make_decoder(decoder), rows.copy(), len(rows)
    levels, actions = np.zeros((2, n), np.int64)
    experience = Experience(given, levels, actions, np.zeros(n), np.full(n, NONE), np.full(n, NONE))
    made.refit(experience, np.random.default_rng(0))
    _require(np.array_equal(given, rows), "Fitting must not write to the observations")
    return made


def _decoded(decoder: Any, rows: Array) -> Array:
    labels = decoder.decode(given := rows.copy(), np.zeros(len(rows), np.int64))
    _require(np.array_equal(given, rows), "Decoding must not write to the observations")
    return _check_labels("decode", labels, len(rows), least=0)


def _check_labels(method: str, labels: Any, n: int, least: int) -> Array:
    labels = np.asarray(labels)
    _require(
        labels.shape == (n,) and labels.dtype.kind in "iu" and labels.min() >= least,
        f"{method} must return one integer from {least} for each of {n} rows, not {labels.dtype} values of "
        f"shape {labels.shape}: {labels.ravel()[:5]}",
    )
    return labels


def _check_separation(seen_labels: Array, seen_states: Array, labels: Array, states: Array) -> None:
    """Splitting a state is allowed, since it only slows learning. Merging two is not."""
    meaning = {}
    for label in np.unique(seen_labels).tolist():
        found, counts = np.unique(seen_states[seen_labels == label], return_counts=True)
        meaning[label] = found[counts.argmax()]
    for state in np.unique(states):
        share = np.mean([meaning.get(label) == state for label in labels[states == state].tolist()])
        _require(
            share >= PURITY,
            f"The decoder does not tell the states apart: only {share:.0%} of new observations of state "
            f"{state} get a label that stands for it",
        )
