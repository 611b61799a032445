"""What `predict` carries from one call to the next: each copy's level, and what it remembers."""

from collections.abc import Callable
from itertools import chain, islice
from typing import Any

import numpy as np

from bmdp_agents.experience.actions import next_allowed
from bmdp_agents.memory import Memory
from bmdp_agents.protocols import NONE, Array

UNKNOWN = -2  # in place of the last action: nobody has said what came before
PASS_STATE = (
    "Pass `state` and `episode_start`: action, state = agent.predict(obs, state, episode_start), with "
    "episode_start=True on the first step of each episode."
)

Choose = Callable[[Array, Array, Array | None], Array]  # (levels, states, masks) -> actions


def unpack(state: Any, episode_start: Any, n: int, horizon: int | None) -> tuple[Array, Array]:
    """The levels [n], NONE if not known, and memories [n, width]: the last action, then the registers."""
    levels, memories = np.full(n, NONE), np.full((n, 1), UNKNOWN)
    if state is not None:
        remembers = isinstance(state, tuple | list) and len(state) == 2 and np.ndim(state[1]) == 2
        given = [np.ravel(state[0]), np.asarray(state[1])] if remembers else [np.ravel(state), memories]
        if (horizon or remembers) and (
            any(each.dtype.kind not in "iu" or len(each) not in (1, n) for each in given)
            or min(given[0]) < NONE
        ):
            raise ValueError(f"state must be what predict returned for these {n} copies, not {state!r:.80}")
        levels[:] = given[0] if horizon else NONE
        memories = np.broadcast_to(given[1], (n, given[1].shape[1])).astype(np.int64)
    if episode_start is None:
        over = levels >= (horizon or 1)  # a new episode must have begun, but nobody said when
        levels[over], memories[over, 0] = NONE, UNKNOWN
        return levels, memories
    starts = np.ravel(episode_start).astype(bool)
    if len(starts) not in (1, n):
        raise ValueError(f"episode_start has {len(starts)} entries for {n} observations")
    memories[:, 0] = np.where(starts, NONE, memories[:, 0])
    return np.where(starts, 0, np.minimum(levels, (horizon or 1) - 1)), memories


def table_actions(table: Array, levels: Array, states: Array, masks: Array | None) -> Array:
    """A `Choose` for a plan [levels or 1, states]. A masked action gives way to the next allowed one."""
    return allowed(table[np.minimum(levels, len(table) - 1), states], masks)


def allowed(actions: Array, masks: Array | None) -> Array:
    """`next_allowed` for actions [n] and masks [n, actions]."""
    return actions if masks is None else np.array(list(map(next_allowed, actions, masks)), np.int64)


def with_memory(
    memory: Memory, choose: Choose, levels: Array, labels: Array, masks: Array | None, memories: Array
) -> tuple[Array, Array | None]:
    """The actions [n] at these labels, and the memories that follow them, or None if there is no split.

    Raises:
        ValueError: If an action depends on a history that is not known.
    """
    if not memory.splits:
        return choose(levels, labels, masks), None
    blank = memory.blank
    fits = memories.shape[1] == 1 + sum(map(len, blank))  # not if the splits have changed since
    states, following = [], []
    for copy, (label, (action, *numbers)) in enumerate(zip(labels.tolist(), memories.tolist(), strict=True)):
        if action >= 0 and fits:
            rest = iter(numbers)
            registers, state = memory.step(tuple(tuple(islice(rest, len(r))) for r in blank), action, label)
        else:
            registers, state = memory.step(blank, NONE, label)
            if action != NONE and len(possible := np.array(memory.states_of(label))) > 1:
                same = np.full(len(possible), copy)
                if np.ptp(choose(levels[same], possible, None if masks is None else masks[same])):
                    remembered = "; ".join(memory.describe())
                    raise ValueError(
                        f"The best action depends on the episode so far: {remembered}. {PASS_STATE}"
                    )
        states.append(state)
        following.append(list(chain(*registers)))
    actions = choose(levels, np.array(states, np.int64), masks)
    return actions, np.column_stack([actions, np.array(following, np.int64)])
