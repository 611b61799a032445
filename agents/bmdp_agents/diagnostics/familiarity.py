"""Which true states an agent has seen in training, judged from the observations that it has kept."""

from typing import Any

import numpy as np

from bmdp_agents.base import Agent
from bmdp_agents.protocols import Array

LEAST_VISITS = 3  # a decoder is not blamed for a state that training saw less often at a level
COMPARED_ROWS = 400  # of a level's observations, to tell which states the training observations came from


class Familiarity:
    def __init__(self, agent: Any) -> None:
        self._agent, self._training = agent, _training_data(agent)

    def of(self, observations: Any, states: Array, level: int, playing: Array) -> Array:
        """Whether training saw the state of each playing copy. Where that cannot be told, it did."""
        if self._training is None:
            return np.ones(playing.sum(), bool)
        rows, (kept, levels) = self._agent._reader.read_many(observations)[0], self._training
        return _familiar(kept[levels == level], rows[playing], states[playing])


def _training_data(agent: Any) -> tuple[Array, Array] | None:
    """Raw observations that the agent has kept, and their levels."""
    if not isinstance(agent, Agent) or not agent.horizon:
        return None
    if not agent.num_timesteps:
        return np.zeros((0, agent._reader.size)), np.zeros(0)
    tracker = getattr(agent, "tracker", None)
    if tracker and not tracker.encoder and tracker.log.n_steps:  # its log keeps the rare states
        kept = tracker.log.experience()
        return kept.observations, kept.levels
    if sample := getattr(agent._levels, "sample", None):
        return np.concatenate(sample), np.concatenate([np.arange(len(each)) for each in sample])
    return None


def _familiar(training: Array, rows: Array, states: Array) -> Array:
    """Whether training saw each of `states`. A training row counts for the state of the nearest of `rows`."""
    if not len(training):
        return np.zeros(len(states), bool)
    chosen = np.union1d(
        np.unique(states, return_index=True)[1], np.arange(0, len(rows), -(-len(rows) // COMPARED_ROWS))
    )
    centre = rows.mean(axis=0, dtype=np.float64)
    known = rows[chosen] - centre
    nearest = ((training - centre) @ known.T - 0.5 * (known**2).sum(axis=1)).argmax(axis=1)
    return np.bincount(states[chosen][nearest], minlength=states.max() + 1)[states] >= LEAST_VISITS
