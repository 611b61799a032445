"""The public interface as data: signatures, the names in tables, and the command line's flags."""

import contextlib
import inspect
import io
import re
from pkgutil import resolve_name

from bmdp_agents.cli import main


def parameters(name):
    """[name, kind, whether it has a default] for each parameter; a table's keys; None for anything else."""
    thing = resolve_name(name)
    if isinstance(thing, dict):
        return {"keys": list(thing)}
    if not callable(thing) or getattr(thing, "_is_protocol", False):
        return None
    try:
        found = inspect.signature(thing).parameters.values()
    except ValueError:  # a warning class has none
        return None
    return [[each.name, each.kind.name, each.default is not each.empty] for each in found]


def flags(command):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        main([command, "--help"])
    return sorted(set(re.findall(r"(?m)^  (?:-\w[^,\n]*, )?(--[\w-]+)", text.getvalue())))
