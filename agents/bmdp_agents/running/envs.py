"""One view of Gymnasium's environments, its vector environments and Stable-Baselines3's."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym

from bmdp_agents.arguments import optional_number
from bmdp_agents.experience.actions import Actions
from bmdp_agents.experience.observations import ObservationReader
from bmdp_agents.experience.recording import Ending
from bmdp_agents.experience.task_record import Record, record_of
from bmdp_agents.schema import saved

MAX_HORIZON = 100_000  # learners keep a table per level
MAX_EPISODE_MB = 512  # of observations; an episode is held whole, and copied once when it ends
AGREEING_EPISODES = 3  # that must terminate at one length before it is taken for the horizon


def is_sb3_vector(env: Any) -> bool:
    """Whether it is a Stable-Baselines3 `VecEnv`. Does not import that library."""
    module = sys.modules.get("stable_baselines3.common.vec_env")  # its instances imply that it is imported
    return module is not None and isinstance(env, module.VecEnv)


def is_vector(env: Any) -> bool:
    """Whether it is a vector environment of Gymnasium or of Stable-Baselines3."""
    return isinstance(env, gym.vector.VectorEnv) or is_sb3_vector(env)


def as_env(env: Any) -> Any:
    """The environment itself, or the one that an id names."""
    if isinstance(env, str):
        import bmdp_gym  # noqa: F401  registers its ids

        return gym.make(env)
    if not isinstance(env, gym.Env) and not is_vector(env):
        raise TypeError(f"env must be a Gymnasium environment, a vector environment or an id, not {env!r}")
    return env


@saved(
    "env-shape",
    "reader actions n_actions horizon follows_env",
    optional="infers masks task _length _agreeing",
)
class EnvShape:
    """The spaces and horizon that something was built for, in a form that can be saved.

    Args:
        env: A single or vector environment.
        horizon: A number, None, or "auto" for the environment's.
        keep_discrete: As for `ObservationReader`.
        infers: Whether "auto", where the environment states no horizon, lets `revise_horizon` find one.
        masks: Whether the environment's action masks are read.

    Raises:
        ValueError: If a space is not supported, the horizon is out of range, or an episode would not fit.
    """

    infers = masks = False
    task: Record | None = None  # what the environment was, as far as it says
    _length, _agreeing = 0, 0  # at which all episodes have terminated, and how many

    def __init__(
        self, env: Any, horizon: Any, keep_discrete: bool = False, infers: bool = False, masks: bool = False
    ) -> None:
        observations, actions = _spaces(env)
        self.reader = ObservationReader(observations, keep_discrete)
        self.actions = Actions.of(actions)
        self.n_actions = self.actions.n
        self.horizon = _horizon(env, horizon)
        self.follows_env = self.horizon is not None and horizon == "auto"
        self.infers, self.masks = infers and self.horizon is None and horizon == "auto", masks
        self.task = record_of(env)
        self.require_room(self.horizon)

    def require_room(self, horizon: int | None) -> None:
        """Raise `ValueError` if an episode of this length could not be held."""
        if (megabytes := ((horizon or 0) + 1) * self.reader.row_bytes / 2**20) > MAX_EPISODE_MB:
            raise ValueError(
                f"An episode of {horizon:,} steps, with {self.reader.size:,} numbers an observation, "
                f"would need {megabytes:,.0f} MB; the limit is {MAX_EPISODE_MB} MB. Shorten the horizon, "
                "shrink the observations, or pass horizon=None."
            )

    def revise_horizon(self, steps: int, ending: Ending) -> int | None:
        """The horizon that all episodes imply, now that one has come this far. Call it while `infers`."""
        if ending.terminated and steps == (self._length or steps) and steps <= MAX_HORIZON:
            self._length, self._agreeing = steps, self._agreeing + 1
        elif ending.terminated or ending.truncated or steps >= (self._length or MAX_HORIZON):
            self.infers = False
        return self._length if self.infers and self._agreeing >= AGREEING_EPISODES else None

    def require(self, env: Any) -> None:
        """Raise unless `env` has the same spaces and, if the horizon was read from one, the same horizon."""
        observations, actions = _spaces(env)
        if self.follows_env and (horizon := _horizon(env, "auto")) not in (None, self.horizon):
            raise ValueError(f"The environment's horizon is {horizon}, but training had {self.horizon}")
        self.reader.require_space(observations)
        if Actions.of(actions) != self.actions:
            raise ValueError(f"The action space is {actions}, but training had {self.actions}")


def _spaces(env: Any) -> tuple[gym.Space, gym.Space]:
    """The observation space and the action space of one copy."""
    if isinstance(env, gym.vector.VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


def innermost(env: Any) -> Any:
    """The environment under all wrappers; of a vector environment in this process, the first copy."""
    env = env.unwrapped
    return innermost(env.envs[0]) if "envs" in vars(env) else env


def _horizon(env: Any, horizon: Any) -> int | None:
    """The horizon as given or, for "auto", the environment's `horizon` attribute if it has one."""
    if isinstance(horizon, str) and horizon == "auto":
        found = set(_declared_horizons(env))
        if len(found) > 1:
            raise ValueError(f"The copies of the vector environment have different horizons: {found}")
        horizon = found.pop()
    horizon = optional_number("horizon", horizon, least=1)
    if horizon is not None and horizon > MAX_HORIZON:
        raise ValueError(f"horizon is limited to {MAX_HORIZON:,}, not {horizon:,}. Pass horizon=None.")
    return horizon


def _declared_horizons(env: Any) -> list[Any]:
    if is_sb3_vector(env):
        return env.get_attr("horizon") if env.has_attr("horizon") else [None]
    if isinstance(env, gym.Env):
        return [env.get_wrapper_attr("horizon") if env.has_wrapper_attr("horizon") else None]
    if hasattr(env, "horizon"):
        return [env.horizon]
    if isinstance(env, gym.vector.VectorWrapper):
        return _declared_horizons(env.env)
    return list(env.call("get_wrapper_attr", "horizon")) if _copies_have(env, "horizon") else [None]


def mask_method(env: Any) -> Callable[[], Any] | None:
    """The environment's `action_masks`, if it has that method. A vector's gives a mask for each copy."""
    name = "action_masks"
    if is_sb3_vector(env):
        return partial(env.env_method, name) if env.has_attr(name) else None
    if isinstance(env, gym.Env):
        method = env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None
        return method if callable(method) else None
    if callable(getattr(env, name, None)):
        return env.action_masks
    if isinstance(env, gym.vector.VectorWrapper):
        return mask_method(env.env)
    return partial(env.call, name) if _copies_have(env, name) else None


def _copies_have(env: Any, name: str) -> bool:
    """Asking a worker process for an attribute that it lacks would end the worker."""
    return hasattr(env, "call") and all(env.call("has_wrapper_attr", name))
