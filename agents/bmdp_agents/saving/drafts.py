"""Replaces a file only once its successor is whole, and clears what killed processes left."""

import errno
import os
import secrets
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

STALE_SECONDS = 3600  # no running save leaves its draft untouched for this long


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    """A file beside `target` that takes its place if the block ends well. Folders are made as needed.

    Raises:
        OSError: If the place is unwritable or the disk is full. It names `target`, which is left as it was.
    """
    try:
        real = target.resolve()  # a symbolic link stays one
        if real.exists() and not (real.is_file() and os.access(real, os.W_OK)):
            code = errno.EISDIR if real.is_dir() else errno.EACCES
            raise OSError(code, os.strerror(code))
        with suppress(FileExistsError):  # a file in a folder's place: opening says so more clearly
            real.parent.mkdir(parents=True, exist_ok=True)
        prefix = f".bmdp-{zlib.crc32(os.fsencode(real.name)):08x}-"
        draft = real.with_name(f"{prefix}{secrets.token_hex(8)}.tmp")
        _clear(real.parent, ".bmdp-", before=time.time() - STALE_SECONDS)
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            _publish(draft, real)
        finally:
            with suppress(OSError):
                draft.unlink()
        _clear(real.parent, prefix)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from None


def _publish(draft: Path, real: Path) -> None:
    try:
        draft.replace(real)
    except FileNotFoundError:  # a save to the same file has ended meanwhile and cleared the draft: it won
        if not real.is_file():
            raise


def _clear(folder: Path, prefix: str, before: float = float("inf")) -> None:
    for draft in folder.glob(f"{prefix}*.tmp"):
        with suppress(OSError):
            if draft.stat().st_mtime < before:
                draft.unlink()
