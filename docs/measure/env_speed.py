"""Steps per CPU second, side by side with CartPole: `python -m docs.measure.env_speed`."""

import argparse
import statistics
import time
import tracemalloc
from collections.abc import Callable

import gymnasium as gym

from bmdp_gym.registration import ENV_IDS
from bmdp_gym.toy_text import from_toy_text

HORIZON, COPIES = 20, 1024
ROUNDS = 9  # the contenders take turns, so that a busy spell slows them all alike
SINGLE_STEPS, BATCHED_STEPS = 10_000, 400  # a round's length


def single(env_id: str, *, reseed: bool = False, **options: object) -> Callable[[], int]:
    """A round of random actions through `gym.make`, resets included, which returns its number of steps."""
    env = gym.make(env_id, **options)  # type: ignore[arg-type]
    env.action_space.seed(0)
    actions = [int(env.action_space.sample()) for _ in range(SINGLE_STEPS)]

    def play() -> int:
        env.reset(seed=0)
        for index, action in enumerate(actions):
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset(seed=index if reseed else None)
        return len(actions)

    return play


def batched(env_id: str) -> Callable[[], int]:
    """The same through `gym.make_vec`. Its autoreset steps cost time, and do not count as steps."""
    envs = gym.make_vec(env_id, COPIES, horizon=HORIZON)
    envs.action_space.seed(0)
    actions = [envs.action_space.sample() for _ in range(BATCHED_STEPS)]

    def play() -> int:
        envs.reset(seed=0)
        return COPIES * sum(int(envs.step(action)[-1]["level"][0] > 0) for action in actions)

    return play


def measure(contenders: dict[str, Callable[[], int]], rounds: int = ROUNDS) -> dict[str, float]:
    """The median steps per CPU second of each contender."""
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, play in contenders.items():
            start = time.process_time()
            steps = play()
            rates[name].append(steps / (time.process_time() - start))
    return {name: statistics.median(values) for name, values in rates.items()}


def taxi_megabytes() -> tuple[float, float]:
    """The memory held, and at its peak, for building and planning Taxi at H=200."""
    taxi = next(env_id for env_id in gym.registry if env_id.startswith("Taxi-"))
    tracemalloc.start()
    env = from_toy_text(taxi, horizon=200)
    _ = env.optimal_value
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held / 1e6, peak / 1e6


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m docs.measure.env_speed", description=__doc__)
    parser.add_argument("env_id", nargs="?", default="BMDP-Lock-v0", choices=ENV_IDS, metavar="ENV_ID")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = parser.parse_args(argv)
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    env_id = arguments.env_id
    contenders = {
        "CartPole-v1": single("CartPole-v1"),
        f"{env_id}, H={HORIZON}": single(env_id, horizon=HORIZON),
        "the same, reseeded every episode": single(env_id, reseed=True, horizon=HORIZON),
        f"the same, {COPIES:,} batched copies": batched(env_id),
    }
    rates = measure(contenders, arguments.rounds)
    for name, rate in rates.items():
        print(f"{name:<36}{rate:>12,.0f} steps/s{rate / rates['CartPole-v1']:>8.1f}x CartPole")
    held, peak = taxi_megabytes()
    print(f"Taxi, H=200: {held:.0f} MB held, {peak:.0f} MB at the peak")


if __name__ == "__main__":
    main()
