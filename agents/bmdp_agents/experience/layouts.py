"""Finds the episodes in a file's arrays, however they are laid out. docs/logged-data.md has the layouts."""

import warnings
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import numpy as np

from bmdp_agents.experience.batches import assemble, map_parts, parts_of
from bmdp_agents.protocols import Array

# What an array holds, and the names that it goes by.
NAMES = {
    "observations": ("observations",),
    "following": ("next_observations",),
    "actions": ("actions",),
    "rewards": ("rewards",),
    "terminated": ("terminated", "terminals", "terminations"),
    "truncated": ("truncated", "timeouts", "truncations"),
    "done": ("dones", "done"),
    "mask": ("mask",),
    "lengths": ("lengths", "episode_lengths"),
    "horizon": ("horizon",),
}
FLAGS = ("terminated", "truncated", "done")

Table = dict[str, Any]  # by the keys of `NAMES`; observations are batches


def episodes_in(table: Table) -> dict[str, Any]:
    """The arguments of the `Trajectories` that the arrays stand for. Observations stay views if they can."""
    for name in table.keys() & {*FLAGS, "mask"}:
        if table[name].dtype.kind not in "biuf" or not np.isin(table[name], (0, 1)).all():
            raise ValueError(f"{'/'.join(NAMES[name])} must hold only 0 and 1, or False and True")
    episodes = _padded(table) if _has_axis_of_episodes(table) else _joined(table)
    horizon = table["horizon"].item() if "horizon" in table else None
    terminated = _terminated(table, episodes)
    lost = 0.0
    for episode, ended in zip(episodes, terminated, strict=True):
        lost += _complete(
            episode, ended or len(episode["actions"]) == horizon, bool(table.keys() & set(FLAGS))
        )
    if lost and not any(episode["rewards"].any() for episode in episodes):
        warnings.warn(
            "All rewards came at steps that a time limit ended, which are left out, since the file has no "
            "next_observations. Add those or, if the task itself ends there, its horizon.",
            stacklevel=4,
        )
    names = table.keys() & {"observations", "actions", "rewards"}
    return {name: [each[name] for each in episodes] for name in names} | {
        "terminated": terminated,
        "horizon": horizon,
    }


def guess_terminated(lengths: list[int]) -> list[bool]:
    """A time limit cuts all episodes at one length, so the task must have ended the shorter ones."""
    longest = max(lengths, default=0)
    if shorter := sum(length < longest for length in lengths):
        warnings.warn(
            f"The data does not say why its episodes end. The {shorter:,} with fewer than {longest:,} steps "
            "are taken to be ended by the task, and the rest by a time limit. Give `terminated` to say so.",
            stacklevel=3,
        )
    return [length < longest for length in lengths]


def _has_axis_of_episodes(table: Table) -> bool:
    actions, seen = table["actions"], next(iter(parts_of(table["observations"]).values()))
    if min(actions.ndim, seen.ndim) < 2:
        return False
    if "lengths" in table:
        return table["lengths"].size == len(seen)
    # A table of steps may have a column of actions, or several. It has one reward and one flag in each row.
    by_step = [table[name] for name in table.keys() & {"rewards", "truncated", "done", "mask"}]
    if any(array.size > len(actions) for array in [*by_step, table.get("terminated", np.zeros(0))]):
        return True
    if table.keys() & {"following", "truncated", "done"} or any(array.ndim < 2 for array in by_step):
        return False
    return seen.shape[1] == actions.shape[1] + 1


def _padded(table: Table) -> list[Table]:
    """Arrays [episodes, steps, ...], of which a mask, lengths or the first flag say how much is real."""
    n, width = table["actions"].shape[:2]
    real = np.ones((n, width), bool)
    if "mask" in table:
        real = table["mask"].astype(bool)
        if real.shape == (n, width + 1):  # it marks observations
            real = real[:, :-1] & real[:, 1:]
        if real.shape != (n, width):
            raise ValueError(f"its mask has the shape {real.shape}, and its actions call for {(n, width)}")
        if len(gaps := np.flatnonzero((np.diff(real.astype(int), prepend=0) > 0).sum(1) > 1)):
            raise ValueError(f"its mask leaves out steps in the middle of episode {gaps[0]}")
    elif "lengths" in table:
        if (lengths := _lengths(table)).max(initial=0) > width:
            raise ValueError(f"its lengths reach {lengths.max():,} steps, but its actions only {width:,}")
        real = np.arange(width) < lengths[:, None]
    elif flags := [
        table[name].reshape(n, width) for name in FLAGS if np.size(table.get(name, ())) == n * width
    ]:
        ends = np.any(flags, axis=0)
        real = ends.cumsum(1) - ends == 0
    episodes: list[Table] = [{} for _ in range(n)]
    for name, arrays in table.items():
        if name in ("observations", "following", "actions", "rewards") or (name in FLAGS and arrays.ndim):
            _require_length(name, arrays, n, "episodes")
            for index, (start, steps) in enumerate(zip(real.argmax(1), real.sum(1), strict=True)):
                episodes[index][name] = map_parts(_steps_of(index, start, steps, width), arrays)
    return episodes


