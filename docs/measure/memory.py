"""The tables of memory.md."""

import time
import warnings
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import numpy as np

from bmdp_agents import DecodingAgent
from bmdp_agents.benchmark import Method, Result, Task, run_one
from bmdp_agents.memory import MemoryFitter
from docs.measure import print_head, print_row, print_tables, runs_of

CUE_LOCKS: dict[str, dict[str, Any]] = {
    "noisy vectors": {},
    "four cues": {"n_cues": 4},
    "pictures": {"emission": "pixels", "observe_level": False},
    "a locked corridor": {"locked": True},
}
BLOCK_MDPS = [
    Task("BMDP-Lock-v0", horizon=20),
    Task("BMDP-DiabolicalLock-v0", horizon=10),
    Task("BMDP-DistractedLock-v0", horizon=5),
    Task("BMDP-Procedural-v0"),
]
SEEDS, BUDGET = range(20), 300
LAYOUT_STEPS = 100_000  # the budget that RL Baselines3 Zoo gives PPO


def cues() -> None:
    print_head("`BMDP-CueLock-v0`, H=10", "cue on show", "cue shown once", "ratio")
    for name, options in CUE_LOCKS.items():
        tasks = (Task("BMDP-CueLock-v0", {**options, "show_cue": on}, horizon=10) for on in (True, False))
        shown, hidden = (
            np.median([run.solved_at or np.inf for run in runs_of(task, Method("decoding"), 1500, range(5))])
            for task in tasks
        )
        print_row(name, f"{shown:g}", f"{hidden:g}", f"{hidden / shown:.1f}")


def block_mdps() -> None:
    """A run in which memory never splits is, step for step, the run without memory."""
    print_head("task", "runs that end split", "runs ever split", "extra episodes", "share of CPU time")
    refit = MemoryFitter.refit
    for task in BLOCK_MDPS:
        spent, ratios, ever, last, total = [0.0], [], 0, 0, 0.0
        for seed in SEEDS:
            splits = [False]

            def timed(*arguments: Any, spent: list[float] = spent, splits: list[bool] = splits) -> Any:
                began = time.process_time()
                memory = refit(*arguments)
                spent[0] += time.process_time() - began
                splits.append(bool(memory.splits))
                return memory

            with patch.object(MemoryFitter, "refit", timed):
                run = _run(task, seed, memory=True)
            without = _run(task, seed, memory=False) if any(splits) else run
            ratios.append((run.solved_at or BUDGET) / (without.solved_at or BUDGET))
            ever, last, total = ever + any(splits), last + splits[-1], total + run.cpu_seconds
        extra = np.exp(np.mean(np.log(ratios))) - 1
        print_row(f"`{task.env}`", last, ever, f"{extra:.1%}", f"{spent[0] / total:.1%}")


def new_layouts() -> None:
    """PPO has the settings of RL Baselines3 Zoo for this task. It needs minigrid and Stable-Baselines3."""
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    def flat() -> gym.Env:
        """As floats, since PPO's buffer would round normalised observations to the space's bytes."""
        return gym.wrappers.DtypeObservation(gym.wrappers.FlattenObservation(_door_key()), np.float32)

    def ppo(seed: int) -> Any:
        envs = VecNormalize(make_vec_env(flat, 8, seed))
        return PPO("MlpPolicy", envs, 2.5e-4, n_steps=128, seed=seed, device="cpu")

    print_head("agent", "mean return of the last 100 training episodes")
    for name, make in {
        "default agent": lambda seed: DecodingAgent(_door_key(), seed=seed),
        "PPO": ppo,
    }.items():
        agents = (make(seed).learn(LAYOUT_STEPS) for seed in range(3))
        returns = [np.mean([episode["r"] for episode in agent.ep_info_buffer]) for agent in agents]
        print_row(name, f"{np.median(returns):.2f}")


def _door_key() -> gym.Env:
    env = gym.make("minigrid:MiniGrid-DoorKey-5x5-v0")
    return gym.wrappers.TransformObservation(env, lambda seen: seen["image"], env.observation_space["image"])


def _run(task: Task, seed: int, memory: bool) -> Result:
    method = Method("decoding", {"memory": memory})
    return run_one(task, method, seed=seed, episodes=BUDGET, stop_when_solved=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_tables(cues, block_mdps, new_layouts)
