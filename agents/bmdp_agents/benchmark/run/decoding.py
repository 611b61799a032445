"""How well an agent's labels match the true states in which it has acted."""

from collections.abc import Collection
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents.base import Agent
from bmdp_agents.benchmark.catalogue.tabulated import TabulatedEnv
from bmdp_agents.benchmark.run.exact import batches
from bmdp_agents.diagnostics.agreement import adjusted_rand_index, contingency_tables, matched_accuracy
from bmdp_agents.diagnostics.fresh_observations import LEAST_EACH, Cell, StateSample, sample_states
from bmdp_agents.diagnostics.playing import freeze_statistics
from bmdp_agents.diagnostics.states import StateNumbers
from bmdp_agents.diagnostics.truth import Env
from bmdp_agents.protocols import Array

CHECKPOINT_SAMPLES = 400  # decoded at every checkpoint, so fewer than an evaluation decodes
FINAL_SAMPLES = 2_000
MOST_NUMBERS = 2**24  # in a sample, which keeps very wide observations from filling the memory


class DecodingScorer:
    """Scores on fresh observations from `env`, equally many of each visited state at each sampled level.

    A score is None if the agent has no `decode`, or if there are no true states to compare with. A tabulated
    task has no `accuracy`: decoding its frames at every checkpoint would cost more than training.
    """

    def __init__(self, env: Env, trained_in: Env, numbers: StateNumbers, seed: int) -> None:
        self._env, self._trained_in, self._numbers = env, trained_in, numbers
        self._rng = np.random.default_rng([seed, 1])  # a stream apart from the evaluation episodes'
        self._kept: StateSample | None = None

    def accuracy(self, agent: Any, visited: Collection[Cell]) -> float | None:
        if not self._applies(agent, visited) or isinstance(self._env, TabulatedEnv):
            return None
        if freeze_statistics(self._trained_in, [self._env]) or self._kept is None:
            self._kept = self._sample(CHECKPOINT_SAMPLES)
        tables = _tables(agent, self._kept, visited)
        return matched_accuracy(tables) if tables else None

    def ari(self, agent: Any, visited: Collection[Cell]) -> float | None:
        if not self._applies(agent, visited):
            return None
        if isinstance(self._env, TabulatedEnv):
            return adjusted_rand_index(self._tabulated(self._env, agent, visited))
        tables = _tables(agent, self._sample(FINAL_SAMPLES), visited)
        return adjusted_rand_index(tables) if tables else None

    def _tabulated(self, env: TabulatedEnv, agent: Any, visited: Collection[Cell]) -> list[Array]:
        cells = self._rng.permutation(sorted(visited))[: FINAL_SAMPLES // LEAST_EACH]
        each, names, rows = FINAL_SAMPLES // len(cells), self._numbers.states, []
        for level in np.unique(cells[:, 0]).tolist():
            shown = [
                (env.table.states == names[k]) & ~env.table.terminal for k in cells[cells[:, 0] == level, 1]
            ]
            nodes = np.concatenate([self._rng.choice(np.flatnonzero(one), each) for one in shown])
            for some, observations in batches(env, nodes, self._rng):
                rows.append(
                    [env.table.states[some], agent.decode(observations, level), np.full(len(some), level)]
                )
        return contingency_tables(*np.concatenate(rows, axis=1))

    def _applies(self, agent: Any, visited: Collection[Cell]) -> bool:
        return (
            bool(visited) and hasattr(agent, "decode") and type(self._env.action_space) is gym.spaces.Discrete
        )

    def _sample(self, samples: int) -> StateSample:
        samples = min(samples, MOST_NUMBERS // int(np.prod(self._env.observation_space.shape or ())) + 1)
        return sample_states(self._env, samples, self._rng, per_level=True, numbers=self._numbers)


def _tables(agent: Any, sample: StateSample, visited: Collection[Cell]) -> list[Array]:
    cells = zip(sample.levels.tolist(), sample.states.tolist(), strict=True)
    rows = np.flatnonzero([cell in visited for cell in cells])
    if not len(rows):
        return []
    levels, decode = sample.levels[rows], agent.decode  # levels are in rising order
    if isinstance(agent, Agent):  # takes a level for each observation
        labels = decode(sample.batch(rows), levels)
    else:
        labels = np.concatenate([decode(sample.batch(rows[levels == k]), int(k)) for k in np.unique(levels)])
    return contingency_tables(sample.appearances[rows], np.asarray(labels), levels)
