"""The regret and the large tasks of docs/learner.md. The latter need Linux."""

import subprocess
import sys
import time
from collections.abc import Iterable
from functools import partial
from statistics import geometric_mean

import gymnasium as gym
import numpy as np

from bmdp_agents import TabularAgent
from bmdp_agents.benchmark.run import memory
from bmdp_agents.benchmark.run.solved import threshold_between
from bmdp_agents.learners import PSRL, UCBVI, FrontierLearner
from bmdp_agents.protocols import LearnerFactory
from bmdp_gym import LatentMDP, from_toy_text, planning
from docs.measure import SEEDS, print_head, print_row, print_tables
from docs.measure.playing import Player

REGRET_EPISODES = 2000
TUNING_SEEDS = range(1000, 1010)
CONFIDENCES, PRIOR_WEIGHTS = (0.0003, 0.003, 0.02, 0.06), (0.0003, 0.003, 0.03, 0.3)
TUNED = {  # the best that `tune_ucbvi` and `tune_psrl` print
    "Lock": (0.0003, 0.0003),
    "DeepSea": (0.0003, 0.003),
    "RiverSwim": (0.02, 0.003),  # with less confidence, UCBVI can get stuck
    "Random": (0.003, 0.003),
    "FrozenLake": (0.06, 0.03),
}
LOOK_EVERY = 1.2  # a large task's policy is scored whenever the episodes have grown by this factor


def task(name: str, instance: int, **options: int) -> LatentMDP:
    if name.startswith("FrozenLake"):
        return from_toy_text(f"{name}-v1", "latent").mdp
    return gym.make(f"BMDP-{name}-v0", instance=instance, **options).unwrapped.mdp


def player(name: str, seed: int, learner: LearnerFactory = FrontierLearner) -> Player:
    mdp = task(name, seed, horizon=20) if name == "Lock" else task(name, seed)
    return Player(mdp, learner, seed, stationary=name.startswith("FrozenLake"))


def regrets(name: str, learner: LearnerFactory, seeds: Iterable[int]) -> np.ndarray:
    return np.array([player(name, seed, learner).regret(REGRET_EPISODES) for seed in seeds])


def ucbvi(name: str, confidence: float) -> LearnerFactory:
    return partial(UCBVI, confidence=confidence, share_levels=name == "RiverSwim")


def tune_ucbvi() -> None:
    print_head("task", *map(str, CONFIDENCES))
    for name in TUNED:
        print_row(name, *(f"{regrets(name, ucbvi(name, c), TUNING_SEEDS).mean():.1f}" for c in CONFIDENCES))


def tune_psrl() -> None:
    """It is slow, so it gets two seeds."""
    print_head("task", *map(str, PRIOR_WEIGHTS))
    for name in TUNED:
        learners = (partial(PSRL, prior_weight=weight) for weight in PRIOR_WEIGHTS)
        print_row(name, *(f"{regrets(name, each, TUNING_SEEDS[:2]).mean():.1f}" for each in learners))


def regret() -> None:
    print_head("task", "default", "UCBVI", "PSRL")
    means = []
    for name, (confidence, weight) in TUNED.items():
        learners = FrontierLearner, ucbvi(name, confidence), partial(PSRL, prior_weight=weight)
        means.append([regrets(name, learner, SEEDS).mean() for learner in learners])
        print_row(name, *(f"{mean:.0f}" for mean in means[-1]))
    print_row("geometric mean", *(f"{geometric_mean(column):.0f}" for column in zip(*means, strict=True)))


def large_task(n_states: int) -> None:
    env = gym.make("BMDP-Random-v0", n_states=n_states, horizon=20, emission="latent")
    mdp, agent = env.unwrapped.mdp, TabularAgent(env, seed=0)
    threshold = threshold_between(planning.uniform_value(mdp), planning.optimal_value(mdp))
    seconds, value, episodes = 0.0, 0.0, 5 * n_states
    while value < threshold and episodes <= 100 * n_states:
        start = time.process_time()
        agent.learn(episodes=episodes - agent.num_episodes)
        seconds, episodes = seconds + time.process_time() - start, round(LOOK_EVERY * episodes)
        policy = [[agent.learner.greedy(level, state) for state in range(n_states)] for level in range(20)]
        value = planning.policy_value(mdp, policy)
    print_row(f"{n_states:,}", f"{agent.num_episodes:,}", f"{seconds:.1f}", f"{memory.peak_mb():.0f}")


def large_tasks() -> None:
    """Each size has a process of its own, so that the peak is its own."""
    print_head("states", "episodes", "CPU s", "peak MB")
    for n_states in 100, 1000:
        program = f"from docs.measure.learner import large_task; large_task({n_states})"
        subprocess.run([sys.executable, "-c", program], check=True)


if __name__ == "__main__":
    print_tables(tune_ucbvi, tune_psrl, regret, large_tasks)
