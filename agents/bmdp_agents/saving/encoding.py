"""Turns an object graph into JSON data.

None, booleans, numbers and strings stand for themselves, and a list for a tuple. Anything else is a JSON
object with a "kind". A value that is reached twice has an "id", and later comes as {"kind": "ref", "to": id}.

    {"kind": "part", "name": ..., "fields": {...}}                     one of ours, as `schema` declares it
    {"kind": "object", "class": "module:Name", "attributes": {...}}    a user's, or scikit-learn's

A user's subclass of a part has "fields" too, and a part has the "attributes" that a user has added to it.
The fields declared with `resume` come after the graph, as [ref, fields], so that it never refers to them.
"""

import array
import collections
import enum
import functools
import inspect
from typing import Any

import numpy as np

from bmdp_agents.saving.archive import Contents
from bmdp_agents.saving.trust import LIBRARIES, dump_estimator, is_definition, is_trusted, name_of
from bmdp_agents.schema import Declaration, declaration_of, is_declared, unsaved

PLAIN = (type(None), bool, int, float, str)

Node = dict[str, Any]


class Encoder:
    """Encodes one object graph, and gathers its arrays and estimators in `contents`."""

    def __init__(self) -> None:
        self.contents = Contents()
        self.seen: dict[int, tuple[Any, Node]] = {}  # holds each value too, so that its id is not reused
        self.shared = 0
        self.resumable: list[tuple[Any, dict[str, Any]]] = []  # parts, with their fields for resuming

    def encode_all(self, root: Any) -> Contents:
        """The contents of a file that holds `root`."""
        self.contents.state = self.encode(root)
        self.contents.resume = [  # the list grows as parts turn up inside those fields
            [self.encode(part), {field: self.encode(value) for field, value in fields.items()}]
            for part, fields in self.resumable
        ]
        return self.contents

    def encode(self, value: Any) -> Any:
        """JSON data for a value. Raises `TypeError` if it cannot be saved without pickle."""
        if type(value) in PLAIN:
            return value
        if type(value) is tuple:  # JSON's list, since keys of large tables are the commonest container
            return [self.encode(item) for item in value]
        if id(value) in self.seen:
            node = self.seen[id(value)][1]
            if "id" not in node:
                node["id"] = self.shared = self.shared + 1
            return {"kind": "ref", "to": node["id"]}
        node = {}
        self.seen[id(value)] = value, node
        node |= self._container(value) or self._numeric(value) or self._code(value) or self._object(value)
        return node

    def _items(self, values: Any) -> list[Any]:
        return [self.encode(value) for value in values]

    def _container(self, value: Any) -> Node | None:
        kind = type(value).__name__
        if type(value) in (list, set, frozenset):
            return {"kind": kind, "items": self._items(value)}
        if type(value) is collections.deque:
            return {"kind": kind, "maxlen": value.maxlen, "items": self._items(value)}
        if type(value) is collections.defaultdict:
            return {
                "kind": kind,
                "default": self.encode(value.default_factory),
                "items": self._items(value.items()),
            }
        if type(value) in (dict, collections.Counter, collections.OrderedDict):
            return {"kind": kind, "items": self._items(value.items())}
        if type(value) in (slice, range):
            return {"kind": kind, "items": self._items((value.start, value.stop, value.step))}
        if type(value) is bytes:
            return {"kind": kind, "hex": value.hex()}
        return None

    def _numeric(self, value: Any) -> Node | None:
        if type(value) is np.ndarray:
            return self._array(value)
        if isinstance(value, np.number | np.bool_ | np.str_):
            return {"kind": "scalar", "dtype": value.dtype.str, "value": value.item()}
        if isinstance(value, np.dtype):
            return {"kind": "dtype", "array": self.encode(np.empty(0, value))}
        if type(value) is array.array:
            return {"kind": "buffer", "typecode": value.typecode, "array": self.encode(np.array(value))}
        if type(value) is np.random.Generator:
            seeds = getattr(value.bit_generator.seed_seq, "state", {})
            return {"kind": "generator", "state": self.encode((value.bit_generator.state, seeds))}
        if type(value) is np.random.RandomState:
            return {"kind": "random_state", "state": self.encode(value.get_state())}
        return None

    def _array(self, value: np.ndarray) -> Node:
        if value.dtype.hasobject:
            return {"kind": "object_array", "shape": value.shape, "items": self._items(value.flat)}
        base = value.base
        if type(base) is np.ndarray and base.flags.forc and value.size and not base.dtype.hasobject:
            # A view stays one, since its owner may write through it.
            offset = value.__array_interface__["data"][0] - base.__array_interface__["data"][0]
            layout = {"shape": value.shape, "offset": offset, "strides": value.strides}
            return {"kind": "view", "base": self.encode(base), "dtype": self.encode(value.dtype), **layout}
        self.contents.arrays.append(value)
        return {"kind": "array", "index": len(self.contents.arrays) - 1}

    def _code(self, value: Any) -> Node | None:
        if type(value) is functools.partial:
            return {"kind": "partial", "parts": self.encode((value.func, value.args, value.keywords))}
        if inspect.ismethod(value):
            if value.__name__ != "transform":
                raise TypeError(f"Cannot save the bound method {name_of(value)}")
            return {"kind": "transform", "of": self.encode(value.__self__)}
        if is_definition(value):
            if name_of(value).startswith("bmdp_agents.") and not is_trusted(value, as_value=True):
                raise TypeError(f"Cannot save a reference to {name_of(value)}, since loading would refuse it")
            if isinstance(value, type) and is_declared(value) and (declared := declaration_of(value)):
                return {"kind": "part_class", "name": declared.name}
            return {"kind": "definition", "name": name_of(value)}
        return None

    def _object(self, value: Any) -> Node:
        name = name_of(type(value))
        if name.startswith("bmdp_agents.") and not is_declared(type(value)):
            raise TypeError(f"Cannot save an instance of {name}, which declares no state with `schema.saved`")
        if isinstance(value, enum.Enum):
            return {"kind": "enum", "class": name, "member": value.name}
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return {"kind": "namedtuple", "class": name, "items": self._items(value)}
        for_skops = name.startswith("scipy.sparse.") or (
            name.startswith("sklearn.") and is_trusted(type(value))
        )
        if for_skops and (data := dump_estimator(value)):
            self.contents.estimators.append(data)
            return {"kind": "estimator", "index": len(self.contents.estimators) - 1}
        # Other estimators, such as a pipeline with a user's step, are taken apart like any object.
        declared, attributes = declaration_of(type(value)), _attributes(value)
        node: Node = {"kind": "object", "class": name}
        if declared:
            node = {"kind": "part", "name": declared.name} if declared.cls is type(value) else node
            node |= self._fields(value, declared)
            if fields := {
                field: attributes[key] for field, key in declared.resume.items() if key in attributes
            }:
                self.resumable.append((value, fields))
            homes = {*declared.fields.values(), *declared.resume.values()}
            attributes = {key: each for key, each in attributes.items() if key not in homes}
        if attributes:
            node["attributes"] = {key: self._attribute(value, each) for key, each in attributes.items()}
        return node

    def _fields(self, part: Any, declared: Declaration) -> Node:
        skipped, roles = _skipped(part), declared.roles
        # All are read before any is encoded, since computing one, such as a policy, may update another.
        values = {
            field: getattr(part, attribute)
            for field, attribute in declared.fields.items()
            if attribute not in skipped and hasattr(part, attribute)
        }
        fields = {
            field: self._own_or_ours(roles[field], value) if field in roles else self.encode(value)
            for field, value in values.items()
        }
        unset = sorted(declared.fields.keys() - fields.keys() - declared.optional)
        if unset and declared.cls is type(part):  # a user's subclass is free to leave some out
            raise TypeError(f"Cannot save a {declared.cls.__name__} that lacks {', '.join(unset)}")
        return {"fields": fields, "unset": unset} if unset else {"fields": fields}

    def _attribute(self, owner: Any, value: Any) -> Any:
        is_tree = name_of(type(value)).startswith("sklearn.") and type(value).__name__ in (
            "KDTree",
            "BallTree",
        )
        if not (is_tree and isinstance(getattr(owner, "effective_metric_", None), str)):
            return self.encode(value)
        settings = owner.leaf_size, owner.effective_metric_, owner.effective_metric_params_
        arguments = type(value).__name__, np.array(value.data), *settings
        return {"kind": "search_tree", "arguments": self.encode(arguments)}

    def _own_or_ours(self, role: str, part: Any) -> Any:
        """A part that the agent never changes. A user's own is passed to `load`, not saved."""
        is_transform = inspect.ismethod(part) and part.__name__ == "transform"
        core = part.__self__ if is_transform else part.func if type(part) is functools.partial else part
        definition = core if is_definition(core) else type(core)
        is_estimator = definition is not core and name_of(definition).startswith("sklearn.")
        if is_trusted(definition, as_value=True) and (not is_estimator or dump_estimator(core)):
            return self.encode(part)
        return {"kind": "own", "role": role, "name": name_of(definition), "transform": is_transform}


def _attributes(value: Any) -> dict[str, Any]:
    kind = type(value)
    loadable = (
        kind.__module__.partition(".")[0] not in (*LIBRARIES, "torch")
        or is_trusted(kind)
        or is_declared(kind)
    )
    has_attributes = hasattr(value, "__dict__") or hasattr(kind, "__slots__")
    if not (loadable and has_attributes and kind.__new__ is object.__new__):
        raise TypeError(
            f"Cannot save an instance of {name_of(kind)} without pickle. A part may hold numbers, strings, "
            "arrays, containers, NumPy generators, scikit-learn estimators and plain objects made of those."
        )
    state: Any = object.__getstate__(value)  # a pair, if the class has slots
    in_dict, in_slots = state if type(state) is tuple else (state, {})
    skipped = _skipped(value)
    return {key: attribute for key, attribute in ((in_dict or {}) | in_slots).items() if key not in skipped}


def _skipped(value: Any) -> set[str]:
    return unsaved(type(value)) | set(value._unsaved_now() if hasattr(value, "_unsaved_now") else ())
