"""Gymnasium's toy-text tasks as block MDPs with exact ground truth."""

from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_gym.arguments import check_size
from bmdp_gym.emissions import Emission
from bmdp_gym.env import BlockMDPEnv
from bmdp_gym.mdp import LatentMDP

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
    """
    env = gym.make(env_id) if isinstance(env_id, str) else env_id
    source: Any = env.unwrapped
    if not (hasattr(source, "P") and hasattr(source, "initial_state_distrib")):
        raise ValueError(f"{env_id} has no transition table: from_toy_text needs P and initial_state_distrib")
    if getattr(source, "fickle_passenger", False):
        raise ValueError("Taxi's fickle passenger is not in its transition table, so values would be wrong")
    if horizon is None:
        horizon = (env.spec and env.spec.max_episode_steps) or HORIZON_WITHOUT_LIMIT
    mdp = _read_table(source.P, np.asarray(source.initial_state_distrib), int(source.action_space.n), horizon)
    return BlockMDPEnv(mdp, emission, **options)


def _read_table(table: Any, initial: np.ndarray, n_actions: int, horizon: int) -> LatentMDP:
    check_size(horizon, len(initial), n_actions, stationary=True)
    going_on, ending = _arrivals(table, initial, n_actions)
    # A state entered both with and without an end cannot absorb, so those endings go to one extra state.
    ambiguous, sink = ending & going_on, len(initial)
    n_states = sink + bool(ambiguous)
    transitions, rewards = np.zeros((2, n_states, n_actions, n_states))
    for state, action in np.ndindex(sink, n_actions):
        for chance, ahead, reward, done in table[state][action]:
            entry = state, action, sink if done and ahead in ambiguous else ahead
            transitions[entry] += chance
            if chance:  # a running mean, which leaves a lone reward exact
                rewards[entry] += (reward - rewards[entry]) * (chance / transitions[entry])
    terminal = [*(ending - ambiguous), *range(sink, n_states)]
    return LatentMDP(np.pad(initial, (0, n_states - sink)), transitions, rewards, horizon, terminal=terminal)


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
