"""Saving to a file and loading from one, in any format that has been released."""

from typing import Any, TypeVar

from bmdp_agents.experience.task_record import Record
from bmdp_agents.names import resolve
from bmdp_agents.running.learner_slot import resolve_learner
from bmdp_agents.saving import archive
from bmdp_agents.saving.archive import File
from bmdp_agents.saving.decoding import Rebuilder
from bmdp_agents.saving.encoding import Encoder
from bmdp_agents.saving.own_parts import OwnParts
from bmdp_agents.schema import declaration_of

T = TypeVar("T")
PART_NAMES = ("learner", "decoder", "features")


def read_metadata(path: File) -> dict[str, Any]:
    """The `metadata` that was given to `save`, without loading the rest.

    Args:
        path: A name, with or without ".zip", or a binary file object.

    Raises:
        ValueError: If the file is damaged, foreign or from a newer release.
    """
    return archive.read_manifest(path)["metadata"]


def read_notes(path: File) -> dict[str, Any]:
    """The metadata at `path`, with the record of the agent's task as "env" unless it holds one."""
    manifest = archive.read_manifest(path)
    metadata = manifest["metadata"]
    has_own = isinstance(own := metadata.get("env"), dict) and {"id", "horizon", "args"} <= own.keys()
    return metadata if has_own or not manifest.get("task") else metadata | {"env": manifest["task"]}


def save(thing: Any, path: File, metadata: dict[str, Any] | None = None, task: Record | None = None) -> Any:
    """Write `thing` atomically, and return the file's `Path` or the file object.

    Args:
        thing: A declared part, or containers of parts, numbers and arrays.
        path: A name, which gets ".zip" if it has no suffix, or a binary file object.
        metadata: JSON data for `read_metadata`.
        task: What it learned from, for `read_notes`.

    Raises:
        OSError: If the file cannot be written. It names the file, and an earlier one stays whole.
        TypeError: If something in it cannot be saved without pickle.
    """
    if not isinstance(metadata, dict | None):
        raise TypeError(f"metadata must be a dict of JSON data, not {metadata!r}")
    declared = declaration_of(type(thing))
    kind = declared.name if declared else type(thing).__name__
    return archive.write(path, kind, Encoder().encode_all(thing), metadata or {}, task)


def load(path: File, expected: type[T], parts: dict[str, Any]) -> T:
    """What a file holds.

    Args:
        path: A name, with or without ".zip", or a binary file object.
        expected: Its class, or a base of it.
        parts: The user's own `learner`, `decoder` or `features`, passed again.

    Raises:
        ValueError: If the file is damaged, foreign or newer, holds something else, or needs a missing part.
    """
    if unknown := sorted(set(parts) - set(PART_NAMES)):
        raise TypeError(f"load takes the parts {', '.join(PART_NAMES)}, not {', '.join(unknown)}")
    own = OwnParts({role: _resolved(role, part) for role, part in parts.items()}, expected)
    contents = archive.read(path)
    rebuilder = _reader_of(contents.version)(contents, own)
    with archive.reporting_damage(path):
        thing = rebuilder.rebuild_all()
        if not isinstance(thing, expected):
            raise archive.Refused(f"it holds a {type(thing).__name__}, not a {expected.__name__}")
    rebuilder.finish()
    return thing


def _reader_of(version: int) -> type[Rebuilder]:
    if version == archive.FORMAT_VERSION:
        return Rebuilder
    from bmdp_agents.saving.migrations.readers import READERS

    return READERS[version]


def _resolved(role: str, part: Any) -> Any:
    if role == "learner" and part is not None:
        return resolve_learner(part)
    return resolve(part, role) if isinstance(part, str) and ":" in part else part
