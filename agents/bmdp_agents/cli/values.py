"""Reading the values of flags."""

import argparse
import ast
from collections.abc import Callable
from typing import Any

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def add_budget(parser: argparse.ArgumentParser, meaning: str) -> None:
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--episodes", type=at_least(1), metavar="N", help=meaning)
    budget.add_argument("--steps", type=at_least(1), metavar="N", help="a budget in steps instead")


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.strip().replace("_", "").isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"must be a whole number of at least {least}, not {text!r}")
        return int(text)

    return whole_number


def factor(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise argparse.ArgumentTypeError(f"must be numbers above 0, such as 1.5,3, not {text!r}")
    return float(text)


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
    """A Python literal if it reads as one, and text otherwise."""
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


SETTINGS: dict[str, Any] = {"type": _setting, "action": "append", "default": [], "metavar": "KEY=VALUE"}
VARIED: dict[str, Any] = {"type": _varied, "action": "append", "default": [], "metavar": "KEY=A,B"}
SEARCHED: dict[str, Any] = {"type": _searched, "action": "append", "default": [], "metavar": "KEY=LOW..HIGH"}
