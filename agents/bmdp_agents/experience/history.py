"""Decoded episodes, laid end to end."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bmdp_agents.experience.recording import SEGMENT_STEPS
from bmdp_agents.protocols import Array, Episode


@dataclass(frozen=True)
class History:
    """Whole episodes, with a row for each observation.

    Attributes:
        labels: [n]; NONE where the label is not trusted.
        actions: [n], taken on seeing the row; NONE on an episode's last row.
        rewards: [n], for that action.
        bounds: [episodes + 1], the first row of each episode, and then n.
        terminated: [episodes].
        masks: [n, actions], or None.
    """

    labels: Array
    actions: Array
    rewards: Array
    bounds: Array
    terminated: Array
    masks: Array | None = None

    @cached_property
    def begins(self) -> Array:
        """The first row [n] of each row's episode."""
        return self.bounds[:-1].repeat(np.diff(self.bounds))

    @cached_property
    def changes(self) -> tuple[Array, Array]:
        """Each episode's labels with repeats left out, end to end, and each row's place [n] among them."""
        changed = np.append(True, self.labels[1:] != self.labels[:-1])
        changed[self.bounds[:-1]] = True
        return self.labels[changed], changed.cumsum() - 1

    def episodes(self) -> Iterator[Episode]:
        """The episodes, with labels as states."""
        bounds = self.bounds.tolist()
        for first, stop, terminated in zip(bounds, bounds[1:], self.terminated.tolist(), strict=False):
            rows, steps = slice(first, stop), slice(first, stop - 1)
            masks = None if self.masks is None else self.masks[rows]
            yield Episode(self.labels[rows], self.actions[steps], self.rewards[steps], terminated, masks)


def part(episode: Episode, first: int, stop: int) -> Episode:
    """The steps of an episode from `first` up to `stop`."""
    rows, steps = slice(first, stop + 1), slice(first, stop)
    return Episode(
        episode.states[rows],
        episode.actions[steps],
        episode.rewards[steps],
        episode.terminated and stop >= len(episode.actions),
        None if episode.masks is None else episode.masks[rows],
        episode.start + first,
    )


def for_learner(episode: Episode, horizon: int | None) -> list[Episode]:
    """An episode as learners take it: whole or, with no horizon, in segments."""
    n = len(episode.actions)
    if horizon or n <= SEGMENT_STEPS:
        return [episode]
    return [part(episode, first, first + SEGMENT_STEPS) for first in range(0, n, SEGMENT_STEPS)]
