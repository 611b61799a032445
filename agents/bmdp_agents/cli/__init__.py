"""The `bmdp` command. Each subcommand is imported only when it runs, so that `--help` is instant."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

INTERRUPTED = 130  # 128 + SIGINT, as shells report it


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these words, by default the process's own, and return its exit status."""
    try:
        with _sigterm_as_ctrl_c():
            return _run(sys.argv[1:] if argv is None else list(argv))
    except KeyboardInterrupt:
        print("bmdp: interrupted", file=sys.stderr)
        return INTERRUPTED


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """Schedulers and `timeout` stop a job with SIGTERM, which would otherwise leave it no time to save."""
    ours = threading.current_thread() is threading.main_thread()
    if ours := ours and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _run(words: list[str]) -> int:
    from importlib import import_module

    from bmdp_agents.cli.parser import build_parser
    from bmdp_agents.cli.paths import guarding_inputs

    parser = build_parser()
    args = parser.parse_args(words)
    if args.version:
        print("bmdp-gym", import_module("bmdp_agents").__version__)
        return 0
    if args.command is None:
        parser.print_help()
        return 0
    if getattr(args, "allow", None) or any(":" in word for word in words):
        sys.path.append(os.getcwd())  # so that module:Name finds a file in this folder
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels may not fit the terminal's encoding
    try:
        module, handler = args.handler
        with guarding_inputs(args):
            return getattr(import_module(f"{__name__}.{module}"), handler)(args)
    except Exception as error:
        if _began_as_interrupt(error):
            raise KeyboardInterrupt from None
        if args.traceback:
            raise
        print(f"bmdp: error: {_one_line(error)}", file=sys.stderr)
        return 1


def _began_as_interrupt(error: BaseException | None) -> bool:
    """Compiled libraries turn a Ctrl-C during their import into an ImportError or a RuntimeError."""
    while isinstance(error, ImportError | RuntimeError):
        error = error.__cause__ or error.__context__
    return isinstance(error, KeyboardInterrupt)


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    message, link = str(error), error
    while isinstance(cause := link.__cause__ or link.__context__, Exception):
        if type(link) is type(cause) is TypeError:  # gym.make raises it again, with every argument added
            message = message.replace(str(link), str(cause)) if str(link).startswith(str(cause)) else message
        link = cause
    message = " ".join(message.split())
    if isinstance(error, ValueError | TypeError | ImportError | OSError) and message:
        return message
    return f"{type(error).__name__}: {message} (--traceback shows where)"
