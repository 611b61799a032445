"""What the paper's learners and posterior sampling share: reading episodes and choosing among values."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bmdp_agents.protocols import Array, Episode, TabularSpec

ASSUMED_MAX_RETURN = 1.0  # the paper's; stands in for an unknown `max_return` until a larger one is seen


class Step(NamedTuple):
    level: int
    state: int
    action: int
    reward: float
    successor: tuple[int, int] | None  # (level, state), or None where nothing more can be earned


def steps(episode: Episode, spec: TabularSpec) -> Iterator[Step]:
    """The steps of an episode, first to last. A truncated episode's last step has a successor."""
    states, actions, rewards = episode.states.tolist(), episode.actions.tolist(), episode.rewards.tolist()
    for t, (action, reward) in enumerate(zip(actions, rewards, strict=True)):
        level, next_level = (0, 0) if spec.horizon is None else (t, t + 1)
        ends = next_level == spec.horizon or (episode.terminated and t + 1 == len(actions))
        yield Step(level, states[t], action, reward, None if ends else (next_level, states[t + 1]))


def table_shape(spec: TabularSpec) -> tuple[int, int, int]:
    """[levels, states, actions]. A stationary task has one level."""
    return spec.horizon or 1, spec.n_states, spec.n_actions


def first_ceiling(spec: TabularSpec) -> float:
    """The largest return believed possible before any episode."""
    return ASSUMED_MAX_RETURN if spec.max_return is None else float(spec.max_return)


def raised_ceiling(ceiling: float, episode: Episode, spec: TabularSpec) -> float:
    """The largest return believed possible after `episode`. A stated `max_return` is trusted."""
    if spec.max_return is not None:
        return ceiling
    rewards, to_go = episode.rewards.tolist(), 0.0
    for reward in reversed(rewards):
        to_go = reward + spec.discount * to_go
        ceiling = max(ceiling, to_go)
    if spec.horizon is None and spec.discount < 1:
        repeatable = rewards[:-1] if episode.terminated else rewards  # might be earned for ever
        ceiling = max(ceiling, max(repeatable, default=0) / (1 - spec.discount))
    return ceiling


def any_best(values: Array, rng: np.random.Generator) -> int:
    """The index of a largest value, ties broken at random."""
    row = values.tolist()  # for a handful of actions, lists are several times quicker than arrays
    top = max(row)
    best = [action for action, value in enumerate(row) if value == top]
    return best[0] if len(best) == 1 else best[int(rng.random() * len(best))]


def require_fraction(name: str, value: float) -> float:
    if not 0 < value <= 1:
        raise ValueError(f"{name} must be above 0 and at most 1, not {value!r}")
    return float(value)
