"""A conformance check for emissions, to import into your own tests."""

import copy
import pickle
import random
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from bmdp_gym.arguments import integer, number
from bmdp_gym.emissions import Emission
from bmdp_gym.overlap import decoding_error

CHECKED_LEVELS = 12  # per batch; spread from 0 to the horizon
COPIES = 16


def check_emission(
    emission: Emission, n_states: int | None = None, horizon: int = 1, *, max_error: float | None = None
) -> None:
    """Raise AssertionError, naming the broken rule, unless `emission` keeps the `Emission` contract.

    Args:
        emission: the emission to check.
        n_states: how many states it must show; by default its `n_states` attribute, or 2 if it has none.
        horizon: it must accept levels from 0 to this.
        max_error: if given, `decoding_error` must not exceed it.

    Raises:
        AssertionError: the emission breaks a rule.
        ValueError: an argument is out of range.
    """
    for name in ("space", "initial", "sample"):
        _require(hasattr(emission, name), f"an emission needs `{name}`")
    space = emission.space
    _require(isinstance(space, gym.spaces.Space), f"space must be a Gymnasium space, got {space!r}")
    is_text = isinstance(space, gym.spaces.Text)
    _require(space.shape is not None or is_text, f"space must hold arrays, integers or text, got {space}")
    if isinstance(space, gym.spaces.Box):
        _require(space.is_bounded(), "a Box space must have finite bounds")
        _require(space.dtype != np.float64, "a Box of floats must be float32, as other libraries expect")
    if n_states is None:
        n_states = getattr(emission, "n_states", None) or 2
    n_states, horizon = integer("n_states", n_states, 1), integer("horizon", horizon, 0)
    levels = np.unique(np.linspace(0, horizon, CHECKED_LEVELS).astype(np.int64))

    before = _global_random_state()
    first = _play(emission, n_states, levels)
    _require(
        data_equivalence(before, _global_random_state(), exact=True), "sample() used global random state"
    )
    again = data_equivalence(first, _play(emission, n_states, levels), exact=True)
    _require(
        again, "the same seed gave other observations: draw only from `rng`, and keep state in the carry"
    )
    try:
        copies = copy.deepcopy(emission), pickle.loads(pickle.dumps(emission))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise AssertionError(
            f"an emission must survive deepcopy and pickle, as environments do: {error}"
        ) from error
    for duplicate in copies:
        same = data_equivalence(first, _play(duplicate, n_states, levels), exact=True)
        _require(same, "a copy of the emission gave other observations")
    if max_error is not None:
        max_error = number("max_error", max_error, 0)
        measured = decoding_error(emission, n_states)
        _require(measured <= max_error, f"the blocks overlap: decoding error {measured:.3g} > {max_error}")


def _play(emission: Emission, n_states: int, levels: np.ndarray) -> list[np.ndarray]:
    """Sample every state at every level, in a batch of one and in a large one, checking each result."""
    rng = np.random.default_rng(0)
    record: list[np.ndarray] = []
    for n in (1, max(COPIES, n_states + 1)):
        carry, previous = emission.initial(n, rng), None
        for step, level in enumerate([*levels, levels[-1]]):
            states, at = (np.arange(n) + step) % n_states, np.full(n, level)
            given = states.copy(), at.copy()
            try:
                result = emission.sample(*given, carry, rng)
            except Exception as error:
                problem = f"sample() failed on {n} states below {n_states} at level {level}: {error!r}"
                raise AssertionError(problem) from error
            _require(
                isinstance(result, tuple) and len(result) == 2, "sample() must return (observations, carry)"
            )
            observations, carry = result
            _require(
                np.array_equal(given, (states, at)), "sample() changed the states or levels it was given"
            )
            _check_batch(emission.space, observations, states)
            reused = previous is not None and np.may_share_memory(previous, observations)
            _require(not reused, "sample() reused its buffer: each call must return a new array")
            record.append(observations.copy())
            previous = observations
    return record


def _check_batch(space: Any, observations: Any, states: np.ndarray) -> None:
    shape = (len(states), *(space.shape or ()))
    dtype = np.dtype(object) if isinstance(space, gym.spaces.Text) else space.dtype
    _require(isinstance(observations, np.ndarray), f"observations must be an array, got {type(observations)}")
    _require(observations.shape == shape, f"observations must have shape {shape}, got {observations.shape}")
    _require(observations.dtype == dtype, f"observations must be {dtype}, got {observations.dtype}")
    for state, observation in zip(states, observations, strict=True):
        _require(observation in space, f"an observation of state {state} lies outside the space")


def _global_random_state() -> tuple:
    return np.random.get_state(), random.getstate()  # noqa: NPY002  (only read, to catch its use)


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)
