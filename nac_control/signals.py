"""The signals that end a process, made to pass through its cleanup."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


@contextmanager
def handling(handler: Callable[..., Any], takes_over: Callable[[Any], bool]) -> Iterator[None]:
    """Give `handler` each ending signal whose present handler it `takes_over`."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [number for number in ENDING if on_main_thread and takes_over(signal.getsignal(number))]
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


@contextmanager
def interrupting(stop: Callable[[], None] = lambda: None) -> Iterator[None]:
    """A signal that would kill the process on the spot acts as Ctrl-C does, so that `finally` blocks run.

    Python drops an exception in a finalizer or a C callback, so `stop` is called too, to end the work.
    """
    caught = []

    def interrupt(number: int, _: object) -> None:
        caught.append(number)
        stop()
        raise KeyboardInterrupt

    with handling(interrupt, lambda present: present in (signal.SIG_DFL, signal.default_int_handler)):
        yield
    if caught:
        raise KeyboardInterrupt
