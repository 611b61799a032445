"""Logged episodes, from arrays, a file or a Minari dataset."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from bmdp_agents.arguments import optional_number
from bmdp_agents.experience import episode_files, minari_data
from bmdp_agents.experience.batches import as_batch, parts_of
from bmdp_agents.experience.layouts import guess_terminated
from bmdp_agents.experience.spaces import form_of, guess_action_space, guess_observation_space
from bmdp_agents.experience.task_record import Record, checked_record
from bmdp_agents.files import Name
from bmdp_agents.protocols import Array


class Trajectories:
    """Logged episodes, which may differ in length. Each argument has one entry an episode.

    The arguments are kept as attributes of the same names, with each episode's entries as arrays. Arrays of
    observations are not copied.

    Args:
        observations: For an episode of T steps, the T + 1 observations: an array, a list, or a dict of these.
        actions: The T actions, as the environment took them.
        rewards: The T rewards, or None if none were logged.
        terminated: Whether the task ended each episode, as opposed to a time limit. One flag may stand for
            all, and an episode may have a flag for each step. By default the task ended those that are
            shorter than the longest, and a warning says so.
        horizon: The task's horizon, which `DecodingAgent.from_data` takes by default.
        observation_space: By default it is guessed from the observations.
        action_space: By default it reaches from 0 to the largest action.
        task: `{"id": ..., "horizon": ..., "args": {...}}`, which an agent fitted to the data records in turn.

    Raises:
        ValueError: If lengths or shapes disagree, or a value is invalid. The message names the episode.
    """

    def __init__(
        self,
        observations: Any,
        actions: Any,
        rewards: Any = None,
        terminated: Any = None,
        *,
        horizon: int | None = None,
        observation_space: spaces.Space | None = None,
        action_space: spaces.Space | None = None,
        task: Record | None = None,
    ) -> None:
        for name, space in ("observation_space", observation_space), ("action_space", action_space):
            if not isinstance(space, spaces.Space | None):
                raise ValueError(f"{name} must be a Gymnasium space, not {space!r:.80}")
        observations = _episodes("observations", observations)
        n = len(observations)
        one_for_all = terminated is None or isinstance(terminated, bool | np.bool_)
        given = zip(
            observations,
            _episodes("actions", actions, n),
            [None] * n if rewards is None else _episodes("rewards", rewards, n),
            [bool(terminated)] * n if one_for_all else _episodes("terminated", terminated, n),
            strict=True,
        )
        self.observations: list[Any] = []
        self.actions: list[Array] = []
        self.rewards: list[Array] | None = None if rewards is None else []
        self.terminated = np.zeros(n, bool)
        for index, episode in enumerate(given):
            with naming_episode(index):
                self._add(*episode, observation_space)
        taken = [each for each in self.actions if len(each)]
        if not taken:
            raise ValueError("There must be at least one episode with at least one step")
        if len({each.shape[1:] for each in taken}) > 1:
            odd = next(i for i, each in enumerate(self.actions) if each.shape[1:] != taken[0].shape[1:])
            raise ValueError(f"Episode {odd}: its actions have another shape than those before")
        if terminated is None:
            self.terminated[:] = guess_terminated(list(map(len, self.actions)))
        self.task = checked_record(task)
        self.horizon = optional_number("horizon", horizon, least=1)
        self.observation_space = observation_space or guess_observation_space(self.observations)
        self.action_space = action_space or guess_action_space(np.concatenate(taken))

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        facts = f"episodes={len(self)}, steps={self.n_steps}, horizon={self.horizon}"
        return f"Trajectories({facts}, rewards={self.rewards is not None})"

    @property
    def n_steps(self) -> int:
        """The number of actions in all episodes."""
        return sum(map(len, self.actions))

    def save(self, path: Name) -> Path:
        """Write a NumPy `.npz` file with no pickle in it, adding the suffix to a name that has none."""
        return episode_files.write(path, vars(self))

    @classmethod
    def load(cls, path: Name) -> Self:
        """Read what `save` wrote, or an `.npz` or HDF5 file of whole, padded or flat episodes, as D4RL's are.

        Raises:
            ValueError: If the file is damaged or holds something else.
            ImportError: If it is HDF5, and h5py is not installed.
        """
        arguments = episode_files.read(path)
        try:
            return cls(**arguments)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    @classmethod
    def from_minari(cls, dataset_or_id: Any) -> Self:
        """The episodes of a `MinariDataset`, or of the local dataset with this id. Nothing is downloaded.

        Raises:
            ImportError: If an id is given and Minari is not installed.
            TypeError: If it is neither a dataset nor an id.
            FileNotFoundError: If no local dataset has the id.
        """
        return cls(**minari_data.read(dataset_or_id))

    def _add(
        self, seen: Any, actions: Any, rewards: Any, terminated: Any, space: spaces.Space | None
    ) -> None:
        actions = _numbers("actions", actions)
        if (actions % 1).any() or (abs(actions) >= 2**31).any():
            odd = actions[(actions % 1 != 0) | (abs(actions) >= 2**31)][0]
            raise ValueError(f"actions must be whole numbers that name a choice, not {odd}")
        try:
            seen = as_batch(seen, space)
        except (TypeError, ValueError) as error:
            raise ValueError(f"its observations cannot be read: {error}") from None
        for length in [len(part) for part in parts_of(seen).values()] or [0]:
            if length != len(actions) + 1:
                raise ValueError(
                    f"it has {length} observations and {len(actions)} actions, but needs one observation "
                    "more than actions: that which follows the last action"
                )
        if self.observations and (form := form_of(seen)) != (first := form_of(self.observations[0])):
            now, before = (", ".join(f"{k} {v}".strip() for k, v in each.items()) for each in (form, first))
            raise ValueError(f"its observations have {now}, but those of episode 0 have {before}")
        if self.rewards is not None:
            rewards = _numbers("rewards", rewards)
            if rewards.shape != (len(actions),):
                counted = " × ".join(map(str, rewards.shape))
                raise ValueError(f"it has {counted} rewards and {len(actions)} actions, but needs as many")
            self.rewards.append(rewards)
        self.terminated[len(self)] = _ended(terminated, len(actions))
        self.observations.append(seen)
        self.actions.append(actions.astype(np.int64))


@contextmanager
def naming_episode(index: int) -> Iterator[None]:
    """Says in a `ValueError` which episode it is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Episode {index}: {error}") from None


