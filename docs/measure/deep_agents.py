"""The tables of deep-agents.md."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents import DecodeObservation
from bmdp_agents.baselines.deep import DeepAgent
from bmdp_agents.baselines.rnd import RNDAgent
from bmdp_agents.benchmark.run.solved import threshold_between
from bmdp_gym.planning import reachable_states
from docs.measure import print_head, print_row, print_tables
from tests.agents.toys import greedy_value

SEEDS = range(5)
HORIZON = 10
BUDGET = 10_240  # steps: 40 rollouts
CHECKPOINT = 1_024
BONUS = 1.0
RND_WEIGHTS = 0.1, 0.5


@dataclass
class Seeing:
    """Shows an agent a batch of raw observations as the environment that it trains on would."""

    agent: Any
    env: gym.Env

    def predict(self, observations: Any, state: Any, episode_start: bool) -> Any:
        if isinstance(self.env.observation_space, gym.spaces.Discrete):
            observations = self.env.decode(observations, 0 if episode_start else state[0])
        return self.agent.predict(observations, state, episode_start)


def steps_to_solve(agent: Any, env: gym.Env) -> float:
    """The first of three checkpoints running at which the greedy policy is near the optimum."""
    core, passed = env.unwrapped, 0
    for steps in range(CHECKPOINT, BUDGET + 1, CHECKPOINT):
        value = greedy_value(Seeing(agent.learn(CHECKPOINT), env), env)
        passed = passed + 1 if value >= threshold_between(core.uniform_value, core.optimal_value) else 0
        if passed == 3:
            return steps - 2 * CHECKPOINT
    return np.inf


def _lock(seed: int) -> gym.Env:
    return gym.make("BMDP-DistractedLock-v0", horizon=HORIZON, instance=seed)


def _print_solved(name: str, needed: list[float], *cells: str) -> None:
    listed = ", ".join(f"{steps:,}" if steps < np.inf else "–" for steps in needed)
    print_row(name, f"{np.isfinite(needed).sum()} of {len(needed)}", listed, *cells)


def with_bonus() -> None:
    print_head("agent", "solved", "steps to solve, by seed", "labels per true state")
    for keep_observation in False, True:
        needed, labels = [], []
        for seed in SEEDS:
            env = DecodeObservation(_lock(seed), bonus=BONUS, keep_observation=keep_observation, seed=seed)
            agent = DeepAgent(env, "PPO", seed=seed)
            needed.append(steps_to_solve(agent, env))
            if not keep_observation:  # so that a slow growth of labels would show
                agent.learn(BUDGET - agent.model.num_timesteps)
            labels.append(f"{env.n_labels / reachable_states(env.unwrapped.mdp).sum():.2f}")
        _print_solved(f"PPO with the bonus, {keep_observation=}", needed, ", ".join(labels))


def baselines() -> None:
    print_head("agent", "solved", "steps to solve, by seed")
    _print_solved("PPO", [steps_to_solve(DeepAgent(_lock(s), "PPO", seed=s), _lock(s)) for s in SEEDS])
    for weight in RND_WEIGHTS:
        needed = [steps_to_solve(RNDAgent(_lock(s), bonus=weight, seed=s), _lock(s)) for s in SEEDS]
        _print_solved(f"PPO with RND, weight {weight}", needed)


if __name__ == "__main__":
    print_tables(with_bonus, baselines)
