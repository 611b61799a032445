"""The command line's grammar."""

import argparse
import ast
from collections.abc import Callable
from typing import Any, NoReturn

TRAIN_EPISODES = 200
_WORDS = {"true": True, "false": False, "none": None, "null": None}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {' '.join(message.split())}\n")


def build_parser() -> argparse.ArgumentParser:
    # No abbreviations: a flag added later would break the scripts that used them.
    parser = _Parser(
        prog="bmdp", description="Explore block MDPs from rich observations.", allow_abbrev=False
    )
    parser.add_argument("--version", action="store_true", help="print the version of bmdp-gym")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(handler=handler.split(":"))
        sub.add_argument("--json", action="store_true", help="print JSON, and no progress bar")
        sub.add_argument("--traceback", action="store_true", help="show where an error came from")
        return sub

    command("list", "listing:show", "name the environments, agents, parts and sweeps")
    _train(command("train", "training:train", "train one agent and report its policy's value"))
    _eval(command("eval", "training:evaluate", "report the value of a saved agent's policy"))
    _bench(command("bench", "sweeps:bench", "run a sweep of agents, environments, horizons and seeds"))
    _report(command("report", "sweeps:report", "make tables and figures from a sweep's results"))
    return parser


def _train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("env", metavar="ENV_ID", nargs="?", help="see `bmdp list`; with --resume, the saved one by default")
    _budget(parser, f"how many to train for (default: {TRAIN_EPISODES})")
    add("--agent", metavar="NAME", help="a name from `bmdp list`, or module:Name (default: decoding)")
    add("--agent-set", **_SETTINGS, help="an argument of the agent; may be repeated")
    add("--save", metavar="FILE", help="save the agent, also after Ctrl-C")
    add("--resume", metavar="FILE", help="go on with a saved agent")
    _single_agent(parser)


def _eval(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a saved agent")
    add("env", metavar="ENV_ID", nargs="?", help="by default, the one that `bmdp train` saved it with")
    add("--episodes", type=_at_least(1), default=1000, metavar="N", help="how many to play (default: 1000)")
    add("--video", metavar="FILE", help="record a few episodes of the policy as an MP4 file")
    _single_agent(parser)


def _single_agent(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--horizon", type=_at_least(1), metavar="H", help="steps in an episode")
    add("--seed", type=_at_least(0), default=0, metavar="S", help="default: 0")
    add("--set", **_SETTINGS, help="an argument of the environment, such as noise=0.2; may be repeated")
    add("--decoder", metavar="NAME", help="a name from `bmdp list`, or module:Name")
    add("--learner", metavar="NAME", help="a name from `bmdp list`, or module:Name")
    add("--features", metavar="MODULE:NAME", help="a fixed encoder in front of the decoder")
    add("--plot", metavar="FILE", help="diagnose decoding and exploration, and draw the result")


def _bench(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sweep", metavar="SWEEP", nargs="?", help="a name from `bmdp list`, or a TOML file; flags override it"
    )
    add("--out", required=True, metavar="DIR", help="where results go; the same command resumes from them")
    add("--envs", type=_list_of(str), default=[], metavar="A,B", help="ids, or labels in the sweep")
    add("--agents", type=_list_of(str), default=[], metavar="A,B", help="names, labels or module:Name")
    add("--horizons", type=_list_of(_at_least(1)), default=[], metavar="H,H", help="steps in an episode")
    add("--seeds", type=_at_least(1), metavar="N", help="run seeds 0 to N-1 (default: 5)")
    add("--first-seed", type=_at_least(0), metavar="S", help="run seeds S to S+N-1 instead")
    _budget(parser, "each run's budget (default: 1000)")
    add("--set", **_SETTINGS, help="an argument of every environment; may be repeated")
    add("--vary", **_VARIED, help="run every environment with each of these values; may be repeated")
    add("--agent-vary", **_VARIED, help="run every agent with each of these values; may be repeated")
    add("--stop-when-solved", action=argparse.BooleanOptionalAction, help="end each run once it is solved")
    add("--times-skyline", type=_factor, metavar="F", help="give up at F times the skyline's episodes")
    add("--redo", action="store_true", help="repeat runs that DIR already holds")
    add("--allow", type=_list_of(str), default=[], metavar="MODULE,...", help="what the file may import")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--jobs", type=int, default=1, metavar="N", help="processes; -1 for every core")
    place.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")


def _report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the --out of `bmdp bench`")
    parser.add_argument("--out", metavar="DIR", help="where the report goes (default: DIR/report)")
    add = parser.add_argument
    add("--x", metavar="NAME", help="also plot episodes to solve against this argument, such as noise")
    add("--y", metavar="NAME", help="also plot this metric over training, such as accuracy or coverage")
    add("--skyline", metavar="LABEL", help="the agent that the others are compared with (default: latent)")
    add(
        "--within",
        type=_list_of(_factor),
        metavar="F,F",
        help="count runs within these factors of the skyline",
    )


def _budget(parser: argparse.ArgumentParser, meaning: str) -> None:
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--episodes", type=_at_least(1), metavar="N", help=meaning)
    budget.add_argument("--steps", type=_at_least(1), metavar="N", help="a budget in steps instead")


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.strip().replace("_", "").isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"must be a whole number of at least {least}, not {text!r}")
        return int(text)

    return whole_number


def _factor(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise argparse.ArgumentTypeError(f"must be numbers above 0, such as 1.5,3, not {text!r}")
    return float(text)


def _list_of(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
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
    return key, list(listed) if isinstance(listed, list | tuple) else _list_of(_value)(values)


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


_SETTINGS: dict[str, Any] = {"type": _setting, "action": "append", "default": [], "metavar": "KEY=VALUE"}
_VARIED: dict[str, Any] = {"type": _varied, "action": "append", "default": [], "metavar": "KEY=A,B"}
