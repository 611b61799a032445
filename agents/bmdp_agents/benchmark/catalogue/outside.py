"""Environments and data that others made, with their true states. `bmdp list` shows each docstring."""

from collections.abc import Callable
from functools import cache, lru_cache
from io import BytesIO
from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import find_highest_version

from bmdp_agents.arguments import whole_number
from bmdp_agents.benchmark.catalogue.tabulated import Outcome, Table, TabulatedEnv, drawn_once
from bmdp_agents.protocols import Array

# These are deterministic, and keep no state but the grid's and the agent's.
MINIGRID_FAMILIES = (
    "DoorKey",
    "KeyCorridor",
    "LavaCrossing",
    "SimpleCrossing",
    "LavaGap",
    "FourRooms",
    "Empty",
)
TILE_PIXELS = 8  # as in MiniGrid's RGBImgObsWrapper
LAYOUTS_KEPT = 8  # a sweep does one seed at a time
CLIFF_LIMIT = 200  # CliffWalking has none of its own
TRAINING_SHARE = 0.7

Draw = Callable[[int], Any]


def minigrid(
    *,
    name: str = "DoorKey-5x5",
    noise: float = 0.0,
    jpeg: bool = False,
    instance: int = 0,
    horizon: int | None = None,
) -> TabulatedEnv:
    """one layout of a MiniGrid task, as frames of the whole grid (needs minigrid)"""
    if not name.startswith(MINIGRID_FAMILIES) or "Random" in name:
        raise ValueError(f"name must start with one of {', '.join(MINIGRID_FAMILIES)}, not {name!r}")
    table, clean, compressed = _layout(name, whole_number("instance", instance))
    space = gym.spaces.Box(0, 255, clean(0).shape, np.uint8)
    return TabulatedEnv(table, space, compressed if jpeg else clean, noise=noise, horizon=horizon)


@lru_cache(LAYOUTS_KEPT)
def _layout(name: str, instance: int) -> tuple[Table, Draw, Draw]:
    try:
        from minigrid.core.world_object import Door
    except ImportError as error:
        raise ImportError("the task minigrid needs MiniGrid: pip install minigrid") from error
    if f"MiniGrid-{name}-v0" not in gym.registry:
        raise ValueError(f"MiniGrid has no task {name!r}")
    core: Any = gym.make(f"MiniGrid-{name}-v0").unwrapped
    core.reset(seed=instance)
    core.gen_obs = lambda: None  # the partial view is most of a step's time
    doors = [cell for cell in core.grid.grid if isinstance(cell, Door)]
    grids: dict[Any, Any] = {}  # one copy of each

    def snapshot() -> tuple[Any, ...]:
        cells, locks = tuple(core.grid.grid), tuple((door.is_open, door.is_locked) for door in doors)
        return (
            tuple(map(int, core.agent_pos)),
            core.agent_dir,
            core.carrying,
            grids.setdefault(cells, cells),
            locks,
        )

    def restore(node: tuple[Any, ...]) -> None:
        core.agent_pos, core.agent_dir, core.carrying, core.grid.grid[:], locks = node
        core.step_count = 0
        for door, lock in zip(doors, locks, strict=True):
            door.is_open, door.is_locked = lock

    def outcomes(node: tuple[Any, ...], action: int) -> list[Outcome]:
        restore(node)
        _, reward, terminated, _, _ = core.step(action)
        return [(1.0, snapshot(), float(reward > 0), terminated)]

    def render(node: int) -> Array:
        restore(table.nodes[node])
        return core.get_frame(core.highlight, TILE_PIXELS)

    limit = core.max_steps
    table = Table([snapshot()], int(core.action_space.n), outcomes, lambda node: node, limit, 0.9 / limit)
    clean = drawn_once(render)
    return table, clean, drawn_once(lambda node: _through_jpeg(clean(node)))


def _through_jpeg(frame: Array) -> Array:
    from PIL import Image

    Image.fromarray(frame).save(file := BytesIO(), "JPEG")  # at Pillow's quality of 75, as Minari stores them
    return np.asarray(Image.open(file))


def toy_text(
    *,
    name: Literal["Taxi", "FrozenLake", "CliffWalking"] = "FrozenLake",
    text: bool = False,
    instance: int = 0,
    horizon: int | None = None,
) -> TabulatedEnv:
    """Taxi, FrozenLake or CliffWalking, as its own frames (needs pygame) or its own `ansi` text"""
    table, space, draw, masks = _toy_text(name, text)
    return TabulatedEnv(table, space, draw, masks=masks, horizon=horizon)


@cache
def _toy_text(name: str, text: bool) -> tuple[Table, gym.Space[Any], Draw, Array | None]:
    """A node is the state and the action that shows: the last one or, in Taxi's frames, the last move."""
    env = gym.make(f"{name}-v{find_highest_version(None, name)}", render_mode="ansi" if text else "rgb_array")
    core: Any = env.unwrapped
    moves_only = name == "Taxi" and not text

    def outcomes(node: tuple[int, int | None], action: int) -> list[Outcome]:
        shown = node[1] if moves_only and action >= 4 else action
        return [
            (p, (int(state), shown), reward, bool(end)) for p, state, reward, end in core.P[node[0]][action]
        ]

    def render(node: int) -> Any:
        core.s, core.lastaction = table.nodes[node]
        return core.render()

    starts = [(int(state), 0 if moves_only else None) for state in np.flatnonzero(core.initial_state_distrib)]
    limit = (env.spec and env.spec.max_episode_steps) or CLIFF_LIMIT
    table = Table(starts, int(core.action_space.n), outcomes, lambda node: node[0], limit)
    masks = np.array([core.action_mask(state) for state, _ in table.nodes]) if name == "Taxi" else None
    if not text:
        return table, gym.spaces.Box(0, 255, render(0).shape, np.uint8), drawn_once(render), masks
    texts = list(map(render, range(len(table.nodes))))
    space = gym.spaces.Text(max(map(len, texts)), charset="".join(sorted(set("".join(texts)))))
    return table, space, texts.__getitem__, masks


def bandit(
    *,
    name: Literal["digits", "wine", "iris", "breast_cancer"] = "digits",
    split: Literal["train", "test"] = "train",
    instance: int = 0,
    horizon: int | None = None,
) -> TabulatedEnv:
    """one step: a row of a data set that scikit-learn bundles, and a reward of 1 for naming its class"""
    table, rows = _bandit(name, split, whole_number("instance", instance))
    space = gym.spaces.Box(rows.min(axis=0), rows.max(axis=0) + (np.ptp(rows, axis=0) == 0))
    return TabulatedEnv(table, space, lambda node: rows[table.nodes[node]].copy(), horizon=horizon or 1)


@lru_cache(LAYOUTS_KEPT)
def _bandit(name: str, split: str, instance: int) -> tuple[Table, Array]:
    from sklearn import datasets
    from sklearn.model_selection import train_test_split

    rows, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
    parts = train_test_split(
        range(len(rows)), train_size=TRAINING_SHARE, random_state=instance, stratify=classes
    )

    def outcomes(row: int, action: int) -> list[Outcome]:
        return [(1.0, row, float(action == classes[row]), True)]

    starts = sorted(parts[split == "test"], key=classes.item)  # so both splits number the classes alike
    return Table(starts, classes.max() + 1, outcomes, classes.item, limit=1), rows.astype(np.float32)
