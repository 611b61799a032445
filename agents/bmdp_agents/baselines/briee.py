"""BRIEE: representation learning interleaved with optimistic exploration (Zhang et al. 2022)."""

from typing import Any

import numpy as np

from bmdp_agents.arguments import checked_levels, finite_number, whole_number
from bmdp_agents.base import Agent, Horizon
from bmdp_agents.baselines.briee_values import Game, LevelValues, least_squares_value_iteration
from bmdp_agents.baselines.samples import Steps
from bmdp_agents.neural import checked_device, require_torch, training_on
from bmdp_agents.neural.arrays import Affine
from bmdp_agents.neural.settings import positive
from bmdp_agents.protocols import Array, Trajectory
from bmdp_agents.schema import saved

RANDOM_STEPS = 2  # after the roll-in: the second shows where the first one's successors lead


@saved(
    "briee-agent",
    "episodes_per_level bonus buffer_size game _steps _decoders _exploring _best _playing _started _played",
)
class BrieeAgent(Agent):
    """BRIEE, which alternates between learning a decoder for each level and optimistic planning.

    Zhang, Song, Uehara, Wang, Agarwal and Sun, "Efficient Reinforcement Learning in Block MDPs: A Model-free
    Representation Learning Approach", ICML 2022. An iteration is horizon × `episodes_per_level` episodes:

        for each level, follow the optimistic policy up to it, take two random actions, and keep those steps
        learn each level's softmax decoder, so that state and action predict any test function of the next
            observation, while an adversary adds test functions that another decoder would predict better
        run least-squares value iteration on the decoded states, with an elliptical bonus

    docs/baselines.md lists how it differs from the authors' code and settings.

    Args:
        env: As for `Agent`, like `horizon`, `seed` and `env_seed`. There must be a horizon.
        episodes_per_level: In each iteration.
        n_states: The decoder's outputs at each level.
        bonus: Times the horizon, the weight of the elliptical bonus. It suits rewards from 0 to 1.
        rounds: Test functions per iteration.
        updates: Gradient steps of the decoder, and of the adversary, in each round.
        hidden: The width of a test function's two hidden layers.
        learning_rate, batch_size: Of gradient descent.
        buffer_size: Each level learns from this many of its latest steps.
        device: Where the networks train, such as "cuda".

    Raises:
        ValueError: If there is no horizon, a space is not supported, or a number is out of range.
        ImportError: If torch is not installed.
    """

    horizon: int
    _unsaved = ("device",)  # a loaded agent may be on another machine
    device = "cpu"

    def __init__(
        self,
        env: Any,
        *,
        episodes_per_level: int = 50,
        horizon: Horizon = "auto",
        seed: int | None = None,
        env_seed: int | None = None,
        n_states: int = 3,
        bonus: float = 0.2,
        rounds: int = 2,
        updates: int = 32,
        hidden: int = 16,
        learning_rate: float = 0.4,
        batch_size: int = 256,
        buffer_size: int = 10_000,
        device: str = "cpu",
    ) -> None:
        super().__init__(env, horizon=horizon, seed=seed, env_seed=env_seed)
        if self.horizon is None:
            raise ValueError("BrieeAgent needs episodes of a known length: pass horizon=")
        self.episodes_per_level = whole_number("episodes_per_level", episodes_per_level, 1)
        self.bonus = finite_number("bonus", bonus, 0)
        self.buffer_size = whole_number("buffer_size", buffer_size, 1)
        self.game = Game(
            whole_number("n_states", n_states, 1),
            whole_number("rounds", rounds, 1),
            whole_number("updates", updates, 1),
            whole_number("hidden", hidden, 1),
            positive("learning_rate", learning_rate),
            whole_number("batch_size", batch_size, 1),
        )
        require_torch("BrieeAgent")
        self.device = checked_device(device)
        self._steps = [Steps(self._reader.size, self._reader.dtype) for _ in range(self.horizon)]
        self._decoders: dict[int, Affine] = {}  # these three are by level, for the levels that have steps
        self._exploring: dict[int, LevelValues] = {}
        self._best: dict[int, LevelValues] = {}
        self._playing: dict[int, int] = {}  # by copy of the environment, the level where its roll-in ends
        self._started = self._played = 0

    @property
    def n_states(self) -> int:
        """The states that each level's decoder tells apart."""
        return self.game.n_states

    def decode(self, observations: Any, level: Any) -> Any:
        """The likeliest state of one observation or of each in a batch; 0 at a level with no decoder."""
        rows, batched = self._reader.read_many(observations)
        states = _highest(self._decoders, rows, checked_levels(level, len(rows), self.horizon))
        return states if batched else states[0]

    def _act(self, observation: Array, level: int, copy: int) -> int:
        if level == 0:
            self._playing[copy] = self._started % self.horizon
            self._started += 1
        if level < self._playing[copy] and level in self._exploring:
            return int(self._exploring[level](observation).argmax())
        return int(self.rng.random() * self.n_actions)

    def _update(self, trajectory: Trajectory, copy: int) -> None:
        first = self._playing[copy]
        for level in range(first, min(first + RANDOM_STEPS, self.horizon)):
            self._steps[level].add(trajectory, level)
        self._played += 1
        if self._played % (self.horizon * self.episodes_per_level) == 0:
            self._iterate()

    def _iterate(self) -> None:
        from bmdp_agents.baselines.briee_decoders import fit_decoders

        for steps in self._steps:
            steps.keep_latest(self.buffer_size)
        levels = {level: steps for level, steps in enumerate(self._steps) if len(steps)}
        with training_on(self.device):
            self._decoders = fit_decoders(levels, self._decoders, self.n_actions, self.game, self.rng)
        self._exploring, self._best = (
            least_squares_value_iteration(levels, self._decoders, self.n_actions, weight, ceiling)
            for weight, ceiling in ((self.bonus * self.horizon, self.horizon), (0.0, np.inf))
        )

    def _greedy(self, observations: Array, levels: Array) -> Array:
        return _highest(self._best, observations, levels)


def _highest(scores: dict[int, Any], rows: Array, levels: Array) -> Array:
    """For each row, where its level's scores are highest, or 0 if the level has none."""
    found = np.zeros(len(rows), np.int64)
    for level in scores.keys() & set(levels.tolist()):
        found[levels == level] = scores[level](rows[levels == level]).argmax(axis=1)
    return found
