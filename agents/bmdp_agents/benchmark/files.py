"""Writing files so that a failure comes early, names the file, and leaves no half of one."""

import os
import re
import tempfile
from pathlib import Path

DRAFT_NAME = re.compile(r".*-seed\d+\.\d+\.part")  # of a result that is being written


def require_writable(path: Path) -> None:
    """Raise ValueError unless a file can be made at `path`. Permissions can mislead, so this tries."""
    try:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
        if path.is_dir():
            raise ValueError(f"cannot write a file at {path}: it is a folder")
    except OSError as error:
        raise ValueError(f"cannot write in {path.parent}: {error.strerror}") from error


def write_whole(path: Path, content: bytes) -> None:
    """Write all of `content` or nothing. An OSError names `path`, which that of a full disk does not."""
    draft = path.with_suffix(f".{os.getpid()}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def in_file_name(label: str) -> str:
    return re.sub(r"\W+", "-", label)[:60]
