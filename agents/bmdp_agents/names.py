"""Turns the names that users type into things, and says what was probably meant."""

import difflib
import pkgutil
from collections.abc import Iterable, Mapping
from typing import Any


def resolve(name: str, kind: str, known: Mapping[str, Any] | None = None) -> Any:
    """The entry of `known` with this name, or else what `module:Name` stands for.

    Importing a module runs its code, so pass only names that the user has vouched for.

    Args:
        name: A key of `known`, or `module:Name`.
        kind: What is being named, such as "learner", for messages.
        known: Our own things by name. An entry that is itself a `module:Name` is imported now.

    Raises:
        ValueError: If the name is unknown or cannot be imported.
    """
    if known is not None:
        if name in known:
            entry = known[name]
            return pkgutil.resolve_name(entry) if isinstance(entry, str) else entry
        if ":" not in name:
            raise unknown(kind, name, known, otherwise="module:Name")
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"Cannot load the {kind} {name!r}: {error}") from error


def unknown(kind: str, name: Any, known: Iterable[str], otherwise: str | None = None) -> ValueError:
    """The error for a name that is not among `known`, with the closest one, or else all the choices.

    Args:
        kind: What is being named.
        name: What the user gave.
        known: The valid names.
        otherwise: Another form that would do.
    """
    known = list(known)
    for close in difflib.get_close_matches(str(name), known, n=1):
        return ValueError(f"unknown {kind} {name!r}: did you mean {close!r}?")
    choices = ", ".join(known) + (f", or give {otherwise}" if otherwise else "")
    return ValueError(f"unknown {kind} {name!r}. Choose from {choices}.")
