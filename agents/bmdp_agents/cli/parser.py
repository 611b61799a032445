"""The command line's grammar."""

import argparse
from typing import NoReturn

from bmdp_agents.cli import comparing_flags, model_flags, sweep_flags
from bmdp_agents.cli.values import SETTINGS, add_budget, at_least

TRAIN_EPISODES = 200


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
    model_flags.inspect(command("inspect", "inspection:inspect", "write out and draw a saved agent's model"))
    model_flags.collect(command("collect", "logged:collect", "record episodes in a file"))
    model_flags.fit(command("fit", "logged:fit", "fit an agent to recorded episodes, with no environment"))
    sweep_flags.bench(
        command("bench", "sweeps:bench", "run a sweep of agents, environments, horizons and seeds")
    )
    sweep_flags.report(command("report", "sweeps:report", "make tables and figures from a sweep's results"))
    comparing_flags.tune(
        command("tune", "comparing:tune", "search for the settings with which an agent does best")
    )
    comparing_flags.score(command("score", "comparing:score", "run a fixed battery and draw a scorecard"))
    return parser


def _train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("env", metavar="ENV_ID", nargs="?", help="see `bmdp list`; with --resume, the saved one by default")
    add_budget(parser, f"how many to train for (default: {TRAIN_EPISODES})")
    add("--agent", metavar="NAME", help="a name from `bmdp list`, or module:Name (default: decoding)")
    add("--agent-set", **SETTINGS, help="an argument of the agent; may be repeated")
    add("--save", metavar="FILE", help="save the agent, also after Ctrl-C or SIGTERM")
    add("--resume", metavar="FILE", help="go on with a saved agent")
    _single_agent(parser)


def _eval(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a saved agent")
    add("env", metavar="ENV_ID", nargs="?", help="by default, the one that `bmdp train` saved it with")
    add("--episodes", type=at_least(1), default=1000, metavar="N", help="how many to play (default: 1000)")
    add("--video", metavar="FILE", help="record a few episodes of the policy as an MP4 file")
    _single_agent(parser)


def _single_agent(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--horizon", type=at_least(1), metavar="H", help="steps in an episode")
    add("--seed", type=at_least(0), default=0, metavar="S", help="default: 0")
    add("--set", **SETTINGS, help="an argument of the environment, such as noise=0.2; may be repeated")
    add("--decoder", metavar="NAME", help="a name from `bmdp list`, or module:Name")
    add("--learner", metavar="NAME", help="a name from `bmdp list`, or module:Name")
    add("--features", metavar="MODULE:NAME", help="a fixed encoder in front of the decoder")
    add("--plot", metavar="FILE", help="diagnose decoding and exploration, and draw the result")
