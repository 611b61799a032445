"""The `.npz` file of `Trajectories`. docs/logged-data.md describes its arrays."""

import json
import os
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from bmdp_agents.experience.batches import assemble, parts_of
from bmdp_agents.experience.spaces import space_from_data, space_to_data
from bmdp_agents.protocols import Array
from bmdp_agents.saving.drafts import replacing

MAX_BYTES = 16 * 2**30  # of all arrays, unpacked
SPACES = ("observation_space", "action_space")

FilePath = str | os.PathLike[str]


def write(path: FilePath, data: dict[str, Any]) -> Path:
    """Write the attributes of a `Trajectories`. A failure leaves any earlier file whole."""
    target = Path(path).expanduser()
    target = target if target.suffix else target.with_suffix(".npz")
    episodes = [parts_of(batch) for batch in data["observations"]]
    about = {name: space_to_data(data[name]) for name in SPACES}
    arrays = {
        "about": json.dumps({"horizon": data["horizon"], "parts": list(episodes[0]), **about}),
        "lengths": [len(actions) for actions in data["actions"]],
        "actions": np.concatenate([actions for actions in data["actions"] if len(actions)]),
        "terminated": data["terminated"],
    }
    arrays |= {_name(part): np.concatenate([episode[part] for episode in episodes]) for part in episodes[0]}
    if data["rewards"] is not None:
        arrays["rewards"] = np.concatenate(data["rewards"])
    with replacing(target) as file:
        np.savez(file, **arrays)
    return target


def read(path: FilePath) -> dict[str, Any]:
    """The arguments of the `Trajectories` that a file holds."""
    source = Path(path).expanduser()
    if not source.is_file() and Path(f"{source}.npz").is_file():
        source = Path(f"{source}.npz")
    with source.open("rb") as file:
        try:
            if (size := sum(member.file_size for member in zipfile.ZipFile(file).infolist())) > MAX_BYTES:
                raise ValueError(f"its arrays take {size:,} bytes, and the limit is {MAX_BYTES:,}")
            with np.lib.npyio.NpzFile(file) as arrays:
                return _arguments(arrays)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError) as error:
            raise ValueError(f"{path} is truncated, damaged or not an .npz file ({error})") from error
        except (ValueError, TypeError, LookupError, AssertionError) as error:
            reason = str(error)
            if "allow_pickle" in reason:
                reason = (
                    "it holds Python objects, and loading those could run code. Write episodes of unequal "
                    "lengths with Trajectories(...).save(path)"
                )
            raise ValueError(f"Cannot load {path}: {reason}") from error


def _name(part: tuple[Any, ...]) -> str:
    return "/".join(["observations", *map(str, part)])


def _arguments(arrays: Any) -> dict[str, Any]:
    about = json.loads(arrays["about"].item()) if "about" in arrays else {}
    paths = [tuple(part) for part in about.get("parts", [()])]
    if missing := [name for name in (*map(_name, paths), "actions") if name not in arrays]:
        raise ValueError(f"it needs an array named {missing[0]!r}, but has {', '.join(arrays) or 'none'}")
    parts: dict[Any, Any] = {part: arrays[_name(part)] for part in paths}
    found = {name: arrays[name] for name in ("actions", "rewards", "terminated") if name in arrays}
    unread = sorted(set(arrays) - {*map(_name, paths), *found, "lengths", "horizon", "about"})
    if unread and (absent := sorted({"rewards", "terminated"} - found.keys())):  # perhaps under another name
        warnings.warn(f"The file has no {' or '.join(absent)}, and {unread} are not read", stacklevel=4)
    if "lengths" in arrays:
        lengths = arrays["lengths"]
        parts = {part: _split(_name(part), array, lengths + 1) for part, array in parts.items()}
        found |= {name: _split(name, found[name], lengths) for name in found.keys() - {"terminated"}}
    elif found["actions"].ndim < 2:
        raise ValueError(
            "its actions have no axis of episodes. Save observations as [episodes, T + 1, ...] and actions "
            "as [episodes, T], or add `lengths`, the number of steps in each episode"
        )
    if "terminated" in found and not found["terminated"].ndim:
        found["terminated"] = bool(found["terminated"])
    episodes = [assemble(dict(zip(parts, each, strict=True))) for each in zip(*parts.values(), strict=True)]
    horizon = arrays["horizon"].item() if "horizon" in arrays else about.get("horizon")
    spaces = {name: space_from_data(about[name]) for name in SPACES if name in about}
    return {"observations": episodes, "horizon": horizon, **found, **spaces}


def _split(name: str, joined: Array, lengths: Array) -> list[Array]:
    if lengths.dtype.kind not in "iu" or lengths.ndim != 1 or (lengths < 0).any():
        raise ValueError("lengths must be a list of whole numbers, one for each episode")
    if lengths.sum() != len(joined):
        raise ValueError(f"its lengths call for {lengths.sum():,} {name}, but it has {len(joined):,}")
    return np.split(joined, lengths.cumsum()[:-1])
