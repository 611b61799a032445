"""The flags of `bmdp tune` and `bmdp score`."""

import argparse

from bmdp_agents.cli.sweep_flags import _running
from bmdp_agents.cli.values import SEARCHED, SETTINGS, add_budget, at_least, list_of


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
    add("--battery", choices=["standard", "bsuite"], default="standard", help="default: standard")
    add(
        "--quick",
        action="store_true",
        help="a task of each axis on one seed, or 3 settings of each experiment",
    )
    add("--experiments", type=list_of(str), default=[], metavar="A,B", help="only these of bsuite's")
    add("--record", metavar="DIR", help="also write the results here, in the form of the shipped references")
    _running(parser)
