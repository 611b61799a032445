"""The zip file: a manifest, the state as JSON, its arrays, and a skops file for each estimator.

    manifest.json       format, version, release, the saved part's name, its task, the user's metadata
    state.json          the object graph; see `encoding`
    resume.json         what only an exact resume needs; any other release leaves it unread
    arrays.npys         .npy files, one after another
    estimators/N.skops

A released format stays readable: the next raises `FORMAT_VERSION`, and gets a reader in `migrations`.
"""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np

from bmdp_agents.files import path_to_read, path_to_write, replacing
from bmdp_agents.protocols import Array
from bmdp_gym import __version__ as RELEASE

FORMAT = "bmdp-gym"
FORMAT_VERSION = 3
MAX_BYTES = 8 * 2**30  # of all members, unpacked
# Parsed JSON takes many times its size.
MAX_MEMBER_BYTES = {"manifest.json": 2**20, "state.json": 2**29, "resume.json": 2**29}

FilePath = str | os.PathLike[str]
File = FilePath | IO[bytes]


@dataclass
class Contents:
    """What a file holds beside its manifest."""

    state: Any = None
    resume: list[Any] | None = None  # None if another release wrote the file
    arrays: list[Array] = field(default_factory=list)
    estimators: list[bytes] = field(default_factory=list)
    version: int = FORMAT_VERSION


def write(path: File, kind: str, contents: Contents, metadata: dict[str, Any], task: Any) -> Any:
    """Write to a file object, or replace a file so that a failure leaves it whole. Returns which it was."""
    manifest = {"format": FORMAT, "version": FORMAT_VERSION, "release": RELEASE, "class": kind, "task": task}
    manifest |= {"metadata": metadata, "arrays": len(contents.arrays), "estimators": len(contents.estimators)}
    try:
        manifest_text = json.dumps(manifest, indent=1)
    except TypeError as error:
        raise TypeError(f"metadata must be JSON data: {error}") from None
    target = path_to_write(path, ".zip") if isinstance(path, str | os.PathLike) else _binary(path, "write")
    with (
        replacing(target) if isinstance(target, Path) else nullcontext(target) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr("manifest.json", manifest_text)
        archive.writestr("state.json", json.dumps(contents.state, separators=(",", ":")))
        archive.writestr("resume.json", json.dumps(contents.resume, separators=(",", ":")))
        with archive.open("arrays.npys", "w", force_zip64=True) as stream:
            for array in contents.arrays:
                np.lib.format.write_array(stream, array, allow_pickle=False)
        for number, estimator in enumerate(contents.estimators):
            archive.writestr(f"estimators/{number}.skops", estimator)
        _check_sizes(archive)
    return target


def _binary(file: Any, method: str) -> IO[bytes]:
    if not hasattr(file, method) or isinstance(file, io.TextIOBase):
        raise TypeError(f"path must be the name of a file, or a file opened in binary mode, not {file!r:.80}")
    return file


def read_manifest(path: File) -> dict[str, Any]:
    """The manifest alone. Raises `ValueError` if the file is damaged, foreign or newer."""
    with _opened(path) as (_, manifest):
        return manifest


def read(path: File) -> Contents:
    """The contents. Raises `ValueError` if the file is damaged, foreign or newer."""
    with _opened(path) as (archive, manifest):
        contents = Contents(json.loads(archive.read("state.json")), version=manifest["version"])
        if manifest.get("release") == RELEASE:
            contents.resume = json.loads(archive.read("resume.json"))
        with archive.open("arrays.npys") as stream:
            for _ in range(manifest["arrays"]):
                contents.arrays.append(np.lib.format.read_array(stream, allow_pickle=False))
        contents.estimators = [archive.read(f"estimators/{n}.skops") for n in range(manifest["estimators"])]
        return contents


class Refused(ValueError):
    """A file that was understood, and cannot be loaded for the reason given."""


@contextmanager
def reporting_damage(path: File) -> Iterator[None]:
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
def _opened(path: File) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    source = (
        path_to_read(path, ".zip").open("rb")
        if isinstance(path, str | os.PathLike)
        else nullcontext(_binary(path, "read"))
    )
    with source as file, reporting_damage(path), zipfile.ZipFile(file) as archive:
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
