"""A `load` that does the expected thing on a class and on an instance."""

import functools
from collections.abc import Callable
from typing import Any


class loader:
    """Like `classmethod`. Called on an instance, it also loads into that instance, whose environment is the
    default, where a class method would return the loaded object and leave the instance as it was."""

    def __init__(self, load: Callable[..., Any]) -> None:
        self.load = load

    def __get__(self, instance: Any, owner: type) -> Callable[..., Any]:
        if instance is None:
            return self.load.__get__(owner)

        @functools.wraps(self.load)
        def load_in_place(path: Any, env: Any = None, **parts: Any) -> Any:
            loaded = self.load(owner, path, instance.env if env is None else env, **parts)
            instance.__dict__ = vars(loaded)
            return instance

        return load_in_place
