"""What a file may name beside declared parts. Everything else has to come from the caller."""

import functools
import inspect
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

from bmdp_agents.saving.archive import Refused

# A class or function that is held as a value will be called with arguments from the file, so none of these
# modules may import by name or touch files. The constructors of agents do, and are therefore left out.
CALLABLE_MODULES = re.compile(r"bmdp_agents\.(decoders|learners)(\.[a-z]\w*)+")
SEARCH_DEPTH = 8  # how far into a part its classes and functions are looked for
LIBRARIES = ("bmdp_agents", "numpy", "scipy", "sklearn")  # what is not trusted of these is no user's own
HELD_BY_CLUSTERERS = (  # what a fitted Birch or BisectingKMeans keeps, and skops does not vouch for
    "sklearn.cluster._birch:_CFNode",
    "sklearn.cluster._birch:_CFSubcluster",
    "sklearn.cluster._bisect_k_means:_BisectingTree",
    "sklearn.cluster._kmeans:_kmeans_single_elkan",
    "sklearn.cluster._kmeans:_kmeans_single_lloyd",
)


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
    if name in HELD_BY_CLUSTERERS:
        return getattr(import_module(module), attribute, None)
    if module.startswith("sklearn."):
        return _estimators().get(name)
    if module == "numpy":
        thing = vars(np).get(attribute)
        is_number_type = isinstance(thing, type) and issubclass(thing, np.number | np.bool_)
        return thing if is_number_type or isinstance(thing, np.ufunc) else None
    if module == "builtins":
        return {"int": int, "float": float, "list": list, "dict": dict, "set": set}.get(attribute)
    if not (as_value and CALLABLE_MODULES.fullmatch(module)):
        return None
    try:
        thing = vars(import_module(module)).get(attribute)
    except ModuleNotFoundError:
        return None
    return thing if is_definition(thing) and thing.__module__ == module else None


def is_trusted(thing: Any, as_value: bool = False) -> bool:
    """Whether `trusted` gives this very class or function for its name."""
    return trusted(name_of(thing), as_value) is thing


@functools.cache
def _estimators() -> dict[str, type]:
    from sklearn.utils import all_estimators

    return {name_of(estimator): estimator for _, estimator in all_estimators()}


def definitions_in(
    thing: Any, depth: int = SEARCH_DEPTH, seen: dict[int, Any] | None = None
) -> Iterator[Any]:
    """The classes and functions that something is or holds, and the classes of the objects in it."""
    seen = {} if seen is None else seen
    if depth == 0 or id(thing) in seen or inspect.ismodule(thing):
        return
    seen[id(thing)] = thing
    if isinstance(thing, dict | list | tuple):
        inside = list(thing.values() if isinstance(thing, dict) else thing)
    elif isinstance(thing, functools.partial):
        inside = [thing.func, thing.args, thing.keywords]
    elif is_definition(thing):
        yield thing
        inside = []
    else:
        inside = [type(thing), vars(thing)] if hasattr(thing, "__dict__") else []
    for each in inside:
        yield from definitions_in(each, depth - 1, seen)


def search_tree(kind: str, points: Any, leaf_size: int, metric: str, options: dict[str, Any]) -> Any:
    """The index of a fitted neighbours estimator, built anew, since skops does not vouch for those."""
    from sklearn.neighbors import BallTree, KDTree

    if not isinstance(metric, str):
        raise Refused("it holds a search tree whose metric is no name")
    return {"BallTree": BallTree, "KDTree": KDTree}[kind](points, leaf_size, metric=metric, **options)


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
    """The estimator in a skops file, which may hold only what skops trusts."""
    import skops.io

    with zipfile.ZipFile(io.BytesIO(data)) as inner:
        if sum(member.file_size for member in inner.infolist()) > len(data):  # ours are never compressed
            raise Refused("an estimator in it is compressed, which would evade the size limit")
    return skops.io.loads(data)


def is_definition(thing: Any) -> bool:
    """Whether it is code, as a class or a function is, and so can be saved by name only."""
    return isinstance(thing, type | np.ufunc) or inspect.isroutine(thing)
