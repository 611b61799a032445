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
    task = tasks.rooms(horizon, instance=seed)
    return BlockMDPEnv(task, "onehot", n_chains=8, rotate=True, observe_level=False, instance=seed, **options)


def _ari(agent: DecodingAgent, data: Trajectories, states: np.ndarray) -> float:
    labels = [agent.decode(seen, np.arange(len(seen))) for seen in data.observations[: len(states)]]
    return adjusted_rand_score(states.ravel(), np.ravel(labels))


def rooms() -> None:
    print_head("seed", "states visited", "states found", "ARI on fresh episodes", "goals reached")
    for seed in SEEDS:
        env = _rooms(seed)
        data, states = _random_episodes(env, 200, seed)
        agent, visited = DecodingAgent.from_data(data, seed=seed), np.unique(states)
        reached = goals_reached(agent, env, visited, np.random.default_rng(seed))
        ari = _ari(agent, *_random_episodes(env, 200, seed + len(SEEDS)))
        print_row(seed, len(visited), agent.n_states, f"{ari:.3f}", f"{reached} of {len(visited)}")


def million_steps() -> None:
    """Run it alone, since the peak is the whole process's."""
    data, states = _random_episodes(_rooms(0, horizon=40, dim=68), 25_000, 0)
    start = time.process_time()
    agent = DecodingAgent.from_data(data, seed=0)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print_head("steps", "features", "CPU seconds", "peak MB", "states found", "ARI")
    sizes = f"{data.n_steps:,}", data.observation_space.shape[0]
    print_row(
        *sizes, f"{seconds:.0f}", f"{peak:,.0f}", agent.n_states, f"{_ari(agent, data, states[:500]):.3f}"
    )


if __name__ == "__main__":
    print_tables(million_steps, rooms)
