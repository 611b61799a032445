"""The table and the pictures of model.md."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from bmdp_agents import DecodingAgent
from bmdp_gym import BlockMDPEnv, tasks
from bmdp_gym.planning import reachable_states
from bmdp_gym.sampling import sample_observations
from docs.measure import print_head, print_row, print_tables
from tests.agents.model.worlds import Largest, reaches

SEEDS = range(5)
EPISODES = 50, 1_000  # played for each goal; the larger number only where the smaller falls short
REACHED = 0.9  # of the best policy's chance


class Cover(gym.Wrapper):
    """Notes which true states and actions have yet to be tried."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        mdp = env.unwrapped.mdp
        self.untried = np.repeat(reachable_states(mdp)[:-1].any(axis=0)[:, None], mdp.n_actions, axis=1)

    def reset(self, **arguments: Any) -> Any:
        observation, info = self.env.reset(**arguments)
        self.state = info["latent_state"]
        return observation, info

    def step(self, action: int) -> Any:
        result = self.env.step(action)
        self.untried[self.state, action], self.state = False, result[-1]["latent_state"]
        return result


def best_chance(mdp: Any, goal: int) -> float:
    at_goal = values = np.eye(mdp.n_states)[goal]
    for level in reversed(range(mdp.horizon)):
        values = np.maximum(at_goal, mdp.expected_next(level, values).max(axis=1))
    return float(mdp.initial @ values)


def goals_reached(agent: DecodingAgent, env: gym.Env, goals: Any, levels: Any, seed: int) -> int:
    """How many true states a plan reaches, when it is given one fresh observation of each."""
    core, reached = env.unwrapped, 0
    shown = sample_observations(env, goals, levels, seed=seed).observations
    for goal, observation in zip(goals, shown, strict=True):
        try:
            policy = agent.plan(observation)
        except ValueError:
            continue
        needed = REACHED * best_chance(core.mdp, goal)
        reached += any(reaches(policy, env, goal, episodes=n) >= needed for n in EPISODES)
    return reached


def maze_goals() -> None:
    print_head("seed", "episodes to cover, on true states", "reachable cells", "cells reached from pixels")
    for seed in SEEDS:
        plain = Cover(gym.make("BMDP-Maze-v0", instance=seed, emission="latent"))
        skyline = DecodingAgent(plain, Largest(), reward_free=True, seed=seed)
        while plain.untried.any():
            skyline.learn(episodes=1)
        env = gym.make("BMDP-Maze-v0", instance=seed)
        agent = DecodingAgent(env, reward_free=True, seed=seed).learn(episodes=2 * skyline.num_episodes)
        cells = np.flatnonzero(reachable_states(env.unwrapped.mdp).any(axis=0))
        reached = goals_reached(agent, env, cells, 0, seed)
        print_row(seed, skyline.num_episodes, len(cells), reached)


def pictures() -> None:
    env = BlockMDPEnv(tasks.rooms(24), "pixels", observe_level=False)
    model = DecodingAgent(env, reward_free=True, seed=0).learn(episodes=200).model()
    folder = Path(__file__).parents[1] / "images"
    model.plot_states(n=2).savefig(folder / "model-states.jpg", dpi=55)
    model.plot_graph().savefig(folder / "model-graph.png", dpi=70)


if __name__ == "__main__":
    print_tables(maze_goals, pictures)
