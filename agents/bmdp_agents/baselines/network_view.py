"""An environment as the deep baselines' networks see it."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from bmdp_agents.experience.actions import Actions
from bmdp_agents.experience.observations import ObservationReader
from bmdp_agents.experience.recording import checked_reward
from bmdp_agents.protocols import Array

PIXEL_MAX = 255
LEAST_SIDE = 36  # that Stable-Baselines3's convolutions take
LEVEL, OBSERVATION = "episode_level", "observation"


class _Part:
    """A space as flat numbers or, if it is a picture of at least `least_side`, with its channels first."""

    def __init__(self, space: gym.Space[Any], least_side: float) -> None:
        self._reader = ObservationReader(space)
        pixels = isinstance(space, Box) and space.dtype == np.uint8 and space.high.max() == PIXEL_MAX
        self._scale = 1 / PIXEL_MAX if pixels else 1.0
        shape = self._reader.picture_shape if pixels else None
        self._shape = shape if shape and sorted(shape)[-2] >= least_side else None
        self.is_picture = self._shape is not None

    def read(self, observations: Any) -> tuple[Array, bool]:
        """A batch, and whether one was given."""
        rows, batched = self._reader.read_many(observations)
        if self._shape is None:
            return (rows * self._scale).astype(np.float32), batched
        pictures = rows.reshape(len(rows), *self._shape, *[1] * (3 - len(self._shape)))
        if pictures.shape[3] < pictures.shape[1]:
            pictures = pictures.transpose(0, 3, 1, 2)
        if (zoom := -(-LEAST_SIDE // min(pictures.shape[2:]))) > 1:
            pictures = pictures.repeat(zoom, axis=2).repeat(zoom, axis=3)
        return pictures, batched


class NetworkView(gym.Wrapper[Any, Any, Any, Any]):
    """Shows the observation and, where the environment has a `horizon`, the level's one-hot.

    Args:
        env: A single environment.
        only_discrete: Whether the algorithm needs `Discrete` actions. Otherwise actions are numbered only
            where Stable-Baselines3 would get them wrong: with a `start`, or with several axes.
        policy: The name of the policy that will see it, or None to leave that to the space. For a
            "CnnPolicy" the level is the brightness of one more channel.

    Attributes:
        kind: "Mlp", "Cnn" or "MultiInput", with which the name of the policy starts.
    """

    def __init__(self, env: gym.Env[Any, Any], only_discrete: bool, policy: str | None = None) -> None:
        super().__init__(env)
        space, actions = env.observation_space, env.action_space
        self.horizon = env.get_wrapper_attr("horizon") if env.has_wrapper_attr("horizon") else None
        kind = next((each for each in ("Mlp", "Cnn", "MultiInput") if str(policy).startswith(each)), None)
        self._keyed = isinstance(space, Dict) and kind in (None, "MultiInput")
        spaces = dict(space.items()) if isinstance(space, Dict) and self._keyed else {OBSERVATION: space}
        least_side = {"Mlp": np.inf, "Cnn": 1}.get(str(kind), LEAST_SIDE)
        self._parts = {key: _Part(each, least_side) for key, each in spaces.items()}
        picture = not self._keyed and self._parts[OBSERVATION].is_picture
        if kind == "Cnn" and not picture:
            raise ValueError(f"{policy} needs pictures of uint8 from 0 to 255, not {space}")
        self.kind = kind or (
            "MultiInput" if self._keyed or (picture and self.horizon) else "Cnn" if picture else "Mlp"
        )
        self._level = 0
        self._info: dict[str, Any] = {}
        self.observation_space = _space_of(self._one(_any_observation(space)))
        self.numbering: Actions | None = None
        several_axes = len(actions.shape or ()) > 1 and not isinstance(actions, Box)
        if only_discrete or several_axes or np.any(getattr(actions, "start", 0)):
            self.numbering = Actions.of(actions)
            self.action_space = Discrete(self.numbering.n)

    def inputs(self, observations: Any, levels: Any) -> tuple[Any, bool]:
        """The network's batch for one observation or a batch, and whether it was a batch."""
        parts = {}
        for key, part in self._parts.items():
            parts[key], batched = part.read(observations[key] if self._keyed else observations)
        first = next(iter(parts.values()))
        levels = np.broadcast_to(levels, len(first))
        if self.horizon and self.kind == "Cnn":
            brightness = (np.minimum(levels, self.horizon) * PIXEL_MAX // self.horizon).astype(np.uint8)
            parts[LEVEL] = np.broadcast_to(brightness.reshape(-1, 1, 1, 1), first[:, :1].shape)
        elif self.horizon:
            parts[LEVEL] = (levels[:, None] == np.arange(self.horizon)).astype(np.float32)
        return (parts if self.kind == "MultiInput" else np.concatenate(list(parts.values()), axis=1)), batched

    def action_masks(self) -> Array:
        """As sb3-contrib asks for them."""
        if self.env.has_wrapper_attr("action_masks"):
            return self.env.get_wrapper_attr("action_masks")()
        return np.asarray(self._info.get("action_mask", np.ones(gym.spaces.flatdim(self.action_space))), bool)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        observation, self._info = self.env.reset(seed=seed, options=options)
        self._level = 0
        return self._one(observation), self._info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        taken = self.numbering.to_env(int(action)) if self.numbering else action
        observation, reward, terminated, truncated, self._info = self.env.step(taken)
        self._level += 1
        return self._one(observation), checked_reward(reward), terminated, truncated, self._info

    def _one(self, observation: Any) -> Any:
        batch = self.inputs(observation, self._level)[0]
        return {key: part[0] for key, part in batch.items()} if isinstance(batch, dict) else batch[0]


def policy_family(space: gym.Space[Any]) -> str:
    """The word with which the name of the policy for this space starts."""
    return (
        "MultiInput" if isinstance(space, Dict) else "Cnn" if _Part(space, LEAST_SIDE).is_picture else "Mlp"
    )


def _any_observation(space: gym.Space[Any]) -> Any:
    space = copy.deepcopy(space)  # or its generator would move on
    space.seed(0)
    return space.sample()


def _space_of(inputs: Any) -> gym.Space[Any]:
    if isinstance(inputs, dict):
        return Dict({key: _space_of(part) for key, part in inputs.items()})
    low, high = (0, PIXEL_MAX) if inputs.dtype == np.uint8 else (-np.inf, np.inf)
    return Box(low, high, inputs.shape, inputs.dtype)


def flat_inputs(inputs: Any) -> Array:
    """One of the network's inputs as a row, with pixels from 0 to 1."""
    parts = [inputs[key] for key in sorted(inputs)] if isinstance(inputs, dict) else [inputs]
    return np.concatenate(
        [part.ravel() / np.float32(PIXEL_MAX if part.dtype == np.uint8 else 1) for part in parts]
    )
