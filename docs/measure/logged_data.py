"""The tables of logged-data.md."""

import resource
import time

import gymnasium as gym
import numpy as np
from sklearn.metrics import adjusted_rand_score

from bmdp_agents import DecodingAgent, Trajectories
from bmdp_gym import BlockMDPEnv, tasks
from docs.measure import SEEDS, print_head, print_row, print_tables
from docs.measure.model import goals_reached

EPISODES = 200
FRESH = 10_000  # added to the seed of the episodes that score a decoder


def _random_episodes(env: gym.Env, episodes: int, seed: int) -> tuple[Trajectories, np.ndarray]:
    """The data, played as one batch, and its true states [episodes, H + 1]."""
    batch, horizon = env.batch(episodes, seed), env.horizon
    actions = np.random.default_rng(seed).integers(env.action_space.n, size=(episodes, horizon))
    observations = np.empty((episodes, horizon + 1, *env.observation_space.shape), np.float32)
    rewards, states = np.empty(actions.shape), np.empty((episodes, horizon + 1), int)
    observations[:, 0] = batch.reset()
    states[:, 0] = batch.states
    for level in range(horizon):
        observations[:, level + 1], rewards[:, level] = batch.step(actions[:, level])
        states[:, level + 1] = batch.states
    return Trajectories(observations, actions, rewards, horizon=horizon), states


def _rooms(seed: int, horizon: int | None = None, **options: int) -> gym.Env:
    task = tasks.rooms(horizon, size=7, instance=seed)
    return BlockMDPEnv(task, "onehot", n_chains=8, rotate=True, observe_level=True, instance=seed, **options)


def _ari(agent: DecodingAgent, env: gym.Env, visited: np.ndarray, seed: int) -> str:
    """On the visited states' observations in fresh random episodes."""
    data, states = _random_episodes(env, EPISODES, seed + FRESH)
    labels = np.array([agent.decode(seen, np.arange(len(seen))) for seen in data.observations])
    known = np.isin(states, visited)
    return f"{adjusted_rand_score(states[known], labels[known]):.3f}"


def rooms() -> None:
    print_head("seed", "states visited", "states found", "ARI", "goals reached")
    for seed in SEEDS:
        env = _rooms(seed)
        data, states = _random_episodes(env, EPISODES, seed)
        agent = DecodingAgent.from_data(data, seed=seed)
        visited, first = np.unique(states, return_index=True)
        reached = goals_reached(agent, env, visited, first % states.shape[1], seed)
        ari = _ari(agent, env, visited, seed)
        print_row(seed, len(visited), agent.n_states, ari, f"{reached} of {len(visited)}")


def million_steps() -> None:
    """Run it first or alone, since the peak is the whole process's."""
    env = _rooms(0, horizon=16, dim=51)  # with 32 values of chains and 17 levels, 100 features
    data, states = _random_episodes(env, 62_500, 0)
    start = time.process_time()
    agent = DecodingAgent.from_data(data, seed=0)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    visited = np.unique(states)
    print_head("steps", "features", "CPU seconds", "peak MB", "states visited", "states found", "ARI")
    costs = f"{data.n_steps:,}", data.observation_space.shape[0], f"{seconds:.0f}", f"{peak:,.0f}"
    print_row(*costs, len(visited), agent.n_states, _ari(agent, env, visited, 0))


if __name__ == "__main__":
    print_tables(million_steps, rooms)
