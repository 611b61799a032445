"""How a migration describes what became of a saved class."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Fields = dict[str, Any]  # by their names in files, which have no leading underscore


class Part(NamedTuple):
    """A part as format 2 held it. As a field's value, it is migrated like one from a file."""

    name: str
    fields: Fields


@dataclass(frozen=True)
class Change:
    """Turns the old fields of a class, and of its subclasses, into the next format's, in this order.

    The parts inside them are today's already. A field that is now declared with `resume` needs no entry.

    Attributes:
        rewrite: Edits the fields in place.
        renamed: `{old: new}`.
        dropped: Separated by spaces.
        added: With the values that keep the old behaviour.
    """

    rewrite: Callable[[Fields], None] | None = None
    renamed: Mapping[str, str] = field(default_factory=dict)
    dropped: str = ""
    added: Mapping[str, Any] = field(default_factory=dict)

    def apply(self, fields: Fields) -> None:
        """Edit `fields` in place."""
        if self.rewrite:
            self.rewrite(fields)
        fields |= {new: fields.pop(old) for old, new in self.renamed.items() if old in fields}
        for name in self.dropped.split():
            fields.pop(name, None)
        fields |= copy.deepcopy(self.added)


# A table's entry is a `Change`, or else a function of the old fields whose result takes the instance's place.
Table = dict[str, Change | Callable[[Fields], Any]]
