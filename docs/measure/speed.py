"""Speed and memory: `python -m docs.measure.speed [throughput] [overhead] [long-run] [start-up]`."""

import argparse
import json
import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import Any

import gymnasium as gym
from threadpoolctl import threadpool_limits

from bmdp_agents.agent import DecodingAgent
from bmdp_agents.benchmark import Task, run_one
from bmdp_agents.benchmark.report.markup import markdown
from bmdp_agents.benchmark.run import memory

Figures = dict[str, float | None]


def throughput(steps: int = 100_000) -> Figures:
    """Training steps a CPU second on the lock at H=20, beside Stable-Baselines3's PPO with its defaults."""
    from bmdp_agents.baselines.deep import sb3

    def rate(make: Callable[[Any], Any]) -> float:
        agent = make(gym.make("bmdp_gym:BMDP-Lock-v0", horizon=20))
        seconds = _cpu_seconds(lambda: agent.learn(steps))
        return agent.num_timesteps / seconds

    ours = rate(lambda env: DecodingAgent(env, seed=0))
    ppo = rate(lambda env: sb3.PPO("MlpPolicy", env, seed=0, device="cpu"))
    return {"DecodingAgent, steps a CPU second": ours, "PPO, steps a CPU second": ppo, "ratio": ours / ppo}


def overhead() -> Figures:
    """CPU time over the skyline's: the median over five instances."""
    figures: Figures = {}
    for name, task, episodes, until_solved in (
        ("the lock's first 60 episodes at H=20", Task("BMDP-Lock-v0", horizon=20, checkpoints=1), 60, False),
        ("solving the diabolical lock at H=100", Task("BMDP-DiabolicalLock-v0", horizon=100), 3_000, True),
    ):
        ours, theirs = (
            median(
                run_one(task, agent, seed=seed, episodes=episodes, stop_when_solved=until_solved).cpu_seconds
                for seed in range(5)
            )
            for agent in ("decoding", "latent")
        )
        figures |= {f"{name}, CPU seconds": ours, f"{name}, over the skyline's": ours / theirs}
    return figures


def long_run(episodes: int = 2_000) -> Figures:
    """A run on the diabolical lock at H=50 and one ten times as long, each in a fresh process."""
    short, long = (_in_fresh_process(_train_diabolical, count) for count in (episodes, 10 * episodes))
    figures: Figures = {}
    for name, first, second in zip(("CPU ms an episode", "peak MB"), short, long, strict=True):
        figures[f"{name}, {episodes:,} episodes"] = first
        figures[f"{name}, {10 * episodes:,} episodes"] = second
        figures[f"{name}, ratio"] = first and second and second / first
    return figures


def start_up(repeats: int = 5) -> Figures:
    """Median wall time of whole processes, so measure on an idle machine."""
    commands = (["-c", "import gymnasium"], ["-m", "bmdp_agents.cli", "train", "BMDP-Lock-v0"])
    times = [[_wall_seconds([sys.executable, *command]) for command in commands] for _ in range(repeats)]
    bare, train = map(median, zip(*times, strict=True))
    return {"import gymnasium, seconds": bare, "bmdp train BMDP-Lock-v0, seconds": train}


def _train_diabolical(episodes: int) -> tuple[float, float | None]:
    agent = DecodingAgent(gym.make("bmdp_gym:BMDP-DiabolicalLock-v0", horizon=50), seed=0)
    return 1000 * _cpu_seconds(lambda: agent.learn(episodes=episodes)) / episodes, memory.peak_mb()


def _in_fresh_process(function: Callable[[int], Any], argument: int) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, argument).result()


def _cpu_seconds(work: Callable[[], Any]) -> float:
    with threadpool_limits(1):
        start = time.process_time()
        work()
        return time.process_time() - start


def _wall_seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m docs.measure.speed", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="what to measure (default: all)")
    parser.add_argument("--steps", type=int, default=100_000, help="of throughput (default: %(default)s)")
    parser.add_argument(
        "--episodes", type=int, default=2_000, help="of the shorter run (default: %(default)s)"
    )
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    measures: dict[str, Callable[[], Figures]] = {
        "throughput": lambda: throughput(args.steps),
        "overhead": overhead,
        "long-run": lambda: long_run(args.episodes),
        "start-up": start_up,
    }
    if set(args.names) - set(measures) or min(args.steps, args.episodes) < 1:
        parser.error(f"choose from {', '.join(measures)}, with --steps and --episodes of at least 1")
    found = {name: measures[name]() for name in args.names or measures}
    body = [
        [name, figure, "unknown" if value is None else f"{value:,.{0 if value >= 100 else 2}f}"]
        for name, figures in found.items()
        for figure, value in figures.items()
    ]
    print(json.dumps(found) if args.json else markdown(["measure", "figure", "value"], body))


if __name__ == "__main__":
    main()
