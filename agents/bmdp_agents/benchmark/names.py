"""Turning the names that users type into things, and saying what was probably meant."""

import difflib
import pkgutil
from collections.abc import Callable, Iterable
from typing import Any


def unknown(kind: str, name: Any, known: Iterable[str]) -> ValueError:
    known = list(known)
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return ValueError(f"unknown {kind} {name!r}: {hint}")


def load(name: str) -> Callable[..., Any]:
    """The class or function that `module:Name` stands for. Importing the module runs its code."""
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot load {name!r}: {error}") from error
    if not callable(found):
        raise ValueError(f"{name!r} is not a class or a function")
    return found
