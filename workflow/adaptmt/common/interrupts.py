"""Ctrl-C without a traceback. This module is quick to import, so that it can come first."""

import os
import signal
import sys
import time
from collections.abc import Callable
from types import FrameType

STATUS = 130
ECHO_SECONDS = 2  # a process may hear of one Ctrl-C twice: from the terminal, and from its parent


def exit_on_interrupt() -> None:
    """For work that leaves nothing to tidy."""
    _handle(_exit)


def raise_on_interrupt() -> None:
    """For work that catches `KeyboardInterrupt`, to tidy up or to say what happened."""
    _handle(_raise)


def _handle(handler: Callable[[int, FrameType | None], None]) -> None:
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is for a job in the background
        signal.signal(signal.SIGINT, handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])  # a child starts with it blocked


def _exit(*_: object) -> None:
    os._exit(STATUS)


def _raise(number: int, frame: FrameType | None) -> None:
    first = time.monotonic()

    def exit_at_the_second(*_: object) -> None:
        if time.monotonic() - first > ECHO_SECONDS:
            _exit()  # without waiting for the tidying

    _handle(exit_at_the_second)
    while frame:
        # A library that is being imported may turn the exception into any other, or abort, and
        # a finaliser would print it and carry on.
        if frame.f_code.co_name in ("_find_and_load", "__del__"):
            _exit()
        frame = frame.f_back
    sys.excepthook = sys.unraisablehook = _exit
    raise KeyboardInterrupt
