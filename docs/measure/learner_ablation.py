"""The ablation of docs/learner.md: each part of the default learner, on a task that needs it."""

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, mean
from unittest.mock import patch

import numpy as np

from bmdp_agents.learners import FrontierLearner
from bmdp_agents.learners.frontier.exploitation import plan_exploitation
from bmdp_agents.learners.frontier.exploration import plan_exploration
from bmdp_agents.learners.frontier.plan import CachedPlan
from bmdp_gym import LatentMDP, Successors, from_toy_text, tasks
from docs.measure import print_head, print_row, print_tables
from docs.measure.playing import Player

Task = Callable[..., LatentMDP]  # takes `instance`


def toy(name: str) -> Task:
    return lambda instance: from_toy_text(name, "latent").mdp


def bandit(instance: int) -> LatentMDP:
    """Eight actions with uniform means, under noise of 1."""
    means = np.random.default_rng(instance).random((1, 1, 8))
    return LatentMDP([1], np.ones((1, 1, 8, 1)), means, reward_noise=1)


def coins(instance: int) -> LatentMDP:
    """Eight actions that pay 1 with uniform chances."""
    chances = np.random.default_rng(instance).random((1, 1, 8))
    return LatentMDP([1], np.ones((1, 1, 8, 1)), np.ones_like(chances), reward_probability=chances)


def corridors(instance: int) -> LatentMDP:
    """The first action picks one of two corridors. One ends in 2, and each of 40 steps has noise of 1."""
    transitions, rewards = np.zeros((40, 3, 2, 3)), np.zeros((40, 3, 2))
    transitions[:, 0, [0, 1], [1, 2]] = transitions[:, 1, :, 1] = transitions[:, 2, :, 2] = 1
    rewards[-1, 2] = 2
    return by_level(LatentMDP([1, 0, 0], transitions, rewards), reward_noise=1)


def by_level(mdp: LatentMDP, reward_noise: float = 0) -> LatentMDP:
    """The same task with states of its own at each level, as when labels show the level."""
    n, levels = mdp.n_states, range(mdp.horizon)
    successors, chances = map(np.array, zip(*map(mdp.successors, levels), strict=True))
    successors = np.concatenate([successors[level] + n * ((level + 1) % mdp.horizon) for level in levels])
    rewards = np.concatenate([mdp.expected_rewards(level) for level in levels])
    initial = np.pad(mdp.initial, (0, len(rewards) - n))
    moves = Successors(successors, np.concatenate(chances))
    return LatentMDP(initial, moves, rewards, mdp.horizon, reward_noise=reward_noise)


def players(task: Task, seeds: int, stationary: bool) -> list[Player]:
    return [Player(task(instance=seed), FrontierLearner, seed, stationary) for seed in range(seeds)]


def episodes(task: Task, seeds: int, budget: int, stationary: bool = False) -> float:
    return geometric_mean(
        min(each.episodes_to_solve(budget), budget) for each in players(task, seeds, stationary)
    )


def regret(task: Task, seeds: int, budget: int, stationary: bool = False) -> float:
    return mean(each.regret(budget) for each in players(task, seeds, stationary))


def plans(task: Task, seeds: int, budget: int) -> float:
    with patch("bmdp_agents.learners.frontier.learner.CachedPlan", side_effect=CachedPlan) as made:
        regret(task, seeds, budget)
    return made.call_count / seeds


MEASURES = {
    "chain lock": partial(episodes, tasks.chain_lock, 10, 300),
    "diabolical lock, H=6": partial(episodes, partial(tasks.diabolical_lock, 6), 10, 400),
    "diabolical lock, H=25": partial(plans, partial(tasks.diabolical_lock, 25), 3, 280),
    "lock, states by level": partial(
        episodes, lambda instance: by_level(tasks.lock(instance=instance)), 10, 300
    ),
    "FrozenLake": partial(episodes, toy("FrozenLake-v1"), 20, 600, stationary=True),
    "deep sea, H=20": partial(episodes, partial(tasks.deep_sea, 20), 10, 400),
    "deep sea, H=10": partial(regret, tasks.deep_sea, 10, 1000),
    "maze": partial(episodes, tasks.Maze, 10, 200),
    "RiverSwim": partial(episodes, tasks.river_swim, 10, 100),
    "lock, H=20": partial(regret, partial(tasks.lock, 20), 10, 1000),
    "FrozenLake, in training": partial(regret, toy("FrozenLake-v1"), 10, 1000, stationary=True),
    "Taxi": partial(regret, toy("Taxi-v4"), 3, 200, stationary=True),
    "bandit": partial(regret, bandit, 30, 3000),
    "coin bandit": partial(regret, coins, 60, 3000),
    "corridors": partial(regret, corridors, 10, 600),
}
# The part, the task, and what to put in the place of which name under `bmdp_agents.learners`.
PARTS = [
    ("novelty falls with a state's visits", "lock, states by level", "frontier.exploration.STATE_DECAY", 0),
    ("novelty of the next level", "chain lock", "frontier.exploration._unexplored_ahead", lambda *_: 1),
    ("novelty on the way", "deep sea, H=20", "frontier.exploration.ON_THE_WAY", 0),
    ("second tries", "lock, H=20", "frontier.exploration.RETRY", 0),
    ("no second tries where outcomes are sure", "deep sea, H=10", "model.FULL_UNCERTAINTY", 1e-9),
    ("imagined tries", "FrozenLake", "frontier.exploitation.IMAGINED_TRIES", 1e-6),
    (
        "shared levels imagine their own state's best",
        "FrozenLake, in training",
        "frontier.learner.plan_exploitation",
        lambda model, values, _: plan_exploitation(model, values, False),
    ),
    ("bonus on the return", "bandit", "frontier.exploitation.REWARD_BONUS", 0),
    ("bonus on the choice", "coin bandit", "frontier.exploitation.CHOICE_BONUS", 0),
    ("errors add as squares", "corridors", "frontier.exploitation._quadrature_weights", lambda _: 1),
    ("measured cost of exploring", "diabolical lock, H=6", "frontier.schedule.PRIOR_ROLLOUTS", 1e9),
    ("shared levels", "maze", "pooling.MAX_SHARED", 0),
    (
        "each level keeps some novelty",
        "RiverSwim",
        "frontier.learner.plan_exploration",
        lambda m, _: plan_exploration(m),
    ),
    ("the quickest of equal policies", "maze", "frontier.greedy.HASTE", 0),
    ("untried actions in turn", "Taxi", "frontier.plan.UNTRIED", -2),
    ("earlier replanning with no horizon", "Taxi", "frontier.plan.STATIONARY_PAIRS_PER_STEP", 20),
    ("no new plan after a dead end", "diabolical lock, H=25", "frontier.plan.DEAD_END", 0),
]


def ablation() -> None:
    print_head("part", "task", "measure", "with", "without")
    whole = {name: measure() for name, measure in MEASURES.items()}
    for part, name, target, substitute in PARTS:
        with patch(f"bmdp_agents.learners.{target}", substitute):
            without = MEASURES[name]()
        print_row(part, name, MEASURES[name].func.__name__, f"{whole[name]:,.0f}", f"{without:,.0f}")


if __name__ == "__main__":
    print_tables(ablation)
