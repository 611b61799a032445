"""Gymnasium's toy-text tasks as block MDPs with exact ground truth."""

from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_gym.arguments import check_size
from bmdp_gym.emissions import Emission
from bmdp_gym.env import BlockMDPEnv
from bmdp_gym.mdp import LatentMDP
from bmdp_gym.successors import Successors
from bmdp_gym.wrappers import warn_of_ignored_wrappers

HORIZON_WITHOUT_LIMIT = 100  # for CliffWalking, whose best route has 13 steps


def from_toy_text(
    env_id: str | gym.Env, emission: Emission | str = "gaussian", horizon: int | None = None, **options: Any
) -> BlockMDPEnv:
    """A `BlockMDPEnv` on the transition table of FrozenLake, CliffWalking, Taxi or any environment like them.

    Where the original ends, this one absorbs with no reward until the horizon. Outcomes that share a
    state, an action and a next state pay their mean reward, which keeps every value exact.

    Args:
        env_id: an id, or an environment made with options of its own, such as `is_slippery=False`.
        emission: an `Emission` or its name.
        horizon: by default the original's time limit, or 100 if it has none.
        **options: those of `BlockMDPEnv`.

    Raises:
        TypeError: `env_id` is neither an id nor an environment.
        ValueError: the environment has no complete transition table, or it is too large.
    """
    env = gym.make(env_id) if isinstance(env_id, str) else env_id
    if not isinstance(env, gym.Env):
        raise TypeError(f"env_id must be an id or an environment, got {env_id!r}")
    source: Any = env.unwrapped
    if not (hasattr(source, "P") and hasattr(source, "initial_state_distrib")):
        raise ValueError(f"{env_id} has no transition table: from_toy_text needs P and initial_state_distrib")
    if getattr(source, "fickle_passenger", False):
        raise ValueError("Taxi's fickle passenger is not in its transition table, so values would be wrong")
    warn_of_ignored_wrappers(env, "from_toy_text reads the bare transition table")
    if horizon is None:
        horizon = (env.spec and env.spec.max_episode_steps) or HORIZON_WITHOUT_LIMIT
    mdp = _read_table(source.P, np.asarray(source.initial_state_distrib), int(source.action_space.n), horizon)
    return BlockMDPEnv(mdp, emission, **options)


def _read_table(table: Any, initial: np.ndarray, n_actions: int, horizon: int) -> LatentMDP:
    check_size(horizon, len(initial), n_actions, stationary=True, outcomes=1)
    going_on, ending = _arrivals(table, initial, n_actions)
    # A state entered both with and without an end cannot absorb, so those endings go to one extra state.
    ambiguous, sink = ending & going_on, len(initial)
    n_states = sink + bool(ambiguous)
    rows = {
        (state, action): _merged(table[state][action], ambiguous, sink)
        for state, action in np.ndindex(sink, n_actions)
    }
    width = max(map(len, rows.values()))
    check_size(horizon, n_states, n_actions, stationary=True, outcomes=width)
    outcomes = np.zeros((n_states, n_actions, width, 3))
    for pair, row in rows.items():
        outcomes[pair][: len(row)] = np.reshape(row, (-1, 3))
    ahead, chances, rewards = np.moveaxis(outcomes, -1, 0)
    terminal = [*(ending - ambiguous), *range(sink, n_states)]
    initial, transitions = np.pad(initial, (0, n_states - sink)), Successors(ahead.astype(np.int64), chances)
    return LatentMDP(initial, transitions, rewards, horizon, terminal=terminal)


def _merged(row: Any, ambiguous: set[int], sink: int) -> list[tuple[int, float, float]]:
    """Each next state of a row, in order, with its chance and its mean reward."""
    merged: dict[int, tuple[float, float]] = {}
    for chance, ahead, reward, done in row:
        if chance:
            state = sink if done and ahead in ambiguous else int(ahead)
            total, mean = merged.get(state, (0.0, 0.0))
            total += chance
            merged[state] = total, mean + (reward - mean) * (chance / total)  # leaves a lone reward exact
    return [(state, *merged[state]) for state in sorted(merged)]


def _arrivals(table: Any, initial: np.ndarray, n_actions: int) -> tuple[set[int], set[int]]:
    """The states in which an episode can go on, and those in which one can end."""
    pending = np.flatnonzero(initial).tolist()
    going_on, ending = set(pending), set()
    while pending:
        state = pending.pop()
        for action in range(n_actions):
            for chance, ahead, _, done in table[state][action]:
                if chance and done:
                    ending.add(int(ahead))
                elif chance and ahead not in going_on:
                    going_on.add(int(ahead))
                    pending.append(ahead)
    return going_on, ending
