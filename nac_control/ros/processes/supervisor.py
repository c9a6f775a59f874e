"""Starts a graph where `launch` is not installed, and leaves no process behind."""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import IO

from nac_control import processes
from nac_control.errors import RunError
from nac_control.ros.graph import PACKAGE, Graph, Process
from nac_control.signals import ENDING, handling

POLL_PERIOD = 0.02  # s
LOG_FORMAT = "RCUTILS_CONSOLE_OUTPUT_FORMAT"


def supervise(
    graph: Graph, output: IO[bytes] | None = None, watch: Callable[[], None] = lambda: time.sleep(POLL_PERIOD)
) -> int:
    """Call `watch` until an essential process ends or a signal comes. Gives the exit code."""
    log_format = os.environ.get(LOG_FORMAT, "[{severity}] [{name}] {message}")
    variables = {LOG_FORMAT: log_format, **graph.environment}
    started: dict[Process, subprocess.Popen[bytes]] = {}
    signals: list[int] = []

    def stop(number: int, _: object) -> None:
        signals.append(number)
        for child in started.values():
            child.terminate()

    with handling(stop, lambda _: True), ExitStack() as cleanup:
        cleanup.callback(processes.stop, started.values())
        for process in graph.processes:
            words = _command(process, graph.settings.namespace)
            started[process] = processes.start(words, variables, stdout=output, stderr=output)
        essential = {process.executable: child for process, child in started.items() if process.essential}
        while not signals and all(child.poll() is None for child in essential.values()):
            watch()
    for name, child in essential.items():
        if child.returncode < 0 and -child.returncode not in ENDING:
            cause = signal.Signals(-child.returncode).name
            raise RunError(f"{name} was killed by {cause}, so the run has stopped")
    return max(0, *(child.returncode for child in essential.values()))  # a node that fails has said why


def _command(process: Process, namespace: str) -> list[str]:
    ours = processes.python("nac_control.ros.main") if process.package == PACKAGE else []
    return [*ours, process.executable, *process.arguments, "--ros-args", "-r", f"__ns:=/{namespace}"]
