"""The files of `Trajectories`: `.npz`, and HDF5 for reading. docs/logged-data.md describes their arrays."""

import json
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from bmdp_agents.experience import layouts
from bmdp_agents.experience.batches import assemble, parts_of
from bmdp_agents.experience.spaces import is_text, space_from_data, space_to_data
from bmdp_agents.files import Name, path_to_read, path_to_write, replacing
from bmdp_agents.protocols import Array

FORMAT_VERSION = 2  # 1 had no number, no task, and strings of one width
MAX_BYTES = 16 * 2**30  # of all arrays, unpacked
SPACES = ("observation_space", "action_space")
HDF5_SIGNATURE = b"\x89HDF"
EXTRAS = ("infos", "metadata", "about")  # D4RL's and ours; any other array that is not read draws a warning
TEXT_END = b"\xff"  # no UTF-8 has this byte


def write(path: Name, data: dict[str, Any]) -> Path:
    """Write the attributes of a `Trajectories`. A failure leaves any earlier file whole."""
    episodes = [parts_of(batch) for batch in data["observations"]]
    texts = [part for part, array in episodes[0].items() if is_text(array)]
    about = {"version": FORMAT_VERSION, "horizon": data["horizon"], "task": data["task"]}
    about |= {"parts": list(episodes[0]), "texts": texts, **{key: space_to_data(data[key]) for key in SPACES}}
    arrays = {
        "about": json.dumps(about),
        "lengths": [len(actions) for actions in data["actions"]],
        "actions": np.concatenate([actions for actions in data["actions"] if len(actions)]),
        "terminated": data["terminated"],
    }
    for part in episodes[0]:
        arrays[_name(part)] = (_encoded if part in texts else np.concatenate)(
            [each[part] for each in episodes]
        )
    if data["rewards"] is not None:
        arrays["rewards"] = np.concatenate(data["rewards"])
    with replacing(target := path_to_write(path, ".npz")) as file:
        np.savez(file, **arrays)
    return target


def read(path: Name) -> dict[str, Any]:
    """The arguments of the `Trajectories` that a file holds."""
    with path_to_read(path, ".npz").open("rb") as file:
        try:
            opener = _hdf5 if file.read(len(HDF5_SIGNATURE)) == HDF5_SIGNATURE else _npz
            with opener(file) as (sizes, array_named):
                if (size := sum(sizes.values())) > MAX_BYTES:
                    raise ValueError(f"its arrays take {size:,} bytes, and the limit is {MAX_BYTES:,}")
                table, recorded = _table(list(sizes), array_named)
            found = layouts.episodes_in(table)
            return found | {key: value for key, value in recorded.items() if value is not None}
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, RuntimeError) as error:
            raise ValueError(f"{path} is truncated, damaged or not an .npz or HDF5 file ({error})") from error
        except (ValueError, TypeError, LookupError, AttributeError, AssertionError) as error:
            raise ValueError(f"Cannot load {path}: {error}") from error


Opened = Iterator[tuple[Mapping[str, int], Callable[[str], Array]]]  # each array's bytes, and its reader


@contextmanager
def _npz(file: BinaryIO) -> Opened:
    def array_named(name: str) -> Array:
        try:
            return np.asarray(arrays[name])
        except ValueError:
            raise ValueError(
                f"its array {name!r} is damaged, or holds Python objects, whose loading could run code. "
                "Write episodes of unequal lengths with Trajectories(...).save(path)"
            ) from None

    members = zipfile.ZipFile(file).infolist()
    with np.lib.npyio.NpzFile(file) as arrays:
        yield (
            {each.filename.removesuffix(".npy"): each.file_size for each in members},
            array_named,
        )


@contextmanager
def _hdf5(file: BinaryIO) -> Opened:
    try:
        import h5py
    except ImportError as error:
        raise ImportError("HDF5 files need h5py: pip install 'bmdp-gym[hdf5]'") from error

    def array_named(name: str) -> Array:
        if (found := arrays[name]).external or found.is_virtual:
            raise ValueError(f"its array {name!r} lies in another file")
        return np.asarray((found.asstr() if h5py.check_string_dtype(found.dtype) else found)[()])

    with h5py.File(file, "r") as arrays:
        names: list[str] = []
        arrays.visit(names.append)
        yield (
            {name: arrays[name].nbytes for name in names if isinstance(arrays[name], h5py.Dataset)},
            array_named,
        )


def _table(names: list[str], array_named: Callable[[str], Array]) -> tuple[layouts.Table, dict[str, Any]]:
    """The arrays by their meaning, and what `save` recorded beside them."""
    about = json.loads(array_named("about").item()) if "about" in names else {}
    if about.get("version", 1) > FORMAT_VERSION:
        raise ValueError(f"its format, {about['version']}, is newer than this release's. Upgrade bmdp-gym.")
    table: layouts.Table = {}
    paths: dict[tuple[Any, ...], str] = {tuple(name.split("/")): name for name in names}
    if "parts" in about:  # a key may be a number, or hold a slash
        paths = {path: name for path, name in paths.items() if path[0] != "observations"}
        paths |= {("observations", *part): _name(part) for part in about["parts"]}
    for meaning, aliases in layouts.NAMES.items():
        alias = next((each for each in aliases if any(path[0] == each for path in paths)), None)
        parts = {path[1:]: array_named(paths.pop(path)) for path in list(paths) if path[0] == alias}
        if meaning == "observations":
            parts |= {tuple(part): _decoded(parts[tuple(part)]) for part in about.get("texts", ())}
        if parts:
            table[meaning] = assemble(parts)
        elif meaning in ("observations", "actions"):
            raise ValueError(f"it needs an array named {meaning!r}, but has {', '.join(names) or 'none'}")
    if unread := sorted({path[0] for path in paths} - set(EXTRAS)):
        absent = "" if "rewards" in table else "The file has no rewards. "
        warnings.warn(f"{absent}The arrays {unread} are not read", stacklevel=4)
    spaces = {name: space_from_data(about[name]) for name in SPACES if name in about}
    return table, {"horizon": about.get("horizon"), "task": about.get("task"), **spaces}


def _name(part: tuple[Any, ...]) -> str:
    return "/".join(["observations", *map(str, part)])


def _encoded(episodes: list[Array]) -> Array:
    """NumPy would make every string as wide as the longest."""
    texts = (text.encode(errors="surrogatepass") + TEXT_END for each in episodes for text in each.tolist())
    return np.frombuffer(b"".join(texts), np.uint8)


def _decoded(array: Array) -> Array:
    return np.array(
        [text.decode(errors="surrogatepass") for text in array.tobytes().split(TEXT_END)[:-1]], object
    )
