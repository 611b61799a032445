"""The flags of the commands that compare agents."""

import argparse

from bmdp_agents.cli.values import SEARCHED, SETTINGS, VARIED, add_budget, at_least, factor, list_of


def bench(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "sweep", metavar="SWEEP", nargs="?", help="a name from `bmdp list`, or a TOML file; flags override it"
    )
    add("--envs", type=list_of(str), default=[], metavar="A,B", help="ids, or labels in the sweep")
    add("--agents", type=list_of(str), default=[], metavar="A,B", help="names, labels or module:Name")
    add("--horizons", type=list_of(at_least(1)), default=[], metavar="H,H", help="steps in an episode")
    add("--seeds", type=at_least(1), metavar="N", help="run seeds 0 to N-1 (default: 5)")
    add("--first-seed", type=at_least(0), metavar="S", help="run seeds S to S+N-1 instead")
    add_budget(parser, "each run's budget (default: 1000)")
    add("--set", **SETTINGS, help="an argument of every environment; may be repeated")
    add("--vary", **VARIED, help="run every environment with each of these values; may be repeated")
    add("--agent-vary", **VARIED, help="run every agent with each of these values; may be repeated")
    add("--stop-when-solved", action=argparse.BooleanOptionalAction, help="end each run once it is solved")
    add("--times-skyline", type=factor, metavar="F", help="give up at F times the skyline's episodes")
    add(
        "--policy",
        dest="scored",
        choices=["greedy", "sampled", "better"],
        help="what is scored (default: greedy)",
    )
    add("--allow", type=list_of(str), default=[], metavar="MODULE,...", help="what the file may import")
    _running(parser)


def report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="the --out of `bmdp bench`")
    parser.add_argument("--out", metavar="DIR", help="where the report goes (default: DIR/report)")
    add = parser.add_argument
    add("--x", metavar="NAME", help="also plot episodes to solve against this argument, such as noise")
    add("--y", metavar="NAME", help="also plot this metric over training, such as accuracy or coverage")
    add("--skyline", metavar="LABEL", help="the agent that the others are compared with (default: latent)")
    add(
        "--within",
        type=list_of(factor),
        metavar="F,F",
        help="count runs within these factors of the skyline",
    )


def tune(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--agent", required=True, metavar="NAME", help="a baseline from `bmdp list`, or module:Name")
    add("--agent-set", **SETTINGS, help="an argument of the agent that stays fixed; may be repeated")
    add(
        "--search", **SEARCHED, help="a range, or KEY=A,B, in place of the agent's own space; may be repeated"
    )
    add("--trials", type=at_least(1), metavar="N", help="settings to try, the defaults first (default: 10)")
    add("--envs", type=list_of(str), default=[], metavar="A,B", help="default: two short locks")
    add("--horizons", type=list_of(at_least(1)), default=[], metavar="H,H", help="steps in an episode")
    add("--set", **SETTINGS, help="an argument of every environment; may be repeated")
    add(
        "--threshold", type=float, metavar="V", help="the value that counts as solved, if no optimum is known"
    )
    add("--seeds", type=at_least(1), metavar="N", help="how many, from seed 1000 (default: 2)")
    add_budget(parser, "each run's budget (default: 1000)")
    _running(parser, redo=False)


def score(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--agent",
        required=True,
        type=list_of(str),
        metavar="A,B",
        help="names from `bmdp list`, or module:Name",
    )
    add("--agent-set", **SETTINGS, help="an argument of every agent; may be repeated")
    add("--quick", action="store_true", help="one task of each axis, on one seed")
    add("--record", metavar="DIR", help="also write the results here, in the form of the shipped references")
    _running(parser)


def _running(parser: argparse.ArgumentParser, redo: bool = True) -> None:
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="where results go; the same command resumes from them")
    if redo:
        add("--redo", action="store_true", help="repeat runs that DIR already holds")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--jobs", type=int, default=1, metavar="N", help="processes; -1 for every core")
    place.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
