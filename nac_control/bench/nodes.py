"""How fast and how large the real nodes are, for `nac bench speed`."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from std_msgs.msg import Float64MultiArray

from nac_control.bench.relay import PATIENCE, relay_steps_per_second
from nac_control.errors import InputError, RunError
from nac_control.processes import HUNG_UP, Child, flags, python, running
from nac_control.ros import wire
from nac_control.ros.spin import Spinner, helper_node
from nac_control.storage.run_folder import RunFolder


class Launched:
    """A running graph."""

    def __init__(self, process: "subprocess.Popen[bytes]", namespace: str, folder: Path) -> None:
        self._process, self._namespace, self._folder = process, namespace, folder
        self._deadline = time.monotonic() + PATIENCE

    def require_running(self) -> None:
        """Raise if it has ended, or has kept its caller waiting for too long."""
        if self._process.poll() is not None or time.monotonic() > self._deadline:
            raise RunError(f"the nodes did not run:\n{(self._folder / 'log').read_text()}")

    def steps_in_ended_episodes(self) -> int:
        with suppress(InputError):  # the learner has not made the folder yet
            return sum(episode.steps for episode in RunFolder(self._folder / "run").read_episodes())
        return 0

    def learner_peak_mib(self) -> float:
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # it has ended meanwhile
                words = (process / "cmdline").read_bytes().split(b"\0")
                if b"nac_learner" in words and f"__ns:=/{self._namespace}".encode() in words:
                    return int(re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())[0]) / 1024
        raise RunError("the learner is not running")


@contextmanager
def launched(namespace: str, **settings: Any) -> Iterator[Launched]:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("wb") as log:
        words = flags({**settings, "namespace": namespace, "out": f"{folder}/run"})
        with running(python("nac_control", "run", *words), stdout=log, stderr=log) as process:
            yield Launched(process, namespace, Path(folder))


def measure_nodes(seconds: float = 5.0) -> dict[str, float]:
    """The default launch in lockstep beside bare relays, and then in real time."""
    namespace = f"nac_bench_{os.getpid()}"
    _lockstep(f"{namespace}/warm_up", 0.0)  # compiles the kernels, which costs time and memory once
    steps_per_second, learner_mib = _lockstep(f"{namespace}/lockstep", seconds)
    return {
        "lockstep_steps_per_s": steps_per_second,
        "relay_steps_per_s": relay_steps_per_second(f"{namespace}/bare", seconds),
        "first_force_s": _seconds_to_first_force(f"{namespace}/realtime"),
        "learner_mib": learner_mib,
    }


def _lockstep(namespace: str, seconds: float) -> tuple[float, float]:
    """Timed from one episode's end to another's, by the run folder, for a subscriber would slow the nodes."""
    with launched(namespace, realtime=False, seed=1000) as graph:
        ends = [(time.monotonic(), 0)]
        while len(ends) < 4 or ends[-1][0] - ends[2][0] < seconds:  # the first fit loads its kernels
            graph.require_running()
            time.sleep(0.02)
            if (steps := graph.steps_in_ended_episodes()) > ends[-1][1]:
                ends.append((time.monotonic(), steps))
        (start, before), (end, after) = ends[2], ends[-1]
        return (after - before) / (end - start), graph.learner_peak_mib()


def _seconds_to_first_force(namespace: str) -> float:
    listener = Child(await_force)
    try:
        listener.pipe.send(namespace)
        listener.pipe.recv()
        start = time.monotonic()
        with launched(namespace, seed=1000) as graph:
            while not listener.pipe.poll(0.05):
                graph.require_running()
            return float(listener.pipe.recv() - start)
    except HUNG_UP:
        raise RunError("the process that listens for the first force has died") from None
    finally:
        listener.close(patience=5.0)


def await_force(parent: Connection) -> None:
    """In a process of its own, for it must be quick to find, while the relays keep ROS's defaults."""
    with helper_node("stopwatch", parent.recv()) as node, suppress(*HUNG_UP):
        forces: list[float] = []
        node.create_subscription(Float64MultiArray, "commands", lambda out: forces.extend(out.data), wire.ALL)
        parent.send(None)
        Spinner(node).until(lambda: any(forces) or parent.poll(), PATIENCE)
        parent.send(time.monotonic())


if __name__ == "__main__":  # in a process of its own, which no earlier case has made larger or slower
    print(json.dumps(import_module("nac_control.bench.nodes").measure_nodes()))  # which a child can import
