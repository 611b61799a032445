"""Size limits, with errors that say how much memory a request would need."""

import math

import gymnasium as gym
import numpy as np

MAX_TABLE_ENTRIES = 50_000_000  # 400 MB of float64: the largest table that is built
MAX_OUTCOMES = 20_000_000  # of a sparse task, which keeps four tables of this size
MAX_OBSERVATION_VALUES = 10_000_000  # building a Box takes about 40 bytes a value
MAX_EPISODE_BYTES = 400_000_000  # every learner keeps at least the episode that it is playing
MAX_HORIZON = 100_000  # planning loops over levels in Python


def in_bytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e6:,.0f} MB" if n_bytes < 1e9 else f"{n_bytes / 1e9:,.1f} GB"


def check_entries(what: str, *shape: int, limit: int = MAX_TABLE_ENTRIES, entry_bytes: int = 8) -> None:
    entries = math.prod(map(int, shape))
    if entries > limit:
        raise ValueError(
            f"too large: {what} of shape {list(map(int, shape))} would have {entries:,} entries "
            f"({in_bytes(entries * entry_bytes)}), and the limit is {limit:,}"
        )


def check_outcomes(*shape: int) -> None:
    check_entries("transitions", *shape, limit=MAX_OUTCOMES, entry_bytes=32)


def observation_size(space: gym.Space) -> tuple[int, int]:
    """The most values in one observation, and the bytes of each."""
    if isinstance(space, gym.spaces.Text):
        return space.max_length, 1
    return math.prod(space.shape or ()), np.dtype(space.dtype).itemsize


def check_batch(n: int, space: gym.Space) -> None:
    values, value_bytes = observation_size(space)
    check_entries("a batch of observations", n, values, entry_bytes=value_bytes)


def check_episode(horizon: int, space: gym.Space) -> None:
    values, value_bytes = observation_size(space)
    needed = (horizon + 1) * values * value_bytes
    if needed > MAX_EPISODE_BYTES:
        raise ValueError(
            f"too large: at horizon={horizon:,}, one episode's observations of {values:,} values each would "
            f"take {in_bytes(needed)}, and must stay under {in_bytes(MAX_EPISODE_BYTES)}. Lower the horizon, "
            "or take narrower observations, such as emission='embedding' with observe_level=False"
        )
