"""The tables of docs/learner.md. The one of large tasks needs Linux."""

import subprocess
import sys
import time
from collections.abc import Iterable
from functools import partial
from statistics import geometric_mean

import gymnasium as gym
import numpy as np

from bmdp_agents import DecodingAgent, TabularAgent
from bmdp_agents.benchmark.run import memory
from bmdp_agents.benchmark.run.solved import threshold_between
from bmdp_agents.learners import PSRL, UCBVI, FrontierLearner
from bmdp_agents.protocols import LearnerFactory
from bmdp_gym import EmitObservation, LatentMDP, from_toy_text, planning
from docs.measure import SEEDS, print_head, print_row, print_tables
from docs.measure.playing import Player

REGRET_EPISODES = 2000
TUNING_SEEDS = range(1000, 1005)
CONFIDENCES, PRIOR_WEIGHTS = (0.0003, 0.003, 0.02, 0.06, 0.15), (0.0003, 0.003, 0.03, 0.3)
# The best that `tuning` prints. On RiverSwim and Random, UCBVI's best got stuck on a reported seed, so it has
# a larger confidence that did better there.
TUNED = {
    "Lock": (0.0003, 0.0003),
    "DeepSea": (0.0003, 0.003),
    "RiverSwim": (0.02, 0.003),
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


def tuning() -> None:
    """The mean regret of each setting. PSRL is slow, so it gets two seeds."""
    print_head("task", *(f"UCBVI {c}" for c in CONFIDENCES), *(f"PSRL {w}" for w in PRIOR_WEIGHTS))
    for name in TUNED:
        runs = [regrets(name, ucbvi(name, c), TUNING_SEEDS) for c in CONFIDENCES]
        runs += [regrets(name, partial(PSRL, prior_weight=w), TUNING_SEEDS[:2]) for w in PRIOR_WEIGHTS]
        print_row(name, *(f"{each.mean():.1f}" for each in runs))


def regret() -> None:
    print_head("task", "default", "UCBVI", "PSRL", "default over the better")
    means = []
    for name, (confidence, weight) in TUNED.items():
        learners = FrontierLearner, ucbvi(name, confidence), partial(PSRL, prior_weight=weight)
        runs = [regrets(name, learner, SEEDS) for learner in learners]
        means.append(row := [each.mean() for each in runs])
        cells = (f"{each.mean():.0f} ({each.max():,.0f})" for each in runs)
        print_row(name, *cells, f"{row[0] / min(row[1:]):.2f}")
    row = [geometric_mean(column) for column in zip(*means, strict=True)]
    print_row("geometric mean", *(f"{mean:.1f}" for mean in row), f"{row[0] / min(row[1:]):.2f}")


def print_solved(label: str, players: Iterable[Player], budget: int = 3000) -> None:
    needed = np.array([each.episodes_to_solve(budget) for each in players])
    solved = f"{np.isfinite(needed).sum()} of {len(needed)}"
    print_row(label, solved, f"{np.median(needed):,g} ({needed.max():,g})")


def chance() -> None:
    print_head("task", "solved", "episodes")
    for name, count in ("Random", 100), ("RiverSwim", 20):
        print_solved(name, (player(name, seed) for seed in range(count)))


def print_values(label: str, values: list[float], goal: float) -> None:
    reached = f"{sum(value >= goal for value in values)} of {len(values)}"
    print_row(label, f"{goal:.3f}", reached, f"{np.median(values):.3f} ({min(values):.3f})")


def lakes() -> None:
    print_head("map", "goal", "seeds that reach it", "chance of success")
    print_values("4×4", [player("FrozenLake", seed).value_after(1500) for seed in range(20)], 0.65)
    values = [player("FrozenLake8x8", seed).value_after(5000) for seed in SEEDS]
    print_values("8×8", values, 0.8 * planning.optimal_value(task("FrozenLake8x8", 0)))


def noisy_lake() -> None:
    """The policy's chance of each action is estimated from 200 observations of each state."""
    print_head("map", "goal", "seeds that reach it", "chance of success")
    mdp, values = task("FrozenLake", 0), []
    for seed in range(20):
        env = EmitObservation(gym.make("FrozenLake-v1"), instance=seed)
        agent = DecodingAgent(env, seed=seed).learn(episodes=1500)
        states, rng = np.arange(mdp.n_states).repeat(200), np.random.default_rng(seed)
        shown, _ = env.emission.sample(states, 0 * states, env.emission.initial(len(states), rng), rng)
        actions = agent.predict(shown, deterministic=True)[0].reshape(mdp.n_states, -1)
        values.append(planning.policy_value(mdp, np.eye(mdp.n_actions)[actions].mean(axis=1)))
    print_values("4×4, noisy vectors", values, 0.65)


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
    reached = f"{value:.3f} of {planning.optimal_value(mdp):.3f}"
    print_row(
        f"{n_states:,}", f"{agent.num_episodes:,}", reached, f"{seconds:.1f}", f"{memory.peak_mb():.0f}"
    )


def large_tasks() -> None:
    """Each size has a process of its own, so that the peak is its own."""
    print_head("states", "episodes", "value", "CPU s", "peak MB")
    for n_states in 100, 1000, 10_000:
        program = f"from docs.measure.learner import large_task; large_task({n_states})"
        subprocess.run([sys.executable, "-c", program], check=True)


if __name__ == "__main__":
    print_tables(tuning, regret, chance, lakes, noisy_lake, large_tasks)
