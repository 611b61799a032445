"""A Gymnasium wrapper that turns rich observations into integer states, for any training loop."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any, Self, SupportsFloat

import gymnasium as gym
import numpy as np

from bmdp_agents import saving
from bmdp_agents.arguments import checked_levels, optional_number
from bmdp_agents.base import Horizon
from bmdp_agents.experience.recording import Recording
from bmdp_agents.protocols import Array
from bmdp_agents.running.envs import EnvShape
from bmdp_agents.running.interrupts import DeferredInterrupt
from bmdp_agents.running.tracker import StateTracker
from bmdp_agents.saving.loader import loader
from bmdp_agents.saving.schema import saved

LABELS_PER_LEVEL = 32  # by default; room for a few dozen states while a table stays small
STATIONARY_LABELS = 1024


@saved("codebook", "shape tracker spare labels warned")
class Codebook:
    """Numbers each (level, cluster) as it first comes up. The last label is for whatever has no number."""

    def __init__(self, shape: EnvShape, tracker: StateTracker, max_states: int) -> None:
        self.shape = shape
        self.tracker = tracker
        self.spare = max_states - 1
        self.labels: dict[tuple[int, int], int] = {}
        self.warned = False

    def label(self, row: Array, level: int, may_add: bool) -> int:
        key = level, self.tracker.label(row, level)
        if may_add and key not in self.labels:
            if len(self.labels) < self.spare:
                self.labels[key] = len(self.labels)
            elif not self.warned:
                self.warned = True
                warnings.warn(
                    f"DecodeObservation has run out of labels: further states all share the last one, "
                    f"{self.spare}. Raise max_states above {self.spare + 1}.",
                    stacklevel=4,
                )
        return self.labels.get(key, self.spare)


class DecodeObservation(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Shows `Discrete(max_states)` labels, and learns their decoder from the steps that pass through.

    With a horizon a label stands for a level and a cluster, so a flat `Q[state, action]` works, and an
    episode is truncated at the horizon. Arguments that are not listed here are `DecodingAgent`'s.

    Args:
        env: A single Gymnasium environment.
        max_states: The number of labels: by default 32 a level, or 1,024 with no horizon.

    Raises:
        TypeError: If `env` is a vector environment.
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
    ) -> None:
        options: dict[str, Any] = {"pool_levels": pool_levels, "features": features, "memory_mb": memory_mb}
        gym.utils.RecordConstructorArgs.__init__(
            self,
            _disable_deepcopy=True,
            decoder=decoder,
            horizon=horizon,
            max_states=max_states,
            seed=seed,
            **options,
        )
        shape = EnvShape(_single(env), horizon)
        rng = np.random.default_rng(optional_number("seed", seed))
        tracker = StateTracker(decoder, reader=shape.reader, horizon=shape.horizon, rng=rng, **options)
        default = LABELS_PER_LEVEL * (shape.horizon + 1) if shape.horizon else STATIONARY_LABELS
        self._attach(
            env, Codebook(shape, tracker, optional_number("max_states", max_states, least=2) or default)
        )

    def _attach(self, env: gym.Env, codebook: Codebook, frozen: bool = False) -> Self:
        gym.Wrapper.__init__(self, env)
        self.observation_space = gym.spaces.Discrete(codebook.spare + 1)
        self.frozen = frozen
        self._codebook = codebook
        self._recording: Recording | None = None
        return self

    @classmethod
    def _around(cls, env: gym.Env, codebook: Codebook, frozen: bool) -> Self:
        codebook.shape.require(_single(env))
        wrapper = cls.__new__(cls)
        gym.utils.RecordConstructorArgs.__init__(
            wrapper, horizon=codebook.shape.horizon, max_states=codebook.spare + 1
        )
        return wrapper._attach(env, codebook, frozen)

    @property
    def n_labels(self) -> int:
        """How many labels have been given out."""
        return len(self._codebook.labels)

    def freeze(self) -> Self:
        """Stop learning and giving out labels. A state with no label yet shows as the last one."""
        self.frozen = True
        return self

    def unfreeze(self) -> Self:
        self.frozen = False
        return self

    def share(self, env: gym.Env, *, frozen: bool = True) -> Self:
        """Wrap another copy of the environment in this same decoder. Unless frozen, it teaches it too."""
        return self._around(env, self._codebook, frozen)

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
        return cls._around(env, saving.load(path, Codebook, parts), frozen)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        unfinished, self._recording = self._recording, None
        if unfinished and unfinished.rewards:
            self._learn_from(unfinished, terminated=False)
        observation, info = self.env.reset(seed=seed, options=options)
        row = self._codebook.shape.reader.read(observation)
        self._recording = Recording(row)
        return self._codebook.label(row, 0, not self.frozen), info

    def step(self, action: Any) -> tuple[int, SupportsFloat, bool, bool, dict[str, Any]]:
        recording, shape = self._recording, self._codebook.shape
        if recording is None:
            raise gym.error.ResetNeeded("No episode is running: call reset() before step()")
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._recording = None  # stays so if the step is invalid, since the episode then has a gap
        row = shape.reader.read(observation)
        ending = recording.add(
            int(action) - shape.first_action, reward, row, terminated, truncated, shape.horizon
        )
        label = self._codebook.label(row, recording.steps if shape.horizon else 0, not self.frozen)
        if not (ending and ending.over):
            self._recording = recording
        if ending:
            self._learn_from(recording, ending.terminal)
            truncated = truncated or ending.cut
        return label, reward, terminated, truncated, info

    def _learn_from(self, recording: Recording, terminated: bool) -> None:
        trajectory = recording.take(terminated)
        if not self.frozen:
            with DeferredInterrupt():
                self._codebook.tracker.add(trajectory)


def _single(env: Any) -> gym.Env:
    if not isinstance(env, gym.Env):
        raise TypeError(
            f"DecodeObservation wraps a single Gymnasium environment, not {env!r}. For a vector environment, "
            "wrap one copy and make the others with its share(env, frozen=False)."
        )
    return env
