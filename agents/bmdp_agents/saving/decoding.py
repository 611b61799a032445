"""Rebuilds the object graph that `encoding` describes, without running the classes' constructors."""

import array
import collections
import enum
import functools
from collections.abc import Callable, Collection
from types import MemberDescriptorType
from typing import Any

import numpy as np

from bmdp_agents.saving.archive import Contents, Refused
from bmdp_agents.saving.catalogue import declared_as
from bmdp_agents.saving.encoding import Node
from bmdp_agents.saving.own_parts import OwnParts
from bmdp_agents.saving.trust import CALLABLE_MODULES, load_estimator, search_tree, short_name, trusted
from bmdp_agents.schema import Declaration, declaration_of, is_declared

BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
}
MAPPINGS = {"dict": dict, "Counter": collections.Counter, "OrderedDict": collections.OrderedDict}


class Rebuilder:
    """Rebuilds the contents of one file, with the user's own code taken from `own`."""

    def __init__(self, contents: Contents, own: OwnParts) -> None:
        self.contents = contents
        self.own = own
        self.shared: dict[int, Any] = {}
        self.parts: list[tuple[Any, Declaration]] = []  # the declared ones, innermost first
        self.builders: dict[str, Callable[[Node], Any]] = {
            "ref": lambda node: self.shared[node["to"]],
            "list": lambda node: self._filled(node, []),
            "deque": lambda node: self._filled(node, collections.deque(maxlen=node["maxlen"])),
            "set": lambda node: set(self.rebuild(node["items"])),
            "frozenset": lambda node: frozenset(self.rebuild(node["items"])),
            **dict.fromkeys([*MAPPINGS, "defaultdict"], self._mapping),
            "slice": lambda node: slice(*self.rebuild(node["items"])),
            "range": lambda node: range(*self.rebuild(node["items"])),
            "bytes": lambda node: bytes.fromhex(node["hex"]),
            "array": lambda node: contents.arrays[node["index"]],
            "object_array": lambda node: np.fromiter(self.rebuild(node["items"]), object).reshape(
                node["shape"]
            ),
            "view": self._view,
            "scalar": lambda node: np.dtype(node["dtype"]).type(node["value"]),
            "dtype": lambda node: self.rebuild(node["array"]).dtype,
            "buffer": lambda node: array.array(node["typecode"], self.rebuild(node["array"]).tolist()),
            "generator": self._generator,
            "random_state": self._random_state,
            "partial": self._partial,
            "transform": lambda node: self.rebuild(node["of"]).transform,
            "definition": lambda node: self._definition(node["name"]),
            "own": self._own_part,
            "enum": lambda node: self._class(node, enum.Enum)[node["member"]],
            "namedtuple": lambda node: tuple.__new__(self._class(node, tuple), self.rebuild(node["items"])),
            "estimator": lambda node: load_estimator(contents.estimators[node["index"]]),
            "search_tree": lambda node: search_tree(*self.rebuild(node["arguments"])),
            "part_class": lambda node: self._part_class(node["name"]),
            "part": self._object,
            "object": self._object,
        }

    def rebuild_all(self) -> Any:
        """What the file holds, with its state for resuming if this release wrote it."""
        root = self.rebuild(self.contents.state)
        for node, fields in self.contents.resume or ():
            part, values = self.rebuild(node), self._values(fields)
            homes = declared.resume if (declared := declaration_of(type(part))) else {}
            _assign(part, {homes[field]: value for field, value in values.items()})
        self.builders.clear()  # they refer back to this, and that cycle would keep the parts in memory
        return root

    def finish(self) -> None:
        """Call the parts' hooks, which may run a user's code."""
        for part, declared in self.parts:
            if declared.resume and self.contents.resume is None and hasattr(declared.cls, "_restart"):
                part._restart()
            if hasattr(type(part), "_after_load"):
                part._after_load()

    def rebuild(self, node: Any) -> Any:
        """The value that a node of the JSON data stands for."""
        if type(node) is list:
            return tuple(self.rebuild(item) for item in node)
        if type(node) is not dict:
            return node
        return self._noted(node, self.builders[node["kind"]](node))

    def _noted(self, node: Node, value: Any) -> Any:
        """Containers and objects are noted while still empty, since what they hold may refer back to them."""
        if "id" in node:
            self.shared[node["id"]] = value
        return value

    def _filled(self, node: Node, sequence: Any) -> Any:
        self._noted(node, sequence).extend(self.rebuild(node["items"]))
        return sequence

    def _mapping(self, node: Node) -> Any:
        if node["kind"] == "defaultdict":
            mapping = self._noted(node, collections.defaultdict(self.rebuild(node["default"])))
        else:
            mapping = self._noted(node, MAPPINGS[node["kind"]]())
        for key, value in self.rebuild(node["items"]):
            mapping[key] = value
        return mapping

    def _view(self, node: Node) -> np.ndarray:
        base, dtype = self.rebuild(node["base"]), self.rebuild(node["dtype"])
        if dtype.hasobject or base.dtype.hasobject or node["offset"] < 0 or not base.size:
            raise Refused("it holds an invalid view of an array")
        return np.ndarray(node["shape"], dtype, base, node["offset"], node["strides"])

    def _generator(self, node: Node) -> np.random.Generator:
        state, seeds = self.rebuild(node["state"])
        if seeds.pop("pool_size", 4) != 4:  # a file could otherwise ask for any amount of work
            raise Refused("it holds a generator with an unusual seed pool")
        bits = BIT_GENERATORS[state["bit_generator"]](np.random.SeedSequence(**seeds))
        bits.state = state
        return np.random.Generator(bits)

    def _random_state(self, node: Node) -> np.random.RandomState:
        generator = np.random.RandomState()
        generator.set_state(self.rebuild(node["state"]))
        return generator

    def _partial(self, node: Node) -> functools.partial:
        function, arguments, keywords = self.rebuild(node["parts"])
        return functools.partial(function, *arguments, **keywords)

    def _own_part(self, node: Node) -> Any:
        part = self.own.part(node["role"], node["name"])
        return getattr(part, "transform", part) if node["transform"] else part

    def _definition(self, name: str) -> Any:
        return trusted(name, as_value=True) or self.own.named(name)

    def _class(self, node: Node, base: type) -> Any:
        name, expected = node["class"], self.own.expected
        kind = trusted(name) or (expected if short_name(name) == expected.__name__ else self.own.named(name))
        if not (isinstance(kind, type) and issubclass(kind, base)):
            raise Refused(f"{node['class']} is not the class that it was when the file was saved")
        return kind

    def _part_class(self, name: str) -> type:
        cls = declared_as(name).cls
        if not CALLABLE_MODULES.fullmatch(cls.__module__):
            raise Refused(f"it would call {name!r}, which is no part of this release that files may call")
        return cls

    def _object(self, node: Node) -> Any:
        cls = declared_as(node["name"]).cls if node["kind"] == "part" else self._class(node, object)
        instance = self._noted(node, object.__new__(cls))
        fields, attributes = self._values(node.get("fields", {})), self._values(node.get("attributes", {}))
        return self._set_state(
            instance, fields, attributes, () if is_declared(cls) else node.get("unset", ())
        )

    def _values(self, nodes: dict[str, Any]) -> dict[str, Any]:
        return {key: self.rebuild(node) for key, node in nodes.items()}

    def _set_state(
        self, instance: Any, fields: dict[str, Any], attributes: dict[str, Any], unset: Collection[str]
    ) -> Any:
        declared = declaration_of(type(instance))
        homes = declared.fields if declared else {}
        missing = homes.keys() - {*fields, *unset, *(declared.optional if declared else ())}
        faults = [f"has the unknown field {field!r}" for field in sorted(fields.keys() - homes.keys())]
        faults += [f"lacks the field {field!r}" for field in sorted(missing)]
        if faults:
            raise Refused(
                f"its {declared.name if declared else type(instance).__name__} {' and '.join(faults)}"
            )
        _assign(instance, attributes | {homes[field]: value for field, value in fields.items()})
        if declared:
            self.parts.append((instance, declared))
        return instance


def _assign(instance: Any, attributes: dict[str, Any]) -> None:
    for key, value in attributes.items():
        if isinstance(slot := getattr(type(instance), key, None), MemberDescriptorType):
            slot.__set__(instance, value)
        else:
            vars(instance)[key] = value
