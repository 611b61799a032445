"""Observations of chosen latent states, with the exogenous state behind each, for diagnostics."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from bmdp_gym.arguments import generator, is_whole, refuse_where
from bmdp_gym.emissions import Emission
from bmdp_gym.emissions.appended import Appended
from bmdp_gym.emissions.base import layers
from bmdp_gym.limits import check_batch


class Samples(NamedTuple):
    """What `sample_observations` gives.

    Attributes:
        observations: [n, ...], as the emission gives them; text comes as an array of Python strings.
        exogenous: the exogenous state that each shows, float64 [n, k]; k is 0 where there is none.
        categorical: [k], true for a column of codes, such as a chain's value, and false for a quantity.
    """

    observations: np.ndarray
    exogenous: np.ndarray
    categorical: np.ndarray


def sample_observations(
    source: Emission | gym.Env | gym.vector.VectorEnv,
    states: ArrayLike,
    levels: ArrayLike = 0,
    *,
    seed: int | np.random.Generator | None = None,
) -> Samples:
    """Draw one observation of each given state, independently, and leave `source` untouched.

    Each row has an exogenous state of its own, drawn as at the start of an episode. An emission's exogenous
    state is what its `exogenous(carry)` gives or, with no such method, a carry that is an array of numbers.
    Integers and booleans count as codes. Wrappers around an environment are not applied.

    Args:
        source: an emission, or an environment that has one.
        states: integers, [n].
        levels: an integer, or one for each state.
        seed: seeds the draws.

    Raises:
        TypeError: `source` has no emission.
        ValueError: a state or a level is not one of the task's, or the batch is too large.
    """
    emission = emission_of(source)
    mdp = getattr(getattr(source, "unwrapped", None), "mdp", None)
    states = _indices("states", states, getattr(mdp or emission, "n_states", None))
    levels = _indices("levels", levels, mdp and mdp.horizon + 1)
    if len(levels) not in (1, len(states)):
        raise ValueError(f"levels must be one integer or {len(states)} of them, got {len(levels)}")
    n, rng = len(states), generator(seed)
    check_batch(n, emission.space)
    carry = emission.initial(n, rng)
    parts = _exogenous_parts(emission, carry, n)
    exogenous = np.concatenate([np.empty((n, 0)), *parts], axis=1, dtype=np.float64)
    categorical = np.array(
        [part.dtype.kind != "f" for part in parts for _ in range(part.shape[1])], dtype=bool
    )
    observations, _ = emission.sample(states, np.resize(levels, n), carry, rng)
    return Samples(observations, exogenous, categorical)


def emission_of(source: Any) -> Emission:
    """The emission of an environment, or `source` itself if it is one."""
    emission = source
    if isinstance(source, gym.Env) and source.has_wrapper_attr("emission"):
        emission = source.get_wrapper_attr("emission")
    elif isinstance(source, gym.vector.VectorEnv):
        emission = getattr(source.unwrapped, "emission", source)
    if not isinstance(emission, Emission):
        raise TypeError(f"this needs an emission, or an environment that has one; got {source}")
    return emission


def _indices(name: str, values: ArrayLike, limit: int | None) -> np.ndarray:
    given = np.atleast_1d(values)
    if given.dtype.kind == "f" and all(map(is_whole, given.flat)):
        given = given.astype(np.int64)
    if given.ndim != 1 or given.dtype.kind not in "iu" or not given.size:
        raise ValueError(
            f"{name} must be one or more integers, got {given.dtype} of shape {list(given.shape)}"
        )
    refuse_where(given < 0, name, given, "is {}, but cannot be negative")
    refuse_where(given >= (limit or np.inf), name, given, f"is {{}}, but must be below {limit}")
    return given.astype(np.int64)


def _exogenous_parts(emission: Emission, carry: Any, n: int) -> list[np.ndarray]:
    """Each layer's exogenous state, [n, k], innermost first."""
    *wrappers, core = layers(emission)
    parts = []
    for wrapper in wrappers:
        if isinstance(wrapper, Appended):
            carry, values = carry
            parts.append(values)
    own = core.exogenous(carry) if hasattr(core, "exogenous") else carry
    if isinstance(own, np.ndarray) and own.dtype.kind in "biuf" and own.shape[:1] == (n,):
        parts.append(own.reshape(n, own.size // n))
    return parts[::-1]
