"""Checks of the values that users pass, one at a time or against a signature or a table of keys."""

import inspect
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from bmdp_agents.names import unknown
from bmdp_agents.protocols import Array


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_whole(value: Any) -> bool:
    return _is_number(value) and (isinstance(value, Integral) or float(value).is_integer())


def _is_flag(value: Any) -> bool:
    return isinstance(value, Integral | np.bool_) and value in (0, 1)


_KINDS: dict[Any, tuple[str, Callable[[Any], bool]]] = {
    bool: ("true or false", _is_flag),
    int: ("a whole number", _is_whole),
    float: ("a number", _is_number),
    str: ("text", lambda value: isinstance(value, str)),
    **dict.fromkeys([dict, Mapping], ("a table", lambda value: isinstance(value, dict))),
    **dict.fromkeys([list, tuple], ("a list", lambda value: isinstance(value, list | tuple))),
    **dict.fromkeys([Collection, Sequence], ("a list", lambda value: isinstance(value, Collection))),
    NoneType: ("none", lambda value: value is None),
}
_PLAIN_DATA = (Real, str, list, tuple, dict, NoneType)
_POSTPONED = {"int": int, "float": float, "int | None": int | None, "float | None": float | None}


def whole_number(name: str, value: Any, least: int = 0) -> int:
    """`value` as an int. A whole float, such as 1e5, will do."""
    if not _is_whole(value) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def optional_number(name: str, value: Any, least: int = 0) -> int | None:
    """`whole_number`, or None for None."""
    return None if value is None else whole_number(name, value, least)


def finite_number(name: str, value: Any, least: float = -math.inf) -> float:
    """`value` as a float. Raises `ValueError` unless it is a finite number of at least `least`."""
    if not _is_number(value) or not math.isfinite(value) or value < least:
        bound = f" of at least {least:g}" if least > -math.inf else ""
        raise ValueError(f"{name} must be a finite number{bound}, not {value!r}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    """`value` as a bool. Raises `ValueError` unless it is true or false, since "no" would count as true."""
    if not _is_flag(value):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def checked_levels(level: Any, n: int, horizon: int | None) -> Array:
    """Levels [n] from one level or one for each observation. With no horizon they are all 0."""
    levels = np.asarray(level)
    if levels.dtype.kind == "f" and np.isfinite(levels).all() and not (levels % 1).any():
        levels = levels.astype(np.int64)
    if levels.dtype.kind not in "iu" or levels.shape not in ((), (n,)):
        raise ValueError(f"level must be an integer, or one for each observation, not {level!r:.80}")
    if horizon and not ((levels >= 0) & (levels <= horizon)).all():
        raise ValueError(f"level must be from 0 to {horizon}, not {level!r:.80}")
    return np.broadcast_to(levels * bool(horizon), n)


def check_arguments(
    target: Callable[..., Any], args: Mapping[str, Any], fixed: Collection[str] = ()
) -> dict[str, Any]:
    """The arguments to pass to `target`, with an int for each whole float where it declares ints.

    Only plain data is checked, and not the items of a list or table. Where no type is declared, a default
    of True or False declares one, since any text would otherwise count as true.

    Args:
        target: a class or function.
        args: the arguments that a user gave.
        fixed: parameters that the caller fills in, and so are not suggested.

    Raises:
        ValueError: naming an argument that `target` does not take, or what it must be.
    """
    checked = dict(args)
    try:
        parameters = inspect.signature(target).parameters if args else {}
    except ValueError:  # compiled code need not have one
        return checked
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    for name, value in args.items():
        if name in parameters:
            checked[name] = _as_declared(parameters[name], value)
        elif not takes_any:
            raise unknown("argument", name, [each for each in parameters if each not in fixed])
    return checked


def check_fields(settings: Any) -> None:
    """`check_arguments` for a dataclass, frozen or not, from its `__post_init__`."""
    vars(settings).update(check_arguments(type(settings), vars(settings)))


def check_table(
    table: Mapping[str, Any], keys: Mapping[str, Any], where: str = "", *, whole: bool = False
) -> dict[str, Any]:
    """A table read from a file, with an int for each whole float where `keys` declares ints.

    Args:
        table: what the file holds.
        keys: each key's type, for msgspec. The description of a `Meta` finishes "KEY must be ...".
        where: follows the key in messages.
        whole: every key must be there.

    Raises:
        ValueError: naming an unknown or missing key, or a value of the wrong type.
    """
    from msgspec import ValidationError, convert

    checked = {}
    for key, value in table.items():
        if key not in keys:
            raise unknown(f"key{where}", key, keys)
        declared = keys[key]
        checked[key] = _with_ints(value, declared)
        try:
            convert(checked[key], declared)
        except ValidationError as error:
            words = [meta.description for meta in getattr(declared, "__metadata__", ())]
            problem = f"must be {words[0]}, not {value!r:.60}" if words else f"is wrong: {error}"
            raise ValueError(f"{key}{where} {problem}") from None
    if whole and (missing := [key for key in keys if key not in table]):
        raise ValueError(f"missing key{where} {', '.join(map(repr, missing))}")
    return checked


def _as_declared(parameter: inspect.Parameter, given: Any) -> Any:
    value, declared = given.item() if isinstance(given, np.generic) else given, parameter.annotation
    undeclared = declared is parameter.empty
    if undeclared and type(parameter.default) is int:
        return _with_ints(given, int)
    if isinstance(parameter.default, bool) and (undeclared or isinstance(declared, str)):
        declared = bool
    elif isinstance(declared, str):  # evaluating it could need imports that were not made
        declared = _POSTPONED.get(declared)
    members = _members(declared)
    kinds = [_kind(member) for member in members if get_origin(member) is not Callable]
    checkable = isinstance(value, _PLAIN_DATA) and value is not parameter.default and None not in kinds
    if checkable and kinds and not any(kind and kind[1](value) for kind in kinds):
        words = " or ".join(kind[0] for kind in kinds if kind)
        comma = isinstance(value, tuple) and len(value) == 2 and float in members
        hint = ": write decimals with a point, as in 0.3" if comma else ""
        raise ValueError(f"{parameter.name} must be {words}, not {value!r:.60}{hint}")
    return _with_ints(given, declared)


def _members(declared: Any) -> list[Any]:
    """The types of a union, or else the one type."""
    if get_origin(declared) is Annotated:
        return _members(get_args(declared)[0])
    if get_origin(declared) in (Union, UnionType):
        return [member for each in get_args(declared) for member in _members(each)]
    return [declared]


def _kind(declared: Any) -> tuple[str, Callable[[Any], bool]] | None:
    """What a value of this type must be, in words and as a test."""
    if get_origin(declared) is Literal:
        return " or ".join(map(repr, get_args(declared))), lambda value: value in get_args(declared)
    declared = get_origin(declared) or declared
    return _KINDS.get(declared) if isinstance(declared, type) else None


def _with_ints(value: Any, declared: Any) -> Any:
    members = _members(declared)
    if type(value) in (list, tuple):
        for member in members:
            if get_origin(member) in (list, tuple, Sequence, Collection) and get_args(member):
                return type(value)(_with_ints(item, get_args(member)[0]) for item in value)
    return int(value) if int in members and float not in members and _is_whole(value) else value
