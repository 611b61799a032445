"""Which classes and functions a saved file may name. Everything else has to come from the caller."""

import functools
import inspect
import io
import re
import sys
import zipfile
import zlib
from importlib import import_module
from typing import Any

import numpy as np

from bmdp_agents.saving.archive import Refused

# The modules whose classes may have instances in a file. Rebuilding an instance runs none of its code.
_OUR_MODULES = re.compile(
    r"bmdp_agents\.([a-z]\w*|baselines\.(pcid\w*|uniform)|(decoders|learners|paper|runtime)(\.[a-z]\w*)+)"
)
# A class or function that is held as a value will be called with arguments from the file, so none of these
# modules may import by name or touch files. The constructors of agents do, and are therefore left out.
_CALLABLE_MODULES = ("bmdp_agents.decoders.", "bmdp_agents.learners.")
# Classes and functions that fitted scikit-learn clusterers hold, and that skops does not vouch for.
_SKLEARN_HELPERS = {
    "sklearn.cluster._birch:_CFNode",
    "sklearn.cluster._birch:_CFSubcluster",
    "sklearn.cluster._bisect_k_means:_BisectingTree",
    "sklearn.cluster._kmeans:_kmeans_single_elkan",
    "sklearn.cluster._kmeans:_kmeans_single_lloyd",
}
LIBRARIES = ("bmdp_agents", "numpy", "scipy", "sklearn")  # what is not trusted of these is no user's own
SEARCH_DEPTH = 8  # how far into a user's part its classes and functions are looked for


def name_of(thing: Any) -> str:
    """`module:Name` for a class or function. A lambda is told from others by its code."""
    name = getattr(thing, "__qualname__", None) or getattr(thing, "__name__", type(thing).__qualname__)
    if name.endswith("<lambda>"):
        name += format(zlib.crc32(thing.__code__.co_code + repr(thing.__code__.co_names).encode()), "x")
    return f"{getattr(thing, '__module__', '')}:{name}"


def short_name(name: str) -> str:
    """Without module or scope, since a script's `__main__` goes by another name once imported."""
    return re.split("[:.]", name)[-1]


def trusted(name: str, as_value: bool = False) -> Any:
    """The class of this name if a file may hold instances of it or, `as_value`, the class or function
    if a file may hold the thing itself. Else None."""
    module, _, attribute = name.partition(":")
    if module.startswith("sklearn."):
        return (
            getattr(import_module(module), attribute) if name in _SKLEARN_HELPERS else _estimators().get(name)
        )
    if module == "numpy":
        thing = vars(np).get(attribute)
        is_number_type = isinstance(thing, type) and issubclass(thing, np.number | np.bool_)
        return thing if is_number_type or isinstance(thing, np.ufunc) else None
    if module == "builtins":
        return {"int": int, "float": float, "list": list, "dict": dict, "set": set}.get(attribute)
    if not _OUR_MODULES.fullmatch(module) or (as_value and not module.startswith(_CALLABLE_MODULES)):
        return None
    try:
        thing = vars(import_module(module)).get(attribute)
    except ModuleNotFoundError:
        return None
    return thing if is_definition(thing) and thing.__module__ == module else None


def is_trusted(thing: Any, as_value: bool = False) -> bool:
    return trusted(name_of(thing), as_value) is thing


@functools.cache
def _estimators() -> dict[str, type]:
    from sklearn.utils import all_estimators

    return {name_of(estimator): estimator for _, estimator in all_estimators()}


def dump_estimator(estimator: Any) -> bytes | None:
    """A skops file, or None if skops would not load it back without being told to trust more."""
    import skops.io
    from skops.io.exceptions import UnsupportedTypeException

    try:
        data = skops.io.dumps(estimator)
    except (UnsupportedTypeException, TypeError, RecursionError):
        return None
    return None if skops.io.get_untrusted_types(data=data) else data


def load_estimator(data: bytes) -> Any:
    import skops.io

    with zipfile.ZipFile(io.BytesIO(data)) as inner:
        if sum(member.file_size for member in inner.infolist()) > len(data):  # ours are never compressed
            raise Refused("an estimator in it is compressed, which would evade the size limit")
    return skops.io.loads(data)


class OwnParts:
    """The classes and functions that the caller passed to `load`, and those that they hold."""

    def __init__(self, parts: dict[str, Any], expected: type) -> None:
        self.parts = parts
        self.expected = expected  # the class that `load` was called on, which may be the user's subclass
        self.known: dict[str, Any] = {}
        self._collect(list(parts.values()), SEARCH_DEPTH, {})

    def part(self, role: str, name: str) -> Any:
        if self.parts.get(role) is None:
            raise Refused(f"it was saved with your own {role}, {name}. Pass it again: load(..., {role}=...).")
        return self.parts[role]

    def named(self, name: str) -> Any:
        """What was passed under this name, or else a class defined beside one that was."""
        module, short = name.partition(":")[0], short_name(name)
        if short in self.known:
            return self.known[short]
        modules = {getattr(thing, "__module__", None) for thing in self.known.values()}
        if module in modules and module.partition(".")[0] not in {*sys.stdlib_module_names, *LIBRARIES}:
            neighbour = getattr(sys.modules.get(module), short, None)
            if isinstance(neighbour, type) and neighbour.__module__ == module:
                return neighbour
        raise Refused(
            f"it needs {name}, which is no part of this release. If it is your own, pass the part that "
            "holds it again: load(..., decoder=...). A list of parts and classes will do."
        )

    def _collect(self, thing: Any, depth: int, seen: dict[int, Any]) -> None:
        if depth == 0 or id(thing) in seen or inspect.ismodule(thing):
            return
        seen[id(thing)] = thing
        if isinstance(thing, dict | list | tuple):
            inside = list(thing.values() if isinstance(thing, dict) else thing)
        elif isinstance(thing, functools.partial):
            inside = [thing.func, thing.args, thing.keywords]
        elif is_definition(thing):
            self.known.setdefault(short_name(name_of(thing)), thing)
            inside = []
        else:
            inside = [type(thing), vars(thing)] if hasattr(thing, "__dict__") else []
        for each in inside:
            self._collect(each, depth - 1, seen)


def is_definition(thing: Any) -> bool:
    """Whether it is code, as a class or a function is, and so can be saved by name only."""
    return isinstance(thing, type | np.ufunc) or inspect.isroutine(thing)
