"""Stopping on a signal: the work unwinds, and the exit status is 128 plus the signal's number, as in a shell."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
"""Schedulers send the last two as a warning that the time is nearly up."""
SIGNALS = [getattr(signal, name) for name in NAMES if hasattr(signal, name)]


class Stopped(SystemExit):
    """A signal asked the process to end. Ctrl-C raises KeyboardInterrupt instead."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


@dataclass
class Request:
    """The process's one request to stop.

    Attributes:
        number: The first signal received, or 0.
        held: Whether it must wait until the present work is done.
    """

    number: int = 0
    held: bool = False

    def receive(self, number: int, frame: object = None) -> None:
        insisting = self.number == number == signal.SIGINT
        self.number = self.number or number
        unwinding = isinstance(sys.exception(), Stopped | KeyboardInterrupt)
        if insisting or not (self.held or unwinding):
            self.obey()

    def obey(self) -> None:
        """Raise, if a signal has come."""
        if self.number == signal.SIGINT:
            raise KeyboardInterrupt
        if self.number:
            raise Stopped(128 + self.number)


request = Request()


@contextmanager
def stoppable(held: bool = False) -> Iterator[None]:
    """Turn signals into exceptions within the block, or with ``held`` at its end. A second Ctrl-C is never held.

    Signals that the program ignores or handles itself are left alone. The block ends with the signal's exception even
    if a library has caught it on the way, or turned it into another.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers = {number: signal.getsignal(number) for number in SIGNALS}
    taken = [number for number in SIGNALS if handlers[number] in (signal.SIG_DFL, signal.default_int_handler)]
    is_outermost = request.receive not in handlers.values()
    was_held, request.held = request.held, request.held or held
    try:
        for number in taken:
            signal.signal(number, request.receive)
        yield
    finally:
        for number in taken:
            signal.signal(number, handlers[number])
        request.held, pending = was_held, Request(request.number)
        if is_outermost:
            request.number = 0
        if not was_held:
            pending.obey()