def _episodes(name: str, entries: Any, expected: int | None = None) -> list[Any]:
    if isinstance(entries, str | Mapping) or not np.iterable(entries):
        raise ValueError(f"{name} must have one entry for each episode, not be {entries!r:.60}")
    listed = list(entries)
    if expected not in (None, len(listed)):
        raise ValueError(
            f"There are observations of {expected} episodes, but {name} of {len(listed)}. Each argument "
            f"needs one entry an episode, and episode {min(len(listed), expected or 0)} lacks one. "
            "Put a single episode in a list."
        )
    return listed


def _numbers(name: str, values: Any) -> Array:
    """An episode's actions or rewards as floats [T, ...]. A column [T, 1] counts as [T]."""
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError):
        array = np.zeros(())
    if not array.ndim:
        raise ValueError(f"{name} must be a sequence of numbers, one for each step, not {values!r:.60}")
    if not np.isfinite(array).all():
        raise ValueError(
            f"{name} must be finite, and that of step {np.argwhere(~np.isfinite(array))[0, 0]} is not"
        )
    return array[:, 0] if array.shape[1:] == (1,) else array


def _ended(terminated: Any, steps: int) -> bool:
    """An episode's flag, given once or for each of its steps."""
    flags = np.ravel(terminated)
    if flags.dtype.kind not in "biuf" or len(flags) not in (1, steps) or not np.isin(flags, (0, 1)).all():
        raise ValueError(f"terminated must be True or False, once or for each step, not {terminated!r:.60}")
    if flags[:-1].any():
        raise ValueError(f"it is terminated at step {flags.argmax()}, but goes on for {steps} steps")
    return bool(flags[-1:].any())
