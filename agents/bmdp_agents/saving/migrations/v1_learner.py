"""Brings the default learner of format 1 to today's form. Its counts and its greedy policy carry over."""

from typing import Any

import numpy as np

from bmdp_agents.learners.pooling import Agreement


def rewrite_counts(old: dict[str, Any]) -> None:
    """Format 1 summed rewards by state and action, so each transition gets its share of those sums."""
    visits, keys, counts = old.pop("visits"), old.pop("edges"), old.pop("edge_counts")
    _, n_states, n_actions = visits.shape
    pairs, successors = np.divmod(keys, n_states + 1)
    means, squares = (
        old.pop(name).take(pairs) / visits.take(pairs) for name in ("reward_sums", "reward_squares")
    )
    before_last = pairs // (n_states * n_actions) + 1 != old["horizon"]
    earned = np.append(means, 0) if (before_last & (successors == 0)).any() else means
    old.update(n_states=n_states, n_actions=n_actions, keys=keys, origin=0.0)
    old.update(lowest=float(earned.min(initial=np.inf)), highest=float(earned.max(initial=-np.inf)))
    old["sums"] = counts * np.array([np.ones(len(keys)), means, squares])


def rewrite_learner(old: dict[str, Any]) -> None:
    """Plans and the balance between them start afresh. Attributes that a user added are kept."""
    gone = "searching stint_steps reachable_novelty search_yield earning_yield earning_credit best_return"
    for name in gone.split():
        del old[name]
    old.update(reward_free=False, agreement=Agreement())
