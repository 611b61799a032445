"""Writing files: whole or not at all, and never over one of the running command's inputs."""

import errno
import os
import secrets
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

STALE_SECONDS = 3600  # no running save leaves its draft untouched for this long
DRAFT_PREFIX = ".bmdp-"

Name = str | os.PathLike[str]

_inputs: ContextVar[tuple[Path, ...]] = ContextVar("inputs", default=())


def path_to_write(name: Name, suffix: str = "") -> Path:
    """A name with no suffix gets `suffix`. Raises `IsADirectoryError` if it can only be a folder's."""
    if os.path.basename(name) in ("", ".", "..", "~"):
        raise IsADirectoryError(f"{os.fspath(name)!r} names a directory; give the name of a file")
    path = Path(name).expanduser()
    return path if path.suffix else Path(f"{path}{suffix}")


def path_to_read(name: Name, suffix: str = "") -> Path:
    """The file of this name, or else the one that has `suffix` too."""
    path = Path(name).expanduser()
    longer = Path(f"{path}{suffix}")
    return longer if not path.is_file() and longer.is_file() else path


def same_file(one: Path, other: Path) -> bool:
    """Whether two paths lead to one file, through links of either kind. It need not exist yet."""
    one, other = one.resolve(), other.resolve()
    return one == other or (one.exists() and other.exists() and one.samefile(other))


@contextmanager
def protecting(inputs: Iterable[Path]) -> Iterator[None]:
    """Within this block, writing over any of these files raises `ValueError`."""
    token = _inputs.set((*_inputs.get(), *(path.absolute() for path in inputs if os.path.isfile(path))))
    try:
        yield
    finally:
        _inputs.reset(token)


def require_writable(path: Path) -> None:
    """Raise `ValueError` now if writing `path` would fail later. Permissions can mislead, so this tries."""
    try:
        real = _checked_target(path)
        tempfile.TemporaryFile(dir=next(parent for parent in real.parents if parent.exists())).close()
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from error


@contextmanager
def replacing(target: Path, *, tidy: bool = True) -> Iterator[BinaryIO]:
    """A file beside `target` that takes its place if the block ends well. Folders are made as needed.

    Args:
        target: the file to write.
        tidy: also remove what killed writers left, which takes a look at the whole folder.

    Raises:
        OSError: If the place is unwritable or the disk is full. It names `target`, which is left as it was.
        ValueError: If `target` is protected.
    """
    try:
        real = _checked_target(target)
        with suppress(FileExistsError):  # a file in a folder's place: opening says so more clearly
            real.parent.mkdir(parents=True, exist_ok=True)
        prefix = f"{DRAFT_PREFIX}{zlib.crc32(os.fsencode(real.name)):08x}-"
        draft = real.with_name(f"{prefix}{secrets.token_hex(8)}.tmp")
        if tidy:
            clear_drafts(real.parent)
        try:
            with draft.open("xb") as file:
                with suppress(OSError):
                    shutil.copymode(real, draft)  # a private file stays private
                yield file
                file.flush()
                os.fsync(file.fileno())
            _publish(draft, real)
        finally:
            with suppress(OSError):
                draft.unlink()
        if tidy:
            clear_drafts(real.parent, prefix, older_than=-STALE_SECONDS)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from None


def write_whole(path: Path, content: bytes) -> None:
    """`replacing` for one of a folder's many files."""
    with replacing(path, tidy=False) as file:
        file.write(content)


def clear_drafts(folder: Path, prefix: str = DRAFT_PREFIX, older_than: float = STALE_SECONDS) -> None:
    """Remove the drafts that killed writers left."""
    for draft in folder.glob(f"{prefix}*.tmp"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > older_than:
                draft.unlink()


def _checked_target(target: Path) -> Path:
    real = target.resolve()  # a symbolic link stays one
    for source in _inputs.get():
        if same_file(real, source):
            raise ValueError(f"writing {target} would overwrite an input, {source}: choose another name")
    if real.exists() and not (real.is_file() and os.access(real, os.W_OK)):
        code = errno.EISDIR if real.is_dir() else errno.EACCES
        raise OSError(code, os.strerror(code))
    return real


def _publish(draft: Path, real: Path) -> None:
    try:
        draft.replace(real)
    except FileNotFoundError:  # a save to the same file has ended meanwhile and cleared the draft: it won
        if not real.is_file():
            raise
    with suppress(OSError):  # the new name must outlast a power cut too, where folders can be synced
        folder = os.open(real.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
