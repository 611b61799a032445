"""Reading the values of flags."""

import argparse
import ast
import math
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_EXPONENT = re.compile(r"\d+(\.\d+)?[eE]\+?\d{1,2}")


def add_budget(parser: argparse.ArgumentParser, meaning: str) -> None:
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--episodes", type=at_least(1), metavar="N", help=meaning)
    budget.add_argument("--steps", type=at_least(1), metavar="N", help="a budget in steps instead")


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        number = _number(text)
        if number % 1 != 0 or number < least:
            raise argparse.ArgumentTypeError(f"must be a whole number of at least {least}, not {text!r}")
        return int(number)

    return whole_number


def jobs(text: str) -> int:
    number = _number(text)
    if number % 1 != 0 or not number:
        raise argparse.ArgumentTypeError(f"must be a whole number, or -1 for every core, not {text!r}")
    return int(number)


def factor(text: str) -> float:
    if not 0 < _number(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be numbers above 0, such as 1.5,3, not {text!r}")
    return float(text)


def _number(text: str) -> float:
    """NaN for what is no number. A long seed stays an int, since a float would round it."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return math.nan


def list_of(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def comma_separated(text: str) -> list[Any]:
        items = [kind(item.strip()) for item in text.split(",") if item.strip()]
        if not items:
            raise argparse.ArgumentTypeError("must list at least one")
        return items

    return comma_separated


def _setting(text: str) -> tuple[str, Any]:
    key, value = _key_and_text(text, "KEY=VALUE, such as noise=0.2")
    return key, _value(value)


def _varied(text: str) -> tuple[str, list[Any]]:
    key, values = _key_and_text(text, "KEY=VALUE,VALUE, such as noise=0.1,0.2")
    listed = _value(values)
    return key, list(listed) if isinstance(listed, list | tuple) else list_of(_value)(values)


def _searched(text: str) -> tuple[str, Any]:
    key, values = _key_and_text(text, "KEY=LOW..HIGH or KEY=A,B, such as learning_rate=0.001..0.1")
    return (key, tuple(map(_value, map(str.strip, values.split(".."))))) if ".." in values else _varied(text)


def _key_and_text(text: str, form: str) -> tuple[str, str]:
    key, equals, value = map(str.strip, text.partition("="))
    if not equals or not key.isidentifier():
        raise argparse.ArgumentTypeError(f"must be {form}, not {text!r}")
    return key, value


def _value(text: str) -> Any:
    """A Python literal if it reads as one, and text otherwise. 1e5 is an int, whatever receives it."""
    if _EXPONENT.fullmatch(text) and float(text).is_integer() and float(text) < 2**53:
        return int(float(text))
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


SETTINGS: dict[str, Any] = {"type": _setting, "action": "append", "default": [], "metavar": "KEY=VALUE"}
VARIED: dict[str, Any] = {"type": _varied, "action": "append", "default": [], "metavar": "KEY=A,B"}
SEARCHED: dict[str, Any] = {"type": _searched, "action": "append", "default": [], "metavar": "KEY=LOW..HIGH"}
