"""The package's resolver and suggestions, in the form that the benchmark's messages take."""

from collections.abc import Callable, Iterable
from typing import Any

from bmdp_agents import names


def unknown(kind: str, name: Any, known: Iterable[str]) -> ValueError:
    """Begins in lower case, as it follows the name of a file or a command. A suggestion ends it."""
    message = str(names.unknown(kind, name, known)).removeprefix("Unknown")
    suggested, mark, _ = message.partition("? Choose from")
    return ValueError(f"unknown{suggested}?" if mark else f"unknown{message}")


def load(name: str, kind: str) -> Callable[..., Any]:
    """The class or function that `module:Name` stands for. Importing the module runs its code."""
    found = names.resolve(name, kind)
    if not callable(found):
        raise ValueError(f"{name!r} is not a class or a function")
    return found
