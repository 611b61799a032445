"""How a part declares its saved state, under names that outlive its module and its attributes."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import TypeVar

Class = TypeVar("Class", bound=type)


@dataclasses.dataclass(frozen=True)
class Declaration:
    """What `saved` was told about a class, together with what its bases declare."""

    name: str
    cls: type
    fields: Mapping[str, str]  # the name in files -> the attribute
    optional: frozenset[str]
    resume: Mapping[str, str]  # like `fields`, for the section that other releases drop
    roles: Mapping[str, str]


DECLARED: dict[str, Declaration] = {}  # by name; a class is here once its module has been imported
_BY_CLASS: dict[type, Declaration] = {}


def saved(
    name: str,
    attributes: str = "",
    /,
    *,
    renamed: Mapping[str, str] | None = None,
    optional: str = "",
    resume: str = "",
    roles: Mapping[str, str] | None = None,
) -> Callable[[Class], Class]:
    """Declare a class's saved state. The fields of a dataclass and of declared bases need no listing.

    Loading sets the fields without running `__init__`, and at the end calls `_after_load()` if there is one.
    A cache is listed in the class's `_unsaved` tuple, and falls back on the class's default.

    Args:
        name: What files call the class. It must never change.
        attributes: Separated by spaces. Files call each by its name without leading underscores.
        renamed: For attributes that files call something else, `{field: attribute}`.
        optional: Further attributes, which an instance may lack.
        resume: Attributes that only an exact resume needs, such as timers, schedules and cached plans.
            Another release drops them, so they and the classes that only they hold may change freely. Each
            then falls back on the class's default, and `_restart()`, if there is one, is called to set it.
        roles: For fields that may hold a user's own code, the argument of `load` that passes it again.

    Raises:
        TypeError: If another class has the name, two attributes would share a field, or one in `resume` has
            nothing to fall back on.
    """

    def declare(cls: Class) -> Class:
        if name in DECLARED and _place(DECLARED[name].cls) != _place(cls):  # a reload is no clash
            raise TypeError(f"{_place(cls)} and {_place(DECLARED[name].cls)} are both saved as {name!r}")
        base = declaration_of(cls) or Declaration(name, cls, {}, frozenset(), {}, {})
        fields = {**base.fields, **(renamed or {})}
        passing = {**base.resume, **{attribute.lstrip("_"): attribute for attribute in resume.split()}}
        if not (hasattr(cls, "_restart") or all(hasattr(cls, each) for each in passing.values())):
            raise TypeError(f"{cls.__name__} needs a `_restart` method, or class defaults for {resume}")
        automatic = [each.name for each in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
        for attribute in [*automatic, *attributes.split(), *optional.split()]:
            if attribute in (*fields.values(), *passing.values(), *unsaved(cls)):
                continue
            if fields.setdefault(field := attribute.lstrip("_"), attribute) != attribute:
                raise TypeError(f"Two attributes of {cls.__name__} would be saved as {field!r}")
        may_lack = base.optional | {attribute.lstrip("_") for attribute in optional.split()}
        declaration = Declaration(name, cls, fields, may_lack, passing, {**base.roles, **(roles or {})})
        DECLARED[name] = _BY_CLASS[cls] = declaration
        return cls

    return declare


def _place(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def declaration_of(cls: type) -> Declaration | None:
    """That of the class or else of its nearest declared base."""
    return next((_BY_CLASS[base] for base in cls.__mro__ if base in _BY_CLASS), None)


def is_declared(cls: type) -> bool:
    """Whether the class has a declaration of its own."""
    return cls in _BY_CLASS


def unsaved(cls: type) -> set[str]:
    """The attributes that the class and its bases leave out of files."""
    return {name for base in cls.__mro__ for name in vars(base).get("_unsaved", ())}
