"""The zip file: a manifest, the state as JSON, its arrays, and a skops file for each estimator.

    manifest.json       format, version, the saved part's name, the user's metadata
    state.json          the object graph; see `encoding`
    arrays.npys         .npy files, one after another
    estimators/N.skops

A released format stays readable: the next raises `FORMAT_VERSION`, and gets a module like `v1`.
"""

import json
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bmdp_agents.protocols import Array

FORMAT = "bmdp-gym"
FORMAT_VERSION = 2
MAX_BYTES = 8 * 2**30  # of all members, unpacked
MAX_MEMBER_BYTES = {"manifest.json": 2**20, "state.json": 2**29}  # parsed JSON takes many times its size

FilePath = str | os.PathLike[str]


@dataclass
class Contents:
    state: Any = None
    arrays: list[Array] = field(default_factory=list)
    estimators: list[bytes] = field(default_factory=list)
    version: int = FORMAT_VERSION


def write(path: FilePath, kind: str, contents: Contents, metadata: dict[str, Any]) -> Path:
    """Write beside the target and then rename, so that a failure leaves any earlier file whole."""
    target = Path(path).expanduser()
    if not target.suffix and not target.is_dir():
        target = target.with_suffix(".zip")
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a directory; give the name of a file")
    manifest = {"format": FORMAT, "version": FORMAT_VERSION, "class": kind, "metadata": metadata}
    manifest |= {"arrays": len(contents.arrays), "estimators": len(contents.estimators)}
    try:
        manifest_text = json.dumps(manifest, indent=1)
    except TypeError as error:
        raise TypeError(f"metadata must be JSON data: {error}") from None
    real = target.resolve()  # a symbolic link stays one
    real.parent.mkdir(parents=True, exist_ok=True)
    draft = real.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr("manifest.json", manifest_text)
                archive.writestr("state.json", json.dumps(contents.state, separators=(",", ":")))
                with archive.open("arrays.npys", "w", force_zip64=True) as stream:
                    for array in contents.arrays:
                        np.lib.format.write_array(stream, array, allow_pickle=False)
                for number, estimator in enumerate(contents.estimators):
                    archive.writestr(f"estimators/{number}.skops", estimator)
                _check_sizes(archive)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)
    return target


def read_manifest(path: FilePath) -> dict[str, Any]:
    with _opened(path) as (_, manifest):
        return manifest


def read(path: FilePath) -> Contents:
    with _opened(path) as (archive, manifest):
        contents = Contents(json.loads(archive.read("state.json")), version=manifest["version"])
        with archive.open("arrays.npys") as stream:
            for _ in range(manifest["arrays"]):
                contents.arrays.append(np.lib.format.read_array(stream, allow_pickle=False))
        contents.estimators = [archive.read(f"estimators/{n}.skops") for n in range(manifest["estimators"])]
        return contents


class Refused(ValueError):
    """A file that was understood, and cannot be loaded for the reason given."""


@contextmanager
def reporting_damage(path: FilePath) -> Iterator[None]:
    """Whatever goes wrong with a file's contents becomes one `ValueError` that names the file."""
    try:
        yield
    except Refused as error:
        raise ValueError(f"Cannot load {path}: {error}") from error.__cause__
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, OSError, MemoryError, OverflowError),
        *(ValueError, TypeError, LookupError, AttributeError, RuntimeError),
    ) as error:
        raise ValueError(f"{path} is truncated, damaged or not a file saved by bmdp-gym ({error})") from error


@contextmanager
def _opened(path: FilePath) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    source = Path(path).expanduser()
    if not source.is_file() and Path(f"{source}.zip").is_file():
        source = Path(f"{source}.zip")
    with source.open("rb") as file, reporting_damage(path), zipfile.ZipFile(file) as archive:
        _check_sizes(archive)
        manifest = json.loads(archive.read("manifest.json")) if "manifest.json" in archive.namelist() else {}
        if manifest.get("format") != FORMAT:
            raise Refused("it is a zip file, but not one saved by bmdp-gym")
        if manifest["version"] > FORMAT_VERSION:
            raise Refused(
                f"it has format version {manifest['version']}, which is newer than this release's "
                f"{FORMAT_VERSION}. Upgrade bmdp-gym."
            )
        if (
            manifest["version"] < 1
            or not isinstance(manifest["metadata"], dict)
            or not isinstance(manifest["class"], str)
        ):
            raise Refused("its manifest is damaged")
        yield archive, manifest


def _check_sizes(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    if (size := sum(member.file_size for member in members)) > MAX_BYTES:
        raise Refused(f"the contents take {size:,} bytes, and the limit is {MAX_BYTES:,}")
    for member in members:
        if member.file_size > (limit := MAX_MEMBER_BYTES.get(member.filename, MAX_BYTES)):
            raise Refused(f"{member.filename} takes {member.file_size:,} bytes, and the limit is {limit:,}")
