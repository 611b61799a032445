"""Saves agents and wrappers as one zip file with no pickle in it."""

import pkgutil
from pathlib import Path
from typing import Any, TypeVar

from bmdp_agents.parts import LearnerSlot, resolve_learner
from bmdp_agents.saving import archive
from bmdp_agents.saving.archive import FORMAT_VERSION, FilePath
from bmdp_agents.saving.decoding import Rebuilder
from bmdp_agents.saving.encoding import Encoder
from bmdp_agents.saving.trust import OwnParts, name_of, short_name

__all__ = ["FORMAT_VERSION", "read_metadata"]

T = TypeVar("T")
PART_NAMES = ("learner", "decoder", "features")


def read_metadata(path: FilePath) -> dict[str, Any]:
    """The `metadata` that was given to `save`, without loading the rest."""
    return archive.read_manifest(path)["metadata"]


def save(thing: Any, path: FilePath, metadata: dict[str, Any] | None = None) -> Path:
    if not isinstance(metadata, dict | None):
        raise TypeError(f"metadata must be a dict of JSON data, not {metadata!r}")
    encoder = Encoder()
    encoder.contents.state = encoder.encode(thing)
    return archive.write(path, name_of(type(thing)), encoder.contents, metadata or {})


def load(path: FilePath, expected: type[T], parts: dict[str, Any]) -> T:
    """The saved instance of `expected` or of a subclass. `parts` are the user's own, passed again."""
    if unknown := sorted(set(parts) - set(PART_NAMES)):
        raise TypeError(f"load takes the parts {', '.join(PART_NAMES)}, not {', '.join(unknown)}")
    own = OwnParts({role: _resolved(role, part) for role, part in parts.items()}, expected)
    rebuilder = Rebuilder(archive.read(path), own)
    with archive.reporting_damage(path):
        thing = rebuilder.rebuild(rebuilder.contents.state)
        if not isinstance(thing, expected):
            found = short_name(name_of(type(thing)))
            raise archive.Refused(f"it holds a {found}, not a {expected.__name__}")
    for each in rebuilder.objects:
        if isinstance(each, LearnerSlot):
            each.restore()
    return thing


def _resolved(role: str, part: Any) -> Any:
    if role == "learner" and part is not None:
        return resolve_learner(part)
    if not (isinstance(part, str) and ":" in part):
        return part
    try:
        return pkgutil.resolve_name(part)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"Cannot load the {role} {part!r}: {error}") from error
