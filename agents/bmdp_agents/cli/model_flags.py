"""The flags of `bmdp inspect`, `bmdp collect` and `bmdp fit`."""

from argparse import ArgumentParser

from bmdp_agents.cli.values import SETTINGS, at_least

COLLECT_EPISODES = 200


def inspect(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a saved agent")
    parser.add_argument("--out", required=True, metavar="DIR", help="where the tables and pictures go")
    _parts(parser)


def collect(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("env", nargs="?", metavar="ENV_ID", help="see `bmdp list`; by default the task that --policy records")
    add("--episodes", type=at_least(1), default=COLLECT_EPISODES, metavar="N", help="default: %(default)s")
    add("--out", required=True, metavar="FILE", help="the .npz file to write")
    add("--policy", metavar="FILE", help="a saved agent to play; by default actions are random")
    add("--horizon", type=at_least(1), metavar="H", help="steps in an episode")
    add("--seed", type=at_least(0), default=0, metavar="S", help="default: 0")
    add("--set", **SETTINGS, help="an argument of the environment, such as noise=0.2; may be repeated")
    _parts(parser)


def fit(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="an .npz or HDF5 file of episodes, or the id of a local Minari dataset")
    add("--save", required=True, metavar="FILE", help="where the agent goes")
    add("--horizon", type=at_least(1), metavar="H", help="by default, the one that the data records")
    add("--seed", type=at_least(0), default=0, metavar="S", help="default: 0")
    add("--agent-set", **SETTINGS, help="an argument of the agent; may be repeated")
    _parts(parser)


def _parts(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--decoder", metavar="NAME", help="the agent's: a name from `bmdp list`, or module:Name")
    add("--learner", metavar="NAME", help="the agent's: a name from `bmdp list`, or module:Name")
    add("--features", metavar="MODULE:NAME", help="the agent's fixed encoder")