def _steps_of(index: int, start: int, steps: int, width: int) -> Callable[[Array], Array]:
    def taken(array: Array) -> Array:
        if array.ndim < 2 or array.shape[1] not in (width, width + 1):  # a flag for the episode, or an error
            return np.atleast_1d(array[index])
        return array[index, start : start + steps + array.shape[1] - width]

    return taken


def _joined(table: Table) -> list[Table]:
    """All episodes one after another, parted by their lengths or by flags."""
    steps = len(table["actions"])
    lengths = _lengths(table) if "lengths" in table else _lengths_by_flags(table)
    episodes: list[Table] = [{} for _ in lengths]
    has_last = "lengths" in table and _length(table["observations"]) != steps
    for name, arrays in table.items():
        if name in ("observations", "following", "actions", "rewards") or (name in FLAGS and arrays.ndim):
            sizes = lengths + (name == "observations" and has_last)
            if name in FLAGS and "lengths" in table and len(arrays) == len(lengths):
                sizes = np.ones_like(lengths)
            _require_length(name, arrays, sizes.sum(), "rows")
            for episode, size, stop in zip(episodes, sizes, sizes.cumsum(), strict=True):
                episode[name] = map_parts(itemgetter(slice(stop - size, stop)), arrays)
    return episodes


def _lengths(table: Table) -> Array:
    lengths = table["lengths"]
    if (
        lengths.dtype.kind not in "iuf"
        or lengths.ndim != 1
        or (lengths % 1 != 0).any()
        or (lengths < 0).any()
    ):
        raise ValueError("lengths must be a list of whole numbers, one for each episode")
    return lengths.astype(np.int64)


def _lengths_by_flags(table: Table) -> Array:
    """An episode also ends where its next observation is not the one in the next row."""
    steps, marks = len(table["actions"]), [name for name in (*FLAGS, "following") if name in table]
    marks = [name for name in marks if name == "following" or table[name].ndim]
    if not marks or "mask" in table:
        raise ValueError(
            "its actions have no axis of episodes. Save observations as [episodes, T + 1, ...] and actions "
            "as [episodes, T], or say where episodes end, with `lengths`, or `terminals` and `timeouts`"
        )
    ends = np.arange(steps) == steps - 1
    for name in ("observations", *marks):
        _require_length(name, table[name], steps, "rows")
    for name in set(marks) - {"following"}:
        ends |= table[name].reshape(steps).astype(bool)
    for path, following in parts_of(table["following"]).items() if "following" in table else ():
        jumps = following[:-1] != parts_of(table["observations"])[path][1:]
        ends[:-1] |= jumps.any(axis=tuple(range(1, jumps.ndim)))
    return np.diff(np.flatnonzero(ends), prepend=-1)


def _terminated(table: Table, episodes: list[Table]) -> list[bool]:
    def flagged(name: str) -> list[bool]:
        flags = [np.ravel(episode[name] if name in episode else table[name]) for episode in episodes]
        if inside := [index for index, each in enumerate(flags) if each[:-1].any()]:
            raise ValueError(f"episode {inside[0]} goes on after a step that is marked as its end")
        return [bool(each[-1:].any()) for each in flags]

    if "terminated" in table:
        return flagged("terminated")
    if "truncated" in table:
        ended = flagged("done") if "done" in table else [True] * len(episodes)
        return [done and not cut for done, cut in zip(ended, flagged("truncated"), strict=True)]
    return guess_terminated([len(episode["actions"]) for episode in episodes])


def _complete(episode: Table, is_over: bool, has_flags: bool) -> float:
    """Give an episode the observation after its last step, or drop that step. Returns the reward dropped."""
    seen, steps = episode["observations"], len(episode["actions"])
    if _length(seen) != steps or not steps or not (has_flags or "following" in episode):
        return 0.0
    if (
        "following" in episode or is_over
    ):  # nothing is chosen after the end, so the last observation stands in
        last = parts_of(episode.get("following", seen))
        parts = {path: np.concatenate([part, last[path][-1:]]) for path, part in parts_of(seen).items()}
        episode["observations"] = assemble(parts)
        return 0.0
    lost = float(np.abs(episode.get("rewards", [0])[-1]).sum())
    episode |= {name: episode[name][:-1] for name in episode.keys() & {"actions", "rewards"}}
    return lost


def _length(batch: Any) -> int:
    return len(next(iter(parts_of(batch).values())))


def _require_length(name: str, batch: Any, expected: int, unit: str) -> None:
    for part in parts_of(batch).values():
        if len(part) != expected:
            raise ValueError(
                f"its episodes call for {expected:,} {unit} of {NAMES[name][0]}, not {len(part):,}"
            )
