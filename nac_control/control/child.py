"""A helper process that outlives a signal to its parent, and learns of its end from a closed pipe."""

from __future__ import annotations

import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection

HUNG_UP = (EOFError, OSError)


class Child:
    """Runs a module-level function in a new interpreter, and gives it the other end of `pipe`."""

    def __init__(self, function: Callable[[Connection], None], niceness: int = 0) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        with theirs:
            arguments = [function.__module__, function.__name__, str(theirs.fileno()), str(niceness)]
            # Its own session keeps Ctrl-C, Ctrl-Z and a kill of the parent's whole group away from it.
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, *arguments],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                start_new_session=True,
            )

    def close(self, patience: float) -> None:
        """Hang up, give it `patience` seconds to finish, and then kill it."""
        self.pipe.close()
        try:
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


def _serve(module: str, function: str, pipe: str, niceness: str) -> None:
    os.nice(int(niceness))
    for number in (signal.SIGINT, signal.SIGTERM):  # when a whole service is stopped, the parent goes first
        signal.signal(number, signal.SIG_IGN)
    getattr(import_module(module), function)(Connection(int(pipe)))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
