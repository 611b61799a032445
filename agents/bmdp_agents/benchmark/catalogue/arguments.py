"""Checking typed-in arguments against the signature of what receives them."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from numbers import Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

from bmdp_agents.benchmark.catalogue.names import unknown

_KINDS: dict[Any, tuple[str, Callable[[Any], bool]]] = {
    bool: ("true or false", lambda value: isinstance(value, Real) and value in (0, 1)),
    int: ("a whole number", lambda value: _is_number(value) and value % 1 == 0),
    float: ("a number", lambda value: _is_number(value)),
    str: ("text", lambda value: isinstance(value, str)),
    **dict.fromkeys([dict, Mapping], ("a table", lambda value: isinstance(value, dict))),
    **dict.fromkeys([list, tuple], ("a list", lambda value: isinstance(value, list | tuple))),
    **dict.fromkeys([Collection, Sequence], ("a list", lambda value: isinstance(value, Collection))),
    NoneType: ("none", lambda value: value is None),
}
_TYPED_IN = (Real, str, list, tuple, dict, NoneType)


def check_arguments(target: Callable[..., Any], args: Mapping[str, Any], fixed: Collection[str] = ()) -> None:
    """Refuse an argument that `target` does not take, or plain data that is not of the type declared for it.

    The items of a list or table are not checked. Where no type is declared, a default of True or False
    declares one, since any text would otherwise count as true.

    Args:
        target: a class or function.
        args: the arguments that a user gave.
        fixed: parameters that the caller fills in, and so are not suggested.

    Raises:
        ValueError: naming the argument, and what it must be.
    """
    try:
        parameters = inspect.signature(target).parameters if args else {}
    except ValueError:  # compiled code need not have one
        return
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    for name, value in args.items():
        if name in parameters:
            _check(parameters[name], value.item() if isinstance(value, np.generic) else value)
        elif not takes_any:
            raise unknown("argument", name, [each for each in parameters if each not in fixed])


def _check(parameter: inspect.Parameter, value: Any) -> None:
    declared = parameter.annotation
    if isinstance(parameter.default, bool) and (declared is parameter.empty or isinstance(declared, str)):
        declared = bool
    elif isinstance(declared, str):  # postponed, and evaluating it could need imports that were not made
        declared = {"int": int, "float": float}.get(declared)
    members = get_args(declared) if get_origin(declared) in (Union, UnionType) else (declared,)
    kinds = [_kind(member) for member in members if get_origin(member) is not Callable]
    if not isinstance(value, _TYPED_IN) or value is parameter.default or not kinds or None in kinds:
        return
    if not any(kind and kind[1](value) for kind in kinds):
        words = " or ".join(kind[0] for kind in kinds if kind)
        comma = isinstance(value, tuple) and len(value) == 2 and float in members
        hint = ": write decimals with a point, as in 0.3" if comma else ""
        raise ValueError(f"{parameter.name} must be {words}, not {value!r:.60}{hint}")


def _kind(declared: Any) -> tuple[str, Callable[[Any], bool]] | None:
    """What a value of this type must be, in words and as a test."""
    if get_origin(declared) is Literal:
        return " or ".join(map(repr, get_args(declared))), lambda value: value in get_args(declared)
    declared = get_origin(declared) or declared
    return _KINDS.get(declared) if isinstance(declared, type) else None


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
