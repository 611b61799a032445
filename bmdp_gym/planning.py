"""Exact values of a latent MDP, by backward induction."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bmdp_gym.arguments import distributions, integer, refuse_where
from bmdp_gym.mdp import LatentMDP


def optimal_q(mdp: LatentMDP, steps: int | None = None) -> np.ndarray:
    """Optimal action values, [H,S,A].

    Args:
        mdp: the task.
        steps: plan for episodes that are cut off after this many steps, which gives [steps,S,A].

    Raises:
        ValueError: `steps` is not from 1 to the horizon.
    """
    steps = mdp.horizon if steps is None else integer("steps", steps, 1, mdp.horizon)
    q = np.empty((steps, mdp.n_states, mdp.n_actions))
    values = np.zeros(mdp.n_states)
    for level in reversed(range(steps)):
        q[level] = mdp.action_values(level, values)
        values = q[level].max(axis=1)
    return q


def optimal_policy(mdp: LatentMDP) -> np.ndarray:
    """An optimal action for each level and state, [H,S].

    Args:
        mdp: the task.
    """
    return optimal_q(mdp).argmax(axis=2)


def optimal_value(mdp: LatentMDP) -> float:
    """The largest expected return.

    Args:
        mdp: the task.
    """
    return _start_value(mdp, lambda level, q: q.max(axis=1))


def uniform_value(mdp: LatentMDP) -> float:
    """The expected return of acting uniformly at random.

    Args:
        mdp: the task.
    """
    return _start_value(mdp, lambda level, q: q.mean(axis=1))


def policy_value(mdp: LatentMDP, policy: ArrayLike) -> float:
    """The expected return of a policy.

    Args:
        mdp: the task.
        policy: integer actions, [S] or [H,S], or float probabilities, [S,A] or [H,S,A].

    Raises:
        ValueError: the policy has another shape, or an entry is out of range.
    """
    table = np.asarray(policy)
    h, s, a = mdp.horizon, mdp.n_states, mdp.n_actions
    if table.dtype.kind in "iu" and table.shape in ((s,), (h, s)):
        refuse_where((table < 0) | (table >= a), "policy", table, f"is {{}}, not an action below {a}")
        actions = np.broadcast_to(table, (h, s))
        return _start_value(mdp, lambda level, q: q[np.arange(s), actions[level]])
    if table.shape in ((s, a), (h, s, a)):
        weights = np.broadcast_to(distributions("policy", table), (h, s, a))
        return _start_value(mdp, lambda level, q: (q * weights[level]).sum(axis=1))
    raise ValueError(
        f"policy must be integer actions [S] or [H,S], or probabilities [S,A] or [H,S,A], with H={h}, "
        f"S={s}, A={a}; got {table.dtype} of shape {list(table.shape)}"
    )


def reachable_states(mdp: LatentMDP) -> np.ndarray:
    """Whether some policy can be in each state at each level, [H + 1, S].

    Args:
        mdp: the task.
    """
    reachable = np.zeros((mdp.horizon + 1, mdp.n_states), dtype=bool)
    reachable[0] = mdp.initial > 0
    for level in range(mdp.horizon):
        states, probabilities = (table[reachable[level]] for table in mdp.successors(level))
        reachable[level + 1, states[probabilities > 0]] = True
    return reachable


def _start_value(mdp: LatentMDP, state_values: Callable[[int, np.ndarray], np.ndarray]) -> float:
    values = np.zeros(mdp.n_states)
    for level in reversed(range(mdp.horizon)):
        values = state_values(level, mdp.action_values(level, values))
    return float(mdp.initial @ values)
