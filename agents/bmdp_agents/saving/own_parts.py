"""The user's own code, which a file names and the caller of `load` supplies."""

import sys
from typing import Any

from bmdp_agents.saving.archive import Refused
from bmdp_agents.saving.trust import LIBRARIES, definitions_in, name_of, short_name


class OwnParts:
    """The classes and functions that the caller passed to `load`, and those that they hold."""

    def __init__(self, parts: dict[str, Any], expected: type) -> None:
        self.parts = parts
        self.expected = expected  # the class that `load` was called on, which may be the user's subclass
        self.known: dict[str, Any] = {}
        for definition in definitions_in(list(parts.values())):
            self.known.setdefault(short_name(name_of(definition)), definition)

    def part(self, role: str, name: str) -> Any:
        """What was passed in this role. Raises `Refused` if nothing was."""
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
