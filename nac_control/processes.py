"""Starting and ending the processes that this package runs."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from nac_control.signals import ENDING

HUNG_UP = (EOFError, OSError)
SAVING_SECONDS = 20.0


def python(module: str, *words: object) -> list[str]:
    return [sys.executable, "-m", module, *map(str, words)]


def flags(given: Mapping[str, Any]) -> list[str]:
    return [f"--{name}={value}" for name, value in given.items()]


def start(
    command: Sequence[str], variables: Mapping[str, str] = {}, **options: Any
) -> subprocess.Popen[bytes]:
    """A Python among them imports what this process does, whatever lies in the current folder."""
    paths = dict.fromkeys([*filter(None, sys.path), str(Path(__file__).parents[1])])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths), "PYTHONSAFEPATH": "1", **variables}
    return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, **options)


def reap(processes: Iterable[subprocess.Popen[bytes]], patience: float) -> None:
    """Give them `patience` seconds to finish, and then kill them."""
    deadline = time.monotonic() + patience
    for process in processes:
        try:
            process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def stop(processes: Collection[subprocess.Popen[bytes]]) -> None:
    """Let nodes save and exit."""
    for process in processes:
        process.terminate()
        process.send_signal(signal.SIGCONT)  # for one that was stopped
    reap(processes, SAVING_SECONDS)


@contextmanager
def running(
    command: Sequence[str], variables: Mapping[str, str] = {}, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    process = start(command, variables, **options)
    try:
        yield process
    finally:
        stop([process])


def exit_with(parent: int) -> None:
    """For a process whose work may have long to go when its parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class Child:
    """Runs a module-level function in a new interpreter, and gives it the other end of `pipe`.

    It outlives a signal to its parent, and learns of the parent's end from the closed pipe.
    """

    def __init__(self, function: Callable[[Connection], None], niceness: int = 0) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        command = python(__name__, function.__module__, function.__name__, theirs.fileno(), niceness)
        # It inherits the mask: when a whole group or service is stopped, the parent must go first.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING)
        try:
            # Out of reach of Ctrl-Z and a kill of the group; but niceness counts only within a session.
            self.process = start(command, pass_fds=[theirs.fileno()], start_new_session=not niceness)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()

    def close(self, patience: float) -> None:
        self.pipe.close()
        reap([self.process], patience)


def _serve(module: str, function: str, pipe: str, niceness: str) -> None:
    os.nice(int(niceness))
    getattr(import_module(module), function)(Connection(int(pipe)))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
