"""A Gymnasium wrapper that turns rich observations into integer states, for any training loop."""

import math
from os import PathLike
from pathlib import Path
from typing import Any, Self, SupportsFloat

import gymnasium as gym
import numpy as np

from bmdp_agents import saving
from bmdp_agents.arguments import checked_levels, finite_number, flag, optional_number
from bmdp_agents.base import Horizon
from bmdp_agents.experience.recording import Recording
from bmdp_agents.protocols import Array
from bmdp_agents.running.codebook import Codebook
from bmdp_agents.running.envs import EnvShape
from bmdp_agents.running.interrupts import DeferredInterrupt
from bmdp_agents.running.tracker import StateTracker
from bmdp_agents.saving.loader import loader

LABELS_PER_LEVEL = 32  # by default; room for a few dozen states while a table stays small
STATIONARY_LABELS = 1024


class DecodeObservation(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Shows `Discrete(max_states)` labels, and learns their decoder from the steps that pass through.

    With a horizon a label stands for a level and a cluster, so a flat `Q[state, action]` works, and an
    episode is truncated at the horizon. `info["decoded_state"]` holds the label, and after a step
    `info["extrinsic_reward"]` holds the task's own reward.

    Args:
        env: A single Gymnasium environment.
        decoder, horizon, pool_levels, features, memory_mb: As for `DecodingAgent`.
        seed: Seeds the decoder.
        max_states: The number of labels: by default 32 a level, or 1,024 with no horizon.
        bonus: A step that reaches a decoded state for the nth time is paid `bonus` / √n more, as in MBIE-EB
            (Strehl and Littman 2008).
        keep_observation: Whether to show the environment's own observations in place of the labels.
        frozen: Whether to start as `freeze` leaves it.
        codebook: Another wrapper's decoder and labels, which `share` and `load` pass. Its settings apply.

    Raises:
        TypeError: If `env` is a vector environment.
        ValueError: If a name is unknown, a space is not supported, or a value is out of range.
    """

    def __init__(
        self,
        env: gym.Env,
        decoder: Any = "auto",
        *,
        horizon: Horizon = "auto",
        max_states: int | None = None,
        pool_levels: bool | None = None,
        features: Any = None,
        memory_mb: float | None = None,
        seed: int | None = None,
        bonus: float = 0.0,
        keep_observation: bool = False,
        frozen: bool = False,
        codebook: Codebook | None = None,
    ) -> None:
        options: dict[str, Any] = {"pool_levels": pool_levels, "features": features, "memory_mb": memory_mb}
        self._settings = {"decoder": decoder, "horizon": horizon, "max_states": max_states, "seed": seed}
        self._settings |= {"bonus": bonus, "keep_observation": keep_observation, **options}
        gym.utils.RecordConstructorArgs.__init__(
            self, _disable_deepcopy=True, frozen=frozen, codebook=codebook, **self._settings
        )
        gym.Wrapper.__init__(self, _single(env))
        if codebook is None:
            shape = EnvShape(env, horizon)
            rng = np.random.default_rng(optional_number("seed", seed))
            default = LABELS_PER_LEVEL * (shape.horizon + 1) if shape.horizon else STATIONARY_LABELS
            codebook = Codebook(
                shape,
                StateTracker(decoder, reader=shape.reader, horizon=shape.horizon, rng=rng, **options),
                optional_number("max_states", max_states, least=2) or default,
                finite_number("bonus", bonus, least=0),
                flag("keep_observation", keep_observation),
            )
        codebook.shape.require(env)
        if not codebook.keep_observation:
            self.observation_space = gym.spaces.Discrete(codebook.spare + 1)
        self.frozen = flag("frozen", frozen)
        self._codebook = codebook
        self._recording: Recording | None = None

    @classmethod
    def _around(cls, env: gym.Env, **arguments: Any) -> Self:
        wrapper = cls.__new__(cls)  # a subclass's constructor may take other arguments
        DecodeObservation.__init__(wrapper, env, **arguments)
        return wrapper

    @property
    def n_labels(self) -> int:
        """How many labels are in use. Those of states that the decoder has since dropped do not count."""
        return self._codebook.n_in_use

    def freeze(self) -> Self:
        """Stop learning, giving out labels and paying the bonus. A state with no label shows as the last."""
        self.frozen = True
        return self

    def unfreeze(self) -> Self:
        """Undo `freeze`."""
        self.frozen = False
        return self

    def share(self, env: gym.Env, *, frozen: bool = True) -> Self:
        """Wrap another copy of the environment in this same decoder. Unless frozen, it teaches it too."""
        return self._around(env, codebook=self._codebook, frozen=frozen, **self._settings)

    def decode(self, observations: Any, level: Any = 0) -> Any:
        """The label of one raw observation, or of each in a batch. Changes nothing."""
        book = self._codebook
        rows, batched = book.shape.reader.read_many(observations)
        levels = checked_levels(level, len(rows), book.shape.horizon)
        keys = zip(levels.tolist(), book.tracker.decode(rows, levels).tolist(), strict=True)
        labels = np.array([book.labels.get(key, book.spare) for key in keys], np.int64)
        return labels if batched else labels[0]

    def save(self, path: str | PathLike[str], metadata: dict[str, Any] | None = None) -> Path:
        """Write the decoder and its labels, in the format of `Agent.save`."""
        return saving.save(self._codebook, path, metadata)

    @loader
    def load(cls: Any, path: str | PathLike[str], env: gym.Env, *, frozen: bool = False, **parts: Any) -> Any:
        """Wrap `env` in a saved decoder. Pass an own `decoder` or `features` again."""
        return cls._around(env, codebook=saving.load(path, Codebook, parts), frozen=frozen)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Learn from any unfinished episode, and start another."""
        unfinished, self._recording = self._recording, None
        if unfinished and unfinished.rewards:
            self._learn_from(unfinished, terminated=False)
        observation, info = self.env.reset(seed=seed, options=options)
        row = self._codebook.shape.reader.read(observation)
        self._recording = Recording(row)
        label, _ = self._arrive(row, 0)
        return observation if self._codebook.keep_observation else label, {**info, "decoded_state": label}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Step the environment, and show the label. Raises `ResetNeeded` if no episode is running."""
        recording, shape = self._recording, self._codebook.shape
        if recording is None:
            raise gym.error.ResetNeeded("No episode is running: call reset() before step()")
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._recording = None  # stays so if the step is invalid, since the episode then has a gap
        row = shape.reader.read(observation)
        ending = recording.add(shape.actions.index(action), reward, row, terminated, truncated, shape.horizon)
        label, bonus = self._arrive(row, recording.steps if shape.horizon else 0)
        info = {**info, "decoded_state": label, "extrinsic_reward": reward}
        if bonus:
            reward = recording.rewards[-1] + bonus
        if not (ending and ending.over):
            self._recording = recording
        if ending:
            self._learn_from(recording, ending.terminal)
            truncated = truncated or ending.cut
        return observation if self._codebook.keep_observation else label, reward, terminated, truncated, info

    def _arrive(self, row: Array, level: int) -> tuple[int, float]:
        """The label of a fresh observation, and its bonus."""
        if self.frozen:
            return self._codebook.look_up(row, level), 0.0
        label, visits = self._codebook.visit(row, level)
        return label, self._codebook.bonus / math.sqrt(visits)

    def _learn_from(self, recording: Recording, terminated: bool) -> None:
        trajectory = recording.take(terminated)
        if not self.frozen:
            with DeferredInterrupt():
                self._codebook.learn(trajectory)


def _single(env: Any) -> gym.Env:
    if not isinstance(env, gym.Env):
        raise TypeError(
            f"DecodeObservation wraps a single Gymnasium environment, not {env!r}. For a vector environment, "
            "wrap one copy and make the others with its share(env, frozen=False)."
        )
    return env
