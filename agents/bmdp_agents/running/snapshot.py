"""Tells whether someone has used an environment, so that its episode cannot go on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np


class Snapshot:
    """The attributes of an environment and its wrappers, to tell whether someone has used it since."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self.marks = dict(_marks(env, ()))

    def matches(self, env: Any) -> bool:
        """Whether this is the same environment, and nobody has used it since."""
        now = dict(_marks(env, ()))
        return env is self.env and all(now.get(path) == mark for path, mark in self.marks.items())


def _marks(env: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Stepping rebinds an attribute, changes an array or a list, or draws a random number; each shows here.

    What is unset or None is left out, since it may be a cache that merely looking at the environment fills.
    """
    for name, value in getattr(env, "__dict__", {}).items():
        if name in ("env", "venv", "envs"):
            for number, inner in enumerate(value if isinstance(value, list | tuple) else [value]):
                yield from _marks(inner, (*path, name, number))
        elif isinstance(value, np.random.Generator):
            yield (path, name), repr(value.bit_generator.state)
        elif isinstance(value, np.ndarray):
            yield (path, name), value.flat[:1024].tobytes()  # the start is enough, and tables can be large
        elif value is not None:
            yield (path, name), (_Identity(value), len(value) if isinstance(value, list) else 0)


@dataclass(eq=False)
class _Identity:
    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and self.value is other.value
