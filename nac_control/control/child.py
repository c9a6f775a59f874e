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
from pathlib import Path

from nac_control.signals import ENDING

HUNG_UP = (EOFError, OSError)


def python_environment() -> dict[str, str]:
    """Makes `python -m` import what this process does, whatever lies in the current folder."""
    paths = [*filter(None, sys.path), str(Path(__file__).parents[2])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(dict.fromkeys(paths)), "PYTHONSAFEPATH": "1"}


class Child:
    """Runs a module-level function in a new interpreter, and gives it the other end of `pipe`."""

    def __init__(self, function: Callable[[Connection], None], niceness: int = 0) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        arguments = [function.__module__, function.__name__, str(theirs.fileno()), str(niceness)]
        # It inherits the mask: when a whole group or service is stopped, the parent must go first.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING)
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-m", __name__, *arguments],
                pass_fds=[theirs.fileno()],
                env=python_environment(),
                stdin=subprocess.DEVNULL,
                # Out of reach of Ctrl-Z and a kill of the group; but niceness counts only within a session.
                start_new_session=not niceness,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()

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
    getattr(import_module(module), function)(Connection(int(pipe)))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
