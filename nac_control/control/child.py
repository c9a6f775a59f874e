"""A helper process that outlives a signal to its parent, and learns of the parent's end from a closed pipe."""

from __future__ import annotations

import multiprocessing
import signal
import subprocess
import sys
from multiprocessing.connection import Connection

HUNG_UP = (EOFError, ConnectionError)


class Child:
    """Runs `python -m module`, whose `connect()` gives it the other end of `pipe`."""

    def __init__(self, module: str) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        with theirs:
            # Its own session keeps Ctrl-C, Ctrl-Z and a kill of the parent's whole group away from it.
            self.process = subprocess.Popen(
                [sys.executable, "-m", module, str(theirs.fileno())],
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


def connect() -> Connection:
    """In the child: the pipe to the parent."""
    for number in (signal.SIGINT, signal.SIGTERM):  # when a whole service is stopped, the parent goes first
        signal.signal(number, signal.SIG_IGN)
    return Connection(int(sys.argv[1]))
