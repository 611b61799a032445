"""The `bmdp` command. Each subcommand is imported only when it runs, so that `--help` is instant."""

import io
import os
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from bmdp_agents.cli.parser import build_parser

INTERRUPTED = 130  # 128 + SIGINT, as shells report it
GYM_MAKE_NOTE = " was raised from the environment creator"  # gym.make goes on to list every argument


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else list(argv)
    parser = build_parser()
    args = parser.parse_args(words)
    if args.command is None:
        parser.print_help()
        return 0
    if getattr(args, "allow", None) or any(":" in word for word in words):
        sys.path.append(os.getcwd())  # so that module:Name finds a file in this folder
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels may not fit the terminal's encoding
    try:
        return resolve_name(f"bmdp_agents.cli.{args.handler}")(args)
    except KeyboardInterrupt:
        print("bmdp: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        if args.traceback:
            raise
        print(f"bmdp: error: {_one_line(error)}", file=sys.stderr)
        return 1


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    message = " ".join(str(error).split()).partition(GYM_MAKE_NOTE)[0]
    if isinstance(error, ValueError | TypeError | ImportError | OSError) and message:
        return message
    return f"{type(error).__name__}: {message} (--traceback shows where)"
