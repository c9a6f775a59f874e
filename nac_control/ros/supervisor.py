"""Starts a graph where `launch` is not installed, and leaves no process behind."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack
from typing import IO

from nac_control.control.child import python_environment
from nac_control.errors import RunError
from nac_control.ros.graph import PACKAGE, Graph, Process
from nac_control.signals import ENDING, handling

POLL_PERIOD = 0.02  # s
PATIENCE = 20.0  # s for a node to save and exit


def supervise(
    graph: Graph, output: IO[bytes] | None = None, watch: Callable[[], None] = lambda: time.sleep(POLL_PERIOD)
) -> int:
    """Call `watch` until an essential process ends or a signal comes. Gives the exit code."""
    environment = {
        "RCUTILS_CONSOLE_OUTPUT_FORMAT": "[{severity}] [{name}] {message}",
        **python_environment(),
        **graph.environment,
    }
    started: dict[Process, subprocess.Popen[bytes]] = {}
    signals: list[int] = []

    def stop(number: int, _: object) -> None:
        signals.append(number)
        for child in started.values():
            child.terminate()

    with handling(stop, lambda _: True), ExitStack() as cleanup:
        cleanup.callback(_stop, started.values())
        for process in graph.processes:
            started[process] = subprocess.Popen(
                _command(process, graph.settings.namespace),
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        essential = {process.executable: child for process, child in started.items() if process.essential}
        while not signals and all(child.poll() is None for child in essential.values()):
            watch()
    for name, child in essential.items():
        if child.returncode < 0 and -child.returncode not in ENDING:
            raise RunError(
                f"{name} was killed by {signal.Signals(-child.returncode).name}, so the run has stopped"
            )
    return max(0, *(child.returncode for child in essential.values()))  # a node that fails has said why


def _command(process: Process, namespace: str) -> list[str]:
    ours = [sys.executable, "-m", "nac_control.ros.main"] if process.package == PACKAGE else []
    return [*ours, process.executable, *process.arguments, "--ros-args", "-r", f"__ns:=/{namespace}"]


def _stop(children: Collection["subprocess.Popen[bytes]"]) -> None:
    for child in children:
        child.terminate()
        child.send_signal(signal.SIGCONT)  # one that was stopped can then save and exit too
    deadline = time.monotonic() + PATIENCE
    for child in children:
        try:
            child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
