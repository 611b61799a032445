"""Playing a policy on several copies of an environment at once, through all its wrappers."""

import copy
import inspect
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array

from bmdp_agents.diagnostics.truth import Env
from bmdp_agents.experience.recording import checked_reward
from bmdp_agents.protocols import Array
from bmdp_gym import BlockMDPEnv
from bmdp_gym.wrappers import wrappers_of

FALLBACK_STEP_LIMIT = 1_000  # a greedy policy may loop for ever where the environment states no limit
COPIES = 50  # of an environment with no batched form, stepped side by side to share each `predict` call
# These leave the task as it is, and their copies would write to the original's files or screen.
_RECORDERS = ("Monitor", "RecordVideo", "RecordEpisodeStatistics", "HumanRendering")
_RUNNING_STATISTICS = ("obs_rms", "return_rms")  # of Gymnasium's NormalizeObservation and NormalizeReward


def declared_horizon(env: Env) -> int | None:
    return env.get_wrapper_attr("horizon") if env.has_wrapper_attr("horizon") else None


def step_limit(env: Env) -> int:
    """The most steps that an episode is taken to last."""
    limits = [each._max_episode_steps for each in layers(env) if isinstance(each, gym.wrappers.TimeLimit)]
    stated = [declared_horizon(env), env.spec.max_episode_steps if env.spec else None, *limits]
    return min(filter(None, stated), default=FALLBACK_STEP_LIMIT)


def layers(env: Env) -> list[Env]:
    """The wrappers from the outside in, then the environment."""
    return [*wrappers_of(env), env.unwrapped]


def copy_of(env: Env) -> Env:
    """A copy to play on, which leaves `env` untouched.

    Raises:
        TypeError: if `env` is no single Gymnasium environment, or cannot be copied.
    """
    if not isinstance(env, gym.Env):
        raise TypeError(f"env must be a single Gymnasium environment, not {env!r}")
    core, copies = env.unwrapped, {}
    if isinstance(core, BlockMDPEnv):  # these keep no state, and can be large
        copies = {id(part): part for part in (core.mdp, core.emission)}
    try:
        for layer in reversed(layers(env)):
            if isinstance(layer, gym.Wrapper) and type(layer).__name__ in _RECORDERS:
                copies[id(layer)] = copies[id(layer.env)]
            duplicate = copy.deepcopy(layer, copies)
    except TypeError as error:
        raise TypeError(f"Cannot play on a copy of the environment, as deepcopy fails: {error}") from error
    return duplicate


def freeze_statistics(source: Env, targets: Sequence[Env]) -> bool:
    """Have the normalising wrappers of `targets` scale as those of `source` do now. True if there are any."""
    found = False
    for name in _RUNNING_STATISTICS:
        learned = [vars(layer)[name] for layer in layers(source) if name in vars(layer)]
        for target in targets if learned else ():
            holders = [layer for layer in layers(target) if name in vars(layer)]
            for layer, statistics in zip(holders, learned, strict=False):
                setattr(layer, name, copy.deepcopy(statistics))
                layer.update_running_mean = False  # type: ignore[attr-defined]
                found = True
    return found


def stacked(space: gym.Space[Any], observations: Sequence[Any]) -> Any:
    """Observations as one batch, in the form that a vector environment gives."""
    batch: Any = create_empty_array(space, len(observations))
    return concatenate(space, observations, batch)


class Policy:
    """An agent's `predict` over one batch of `n` episodes, with the state that it carries."""

    def __init__(self, agent: Any, n: int, space: gym.Space[Any], *, deterministic: bool = True) -> None:
        self.agent, self.space, self.starts = agent, space, np.ones(n, dtype=bool)
        self.state: Any = None
        self._deterministic = deterministic

    def __call__(self, observations: Any, masks: Array | None = None) -> Array:
        """Action masks go to a `predict` that takes them."""
        options = {"state": self.state, "episode_start": self.starts, "deterministic": self._deterministic}
        if masks is not None and self._takes_masks:
            options["action_masks"] = masks
        actions, self.state = self.agent.predict(observations, **options)
        actions, space, self.starts = np.asarray(actions), self.space, np.zeros_like(self.starts)
        if actions.shape[:1] != self.starts.shape:
            raise ValueError(
                f"predict must take a batch: given {len(self.starts)} observations, "
                f"it returned actions of shape {actions.shape}"
            )
        if isinstance(space, gym.spaces.Discrete) and not (actions.min() in space and actions.max() in space):
            raise ValueError(
                f"predict returned actions from {actions.min()} to {actions.max()}, not in {space}"
            )
        return actions

    @cached_property
    def _takes_masks(self) -> bool:
        return "action_masks" in inspect.signature(self.agent.predict).parameters


class SideBySide:
    """One episode on each of some copies. A copy whose episode has ended keeps its last observation."""

    def __init__(self, envs: Sequence[Env], seeds: Sequence[int]) -> None:
        self.envs = envs[: len(seeds)]
        starts = [env.reset(seed=seed) for env, seed in zip(self.envs, seeds, strict=True)]
        self._observations, self.infos = [start[0] for start in starts], [start[1] for start in starts]
        self.playing, self.returns = np.ones(len(seeds), bool), np.zeros(len(seeds))
        self.terminated = ~self.playing

    @property
    def observations(self) -> Any:
        return stacked(self.envs[0].observation_space, self._observations)

    @property
    def masks(self) -> Array | None:
        """The actions that each copy allows, [n, A], if it says. One that has ended allows all."""
        playing = np.flatnonzero(self.playing).tolist()
        if playing and all("action_mask" in self.infos[k] for k in playing):
            allowed = [self.infos[k]["action_mask"] for k in playing]
        elif playing and self.envs[0].has_wrapper_attr("action_masks"):
            allowed = [self.envs[k].get_wrapper_attr("action_masks")() for k in playing]
        else:
            return None
        masks = np.ones((len(self.envs), *np.shape(allowed[0])), bool)
        masks[playing] = allowed
        return masks

    def step(self, actions: Array) -> None:
        for k in np.flatnonzero(self.playing).tolist():
            self._observations[k], reward, terminated, truncated, self.infos[k] = self.envs[k].step(
                actions[k]
            )
            self.returns[k] += checked_reward(reward)
            self.playing[k], self.terminated[k] = not (terminated or truncated), terminated
