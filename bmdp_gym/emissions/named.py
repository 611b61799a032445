"""Emissions by name, fitted to a task's size."""

import inspect
from collections import ChainMap
from collections.abc import Callable
from typing import Any, NamedTuple

from bmdp_gym.arguments import flag, integer, number, typed
from bmdp_gym.emissions.base import Emission
from bmdp_gym.emissions.bernoulli import Bernoulli
from bmdp_gym.emissions.bits import Bits
from bmdp_gym.emissions.categorical import Categorical
from bmdp_gym.emissions.chain_bits import ChainBits
from bmdp_gym.emissions.digits import Digits
from bmdp_gym.emissions.dirichlet import Dirichlet
from bmdp_gym.emissions.distracted import Distracted
from bmdp_gym.emissions.exo_bits import ExoBits
from bmdp_gym.emissions.gaussian import Embedding, Gaussian
from bmdp_gym.emissions.hadamard import Hadamard
from bmdp_gym.emissions.latent import Latent
from bmdp_gym.emissions.level import with_level
from bmdp_gym.emissions.mazes import Mazes
from bmdp_gym.emissions.poisson import Poisson
from bmdp_gym.emissions.rotated import Rotated
from bmdp_gym.emissions.scene import grid_pixels
from bmdp_gym.emissions.sentences import Sentences
from bmdp_gym.emissions.subspace import Subspace


class _Named(NamedTuple):
    build: Callable[..., Emission]
    sized: Callable[[int, int], dict[str, Any]] = lambda n_states, horizon: {}


EMISSIONS = {
    "gaussian": _Named(Gaussian, lambda n_states, horizon: {"dim": n_states + horizon}),
    "bits": _Named(Bits, lambda n_states, horizon: {"n_coins": horizon}),
    "bernoulli": _Named(Bernoulli),
    "subspace": _Named(Subspace),
    "categorical": _Named(Categorical),
    "poisson": _Named(Poisson),
    "dirichlet": _Named(Dirichlet),
    "hadamard": _Named(Hadamard),
    "digits": _Named(Digits),
    "onehot": _Named(Gaussian),
    "embedding": _Named(Embedding),
    "pixels": _Named(grid_pixels),
    "exobits": _Named(ExoBits),
    "chainbits": _Named(ChainBits),
    "mazes": _Named(Mazes),
    "text": _Named(Sentences),
    "latent": _Named(Latent),
}
_SUPPLIED = ("n_states", "horizon", "instance", "observe_level", "backdrop")  # by the task, not the user


def _options_of(name: str) -> dict[str, Any]:
    """Each option, with its declared type."""
    parameters = inspect.signature(EMISSIONS[name].build).parameters
    return {key: each.annotation for key, each in parameters.items() if key not in _SUPPLIED}


def make_emission(
    emission: Emission | str,
    n_states: int,
    horizon: int = 0,
    *,
    instance: int = 0,
    observe_level: bool = False,
    n_chains: int = 0,
    loudness: float | None = None,
    rotate: bool = False,
    backdrop: Any = None,
    **options: Any,
) -> Emission:
    """Build an emission, then add distractors, a rotation and the level, in that order.

    Args:
        emission: an `Emission`, or a name in EMISSIONS.
        n_states, horizon: the task's size.
        instance: seeds the emission's fixed parameters and the rotation.
        observe_level: also show the level.
        n_chains, loudness: exogenous chains to append, as in `Distracted`.
        rotate: apply a fixed random rotation.
        backdrop: the picture on which "pixels" draws its marker.
        **options: the named emission's own, such as `noise`, `truncate` or `split`. "latent" ignores these,
            the chains and the rotation, so that any set-up turns into its skyline by that one word.

    Raises:
        TypeError: an option is unknown, or `emission` is neither a name nor an `Emission`.
        ValueError: a value is out of range, or the options do not suit the emission.
    """
    n_states, horizon = integer("n_states", n_states, 1), integer("horizon", horizon, 0)
    instance, observe_level = integer("instance", instance, 0), flag("observe_level", observe_level)
    n_chains, rotate = integer("n_chains", n_chains, 0), flag("rotate", rotate)
    loudness = None if loudness is None else number("loudness", loudness, 0)
    if isinstance(emission, str):
        supplied = dict(zip(_SUPPLIED, (n_states, horizon, instance, observe_level, backdrop), strict=True))
        built = _build(emission, supplied, options)
        observe_level &= emission not in ("hadamard", "exobits")  # which mix the level in themselves
    else:
        built = _checked(emission, n_states, options)
    if not isinstance(built, Latent):
        if n_chains:
            chain_options: dict[str, Any] = {"loudness": loudness, "noise": options.get("noise")}
            built = Distracted(built, n_chains, **{k: v for k, v in chain_options.items() if v is not None})
        if rotate:
            built = Rotated(built, instance=instance)
    return with_level(built, horizon) if observe_level else built


def _build(name: str, supplied: dict[str, Any], options: dict[str, Any]) -> Emission:
    if name not in EMISSIONS:
        raise ValueError(f"unknown emission {name!r}; the names are {', '.join(EMISSIONS)}")
    own = _options_of(name)
    allowed = ChainMap(*map(_options_of, EMISSIONS)) if name == "latent" else own
    for key in options:
        if key not in allowed:
            raise UnknownOption(
                f"unknown option {key!r}: emission {name!r} takes {', '.join(own) or 'none of its own'}"
            )
        if name == "latent" and options[key] is not None:  # no constructor will see it
            typed(key, options[key], allowed[key])
    build, sized = EMISSIONS[name]
    arguments = supplied | sized(supplied["n_states"], supplied["horizon"]) | options
    return build(**{key: arguments[key] for key in inspect.signature(build).parameters if key in arguments})


def _checked(emission: Any, n_states: int, options: dict[str, Any]) -> Emission:
    if isinstance(emission, type) or not isinstance(emission, Emission):
        raise TypeError(
            f"emission must be a name, or an object with space, initial and sample; got {emission!r}"
        )
    if options:
        raise UnknownOption(f"unknown option {next(iter(options))!r}: an Emission object takes none here")
    covered = getattr(emission, "n_states", None)
    if covered is not None and covered < n_states:
        raise ValueError(
            f"the task has {n_states} states, but the emission has only {covered} states or classes"
        )
    return emission


def is_latent(emission: Any) -> bool:
    """Whether a name or an object stands for the state itself."""
    return emission == "latent" if isinstance(emission, str) else isinstance(emission, Latent)


class UnknownOption(TypeError):
    """A keyword that nothing takes."""
