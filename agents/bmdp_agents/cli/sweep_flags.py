"""The flags of the commands that compare agents."""

import argparse

from bmdp_agents.cli.values import SETTINGS, VARIED, add_budget, at_least, factor, list_of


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
    add("--trials", type=at_least(1), metavar="N", help="settings of each baseline to try on each task")
    add(
        "--reference",
        nargs="?",
        const="",
        metavar="FILE",
        help="show these results beside the runs (default: the sweep's own)",
    )
    add("--record", metavar="FILE", help="also write the results here, as reference results")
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


def _running(parser: argparse.ArgumentParser, redo: bool = True) -> None:
    add = parser.add_argument
    add("--out", required=True, metavar="DIR", help="where results go; the same command resumes from them")
    if redo:
        add("--redo", action="store_true", help="repeat runs that DIR already holds")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--jobs", type=int, default=1, metavar="N", help="processes; -1 for every core")
    place.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers")
