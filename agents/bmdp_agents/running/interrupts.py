"""Holds Ctrl-C and SIGTERM back until the agent is between two steps, where it can be saved."""

import os
import signal
import threading
import time
from types import FrameType
from typing import Any

INSIST_SECONDS = 1.0  # launchers forward one Ctrl-C twice at once; a later one is the user insisting


class DeferredInterrupt:
    """Within this context a signal only sets `pending`. Its handler runs at `deliver`, or on leaving.

    One that would have killed the process raises `SystemExit`, so that `finally` clauses run. A second signal
    is not held back, so an environment that hangs can still be stopped.
    """

    def __init__(self) -> None:
        self.pending = 0  # the signal's number
        self._since, self._process = 0.0, os.getpid()
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "DeferredInterrupt":
        if threading.current_thread() is threading.main_thread():
            for number in signal.SIGINT, signal.SIGTERM:
                if (handler := signal.getsignal(number)) not in (signal.SIG_IGN, None):
                    self._handlers[number] = handler
                    signal.signal(number, self._note)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            if signal.getsignal(number) == self._note:  # or else a callback has set its own
                signal.signal(number, handler)
        self.deliver()

    def deliver(self, frame: FrameType | None = None) -> None:
        """Run the handler of the signal that is pending, if any is."""
        number, self.pending = self.pending, 0
        if number and callable(self._handlers[number]):
            self._handlers[number](number, frame)
        elif number:
            raise SystemExit(128 + number)  # as shells report it

    def _note(self, number: int, frame: FrameType | None) -> None:
        if os.getpid() != self._process:  # a forked worker has inherited this handler, and would never stop
            signal.signal(number, self._handlers[number])
            signal.raise_signal(number)
        elif not self.pending:
            self.pending, self._since = number, time.monotonic()
        elif time.monotonic() - self._since > INSIST_SECONDS:
            self.deliver(frame)
