"""Rebuilds today's parts from older files. Format 1 is brought to format 2, and that to today's."""

from collections.abc import Collection
from typing import Any

from bmdp_agents.saving.catalogue import declared_as
from bmdp_agents.saving.decoding import Rebuilder
from bmdp_agents.saving.encoding import Node
from bmdp_agents.saving.migrations import v1, v2
from bmdp_agents.saving.migrations.change import Change, Fields, Part
from bmdp_agents.schema import declaration_of, is_declared


class Format2(Rebuilder):
    """Format 2 is today's without a section for resuming: such state lay among the other fields."""

    def _object(self, node: Node) -> Any:
        if callable(replacement := v2.CHANGES.get(node.get("name", ""))):
            return replacement(self._values(node["fields"]))
        return super()._object(node)

    def _set_state(self, instance: Any, fields: Fields, attributes: Fields, unset: Collection[str]) -> Any:
        return super()._set_state(instance, _today(type(instance), fields), attributes, unset)


class Format1(Rebuilder):
    """Format 1 named each class by its module, and held all of its attributes, a user's among them."""

    def _definition(self, name: str) -> Any:
        if declared := v1.NAMES.get(_ours(name)):
            return self._part_class(declared)
        return super()._definition(name)

    def _object(self, node: Node) -> Any:
        old = _ours(node["class"])
        if old in v1.RETIRED:
            return v1.RETIRED[old](self._values(node["attributes"]))
        name = v1.NAMES.get(old, "")
        if callable(v2.CHANGES.get(name)):
            fields = {key.lstrip("_"): value for key, value in self._values(node["attributes"]).items()}
            return self._part(Part(name, self._as_format_2([name], fields)))
        cls = declared_as(name).cls if name else self._class(node, object)
        instance = self._noted(node, object.__new__(cls))
        attributes = self._values(node["attributes"])
        if not (declared := declaration_of(cls)):
            return self._set_state(instance, {}, attributes, ())
        ours_last = sorted(attributes, key=lambda key: key in declared.fields.values())
        keys = {key.lstrip("_"): key for key in ours_last}
        fields = {field: attributes.pop(key) for field, key in keys.items()}
        fields = _today(cls, self._as_format_2(_lineage(cls), fields))
        attributes |= {keys[each]: fields.pop(each) for each in keys.keys() & fields - declared.fields.keys()}
        return self._set_state(instance, fields, attributes, () if is_declared(cls) else declared.fields)

    def _as_format_2(self, names: list[str], fields: Fields) -> Fields:
        for name in names:
            v1.CHANGES.get(name, Change()).apply(fields)
        return {key: self._part(value) if type(value) is Part else value for key, value in fields.items()}

    def _part(self, part: Part) -> Any:
        if callable(replacement := v2.CHANGES.get(part.name)):
            return replacement(part.fields)
        cls = declared_as(part.name).cls
        return self._set_state(object.__new__(cls), _today(cls, part.fields), {}, ())


READERS = {1: Format1, 2: Format2}


def _lineage(cls: type) -> list[str]:
    """The saved names of a class and its bases, the most general first."""
    return list(dict.fromkeys(each.name for each in map(declaration_of, cls.__mro__[::-1]) if each))


def _today(cls: type, fields: Fields) -> Fields:
    """Today's fields for those of format 2."""
    for name in _lineage(cls):
        if isinstance(change := v2.CHANGES.get(name), Change):
            change.apply(fields)
    declared = declaration_of(cls)
    return {key: value for key, value in fields.items() if not (declared and key in declared.resume)}


def _ours(name: str) -> str:
    return name.removeprefix("bmdp_agents.") if name.startswith("bmdp_agents.") else ""
