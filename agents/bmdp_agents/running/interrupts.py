"""Holds Ctrl-C back until the agent is between two steps."""

import signal
import threading
import time
from types import FrameType

INSIST_SECONDS = 1.0  # launchers forward one Ctrl-C twice at once; a later one is the user insisting


class DeferredInterrupt:
    """Within this context, Ctrl-C sets `pending`, and `KeyboardInterrupt` is raised on leaving.

    A second Ctrl-C raises at once, so an environment that hangs can still be stopped. A program that
    has a handler of its own keeps it.
    """

    def __init__(self) -> None:
        self.pending = False
        self._since = 0.0
        self._installed = False

    def __enter__(self) -> "DeferredInterrupt":
        in_main_thread = threading.current_thread() is threading.main_thread()
        if in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            self._installed = True
            signal.signal(signal.SIGINT, self._note)
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._installed:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if self.pending and error_type is not KeyboardInterrupt:
            raise KeyboardInterrupt

    def _note(self, number: int, frame: FrameType | None) -> None:
        if not self.pending:
            self.pending, self._since = True, time.monotonic()
        elif time.monotonic() - self._since > INSIST_SECONDS:
            raise KeyboardInterrupt
