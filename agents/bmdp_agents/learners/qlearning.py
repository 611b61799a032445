"""QLearning: the ε-greedy baseline in the experiments of Feng et al. 2020."""

import numpy as np

from bmdp_agents.learners.episodes import any_best, require_fraction, steps, table_shape
from bmdp_agents.protocols import Episode, TabularSpec
from bmdp_agents.schema import saved

ASSUMED_EPISODES = 10_000  # the length of training where the spec does not state it


@saved("qlearning", "spec rng learning_rate decay_episodes final_epsilon episodes q")
class QLearning:
    """Q starts at 0. After each episode, for each step in order, Q ← (1 − α)·Q + α·(r + γ·V′).

    This is Q-learning (Watkins and Dayan 1992) with a chance ε of a random action. On a stationary task each
    segment counts as an episode.

    Args:
        spec: The task's size.
        rng: Draws the random actions, and breaks ties.
        learning_rate: α.
        exploration_fraction: The share of training over which ε falls linearly from 1.
        final_epsilon: Where ε then stays.
        total_episodes: The length of training; by default the spec's, or else 10,000.

    Raises:
        ValueError: If a number is out of range.
    """

    def __init__(
        self,
        spec: TabularSpec,
        rng: np.random.Generator,
        *,
        learning_rate: float = 0.1,
        exploration_fraction: float = 0.1,
        final_epsilon: float = 0.01,
        total_episodes: int | None = None,
    ) -> None:
        if not 0 <= final_epsilon <= 1:
            raise ValueError(f"final_epsilon must be from 0 to 1, not {final_epsilon!r}")
        if total_episodes is None:
            total_episodes = spec.total_episodes or ASSUMED_EPISODES
        if not total_episodes >= 1:
            raise ValueError(f"total_episodes must be at least 1, not {total_episodes!r}")
        self.spec = spec
        self.rng = rng
        self.learning_rate = require_fraction("learning_rate", learning_rate)
        self.decay_episodes = require_fraction("exploration_fraction", exploration_fraction) * total_episodes
        self.final_epsilon = float(final_epsilon)
        self.episodes = 0
        self.q = np.zeros(table_shape(spec))

    @property
    def epsilon(self) -> float:
        """The present chance of a random action."""
        return 1 - (1 - self.final_epsilon) * min(1, self.episodes / self.decay_episodes)

    def act(self, level: int, state: int) -> int:
        """A random action with the chance ε, and otherwise one of the highest Q."""
        if self.rng.random() < self.epsilon:
            return int(self.rng.integers(self.spec.n_actions))
        return any_best(self.q[level, state], self.rng)

    def greedy(self, level: int, state: int) -> int:
        """The action believed best."""
        return int(self.q[level, state].argmax())

    def update(self, episode: Episode) -> None:
        """Update Q for each step in order."""
        self.episodes += 1
        for level, state, action, reward, successor in steps(episode, self.spec):
            pair = level, state, action
            future = 0.0 if successor is None else max(self.q[successor].tolist())
            self.q[pair] += self.learning_rate * (reward + self.spec.discount * future - self.q.item(pair))
