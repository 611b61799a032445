"""A latent model estimated from play, for tasks whose exact model is unknown or no longer applies."""

from collections.abc import Sequence

import numpy as np

from bmdp_agents.diagnostics.exploring import Step
from bmdp_gym import LatentMDP

MAX_ENTRIES = 10**8  # of the table of transitions: 800 MB


def estimated_mdp(
    steps: Sequence[Step], starts: Sequence[int], shape: tuple[int, int, int], horizon: int
) -> LatentMDP:
    """The empirical model, with one more state than was seen, in which ended episodes stay.

    An action that was never tried stays where it is and pays the lowest reward seen, so it promises nothing.

    Args:
        steps: all that was played.
        starts: the first state of each episode.
        shape: the numbers of levels (1 for a stationary task), states seen and actions.
        horizon: the most steps in an episode.

    Raises:
        ValueError: if the table of transitions would pass `MAX_ENTRIES`.
    """
    n_levels, ended, n_actions = shape
    n_states = ended + 1
    if n_levels * n_states * n_actions * n_states > MAX_ENTRIES:
        raise ValueError(
            f"A model of {ended:,} states at {n_levels:,} levels is too large to estimate: "
            f"its transitions are limited to {MAX_ENTRIES:,} entries"
        )
    moves = [
        (each.level, each.state, each.action, ended if each.terminated else each.next_state) for each in steps
    ]
    index, paid = tuple(np.transpose(moves)), np.array([each.reward for each in steps])
    counts, totals = (
        np.zeros((n_levels, n_states, n_actions, n_states)),
        np.zeros((n_levels, n_states, n_actions)),
    )
    np.add.at(counts, index, 1)
    np.add.at(totals, index[:3], paid)
    untried = np.nonzero(counts.sum(axis=-1) == 0)
    counts[(*untried, untried[1])], totals[untried] = 1, paid.min()
    visits = counts.sum(axis=-1)
    transitions, rewards = counts / visits[..., None], totals / visits
    if n_levels == 1:
        transitions, rewards = transitions[0], rewards[0]
    initial = np.bincount(starts, minlength=n_states) / len(starts)
    return LatentMDP(initial, transitions, rewards, horizon, terminal=[ended])
