"""True states, as any environment may give them in `info["latent_state"]`."""

from collections.abc import Hashable, Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.diagnostics.truth import Env
from bmdp_gym import BlockMDPEnv, EmitObservation

TABLE_STATES = 4_096  # rows for the true states of an environment with no `n_latent_states` attribute
MAX_STATES = 100_000  # past this, `latent_state` is more likely a continuous quantity than a state


class StateNumbers:
    """Numbers true states from 0 as they are first seen. `states` lists them in that order.

    A state is a number, text, or a tuple, list or array of those.
    """

    def __init__(self, states: Iterable[Any] = ()) -> None:
        self._numbers = {_hashable(state): number for number, state in enumerate(states)}

    @classmethod
    def of(cls, env: Env) -> "StateNumbers":
        """A block MDP's states keep the numbers that they have."""
        return cls(range(env.unwrapped.mdp.n_states) if isinstance(env.unwrapped, BlockMDPEnv) else ())

    @property
    def states(self) -> list[Any]:
        return list(self._numbers)

    def __call__(self, info: dict[str, Any]) -> int:
        if len(self._numbers) > MAX_STATES:
            raise ValueError(f'info["latent_state"] has taken over {MAX_STATES:,} values, which is the limit')
        return self._numbers.setdefault(_hashable(_latent_state(info)), len(self._numbers))


def _latent_state(info: dict[str, Any]) -> Any:
    if "latent_state" not in info:
        raise ValueError('True states need info["latent_state"] from reset and from every step')
    return info["latent_state"]


def _hashable(state: Any) -> Hashable:
    if isinstance(state, np.ndarray | np.generic):
        state = state.tolist()
    if isinstance(state, dict):
        state = sorted(state.items())
    return tuple(map(_hashable, state)) if isinstance(state, list | tuple) else state


def gives_true_states(env: Env) -> bool:
    """Whether `info` holds the true state. Finding out resets `env`."""
    return "latent_state" in env.reset(seed=0)[1]


class _TrueStates(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Env, n_states: int, numbers: StateNumbers | None = None) -> None:
        super().__init__(env)
        self.observation_space = gym.spaces.Discrete(n_states)
        self._n_states, self._number = n_states, numbers or _latent_state

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        _, info = self.env.reset(seed=seed, options=options)
        return self._shown(info), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, info = self.env.step(action)
        return self._shown(info), reward, terminated, truncated, info

    def _shown(self, info: dict[str, Any]) -> int:
        state = self._number(info)
        if state >= self._n_states:
            raise ValueError(
                f"The environment has over {self._n_states:,} true states: "
                "give it an attribute n_latent_states that is at least their number"
            )
        return state


def show_true_states(env: Env, numbers: StateNumbers | None = None) -> Env:
    """The same task with its true state as a `Discrete` observation, for skylines.

    Args:
        env: an environment that gives `info["latent_state"]`, or whose observation is `Discrete` already.
        numbers: numbers the states of an environment from elsewhere. Copies for one agent must share it.

    Raises:
        ValueError: if the environment has no true states to show.
    """
    if isinstance(env.unwrapped, BlockMDPEnv):
        return _TrueStates(env, env.unwrapped.mdp.n_states)
    if isinstance(env, EmitObservation):
        return env.env
    if gives_true_states(env):
        declared = env.get_wrapper_attr("n_latent_states") if env.has_wrapper_attr("n_latent_states") else 0
        return _TrueStates(env, declared or TABLE_STATES, numbers or StateNumbers())
    if isinstance(env.observation_space, gym.spaces.Discrete):
        return env
    raise ValueError('this agent needs true states, and the environment gives no info["latent_state"]')
