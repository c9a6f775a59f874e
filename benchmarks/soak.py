"""Control at 100 Hz with `fac` fitting all along, beside bare rclpy relays that run at the same time.

This process is the driver of both, half a period apart, and times each state until its command is back.
Its pole sways by itself and never falls, so that every state has a deadline: the next state.
"""

import argparse
import gc
import math
import os
import random
import sys
import time

import numpy as np
import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from nac_control.bench.nodes import launched
from nac_control.bench.relay import bare_relays
from nac_control.ros import wire
from nac_control.ros.spin import Spinner

PERIOD = 0.01  # s
WARM_UP = 200  # answered states that are not counted
SAMPLES = 10  # of memory


class Line:
    """One state topic and the command topic that answers it."""

    def __init__(self, node: Node, namespace: str) -> None:
        self.latencies: list[float] = []
        """One for each state; infinite if no force came before the next state."""
        self.answered = 0
        self._sent_at = 0.0
        self._state = JointState(name=["slider_to_cart", "cart_to_pendulum"])
        self._states = node.create_publisher(JointState, f"/{namespace}/joint_states", wire.SENSOR)
        node.create_subscription(Float64MultiArray, f"/{namespace}/commands", self._on_command, wire.ALL)

    def send(self) -> None:
        now = time.monotonic()
        wire.set_stamp(self._state.header.stamp, now)
        self._state.position = [0.3 * math.sin(now) + random.gauss(0, 1e-3), 0.1 * math.sin(2.3 * now)]
        self._state.velocity = [0.3 * math.cos(now), 0.23 * math.cos(2.3 * now) + random.gauss(0, 0.02)]
        self.latencies.append(math.inf)
        self._sent_at = time.monotonic()
        self._states.publish(self._state)

    def _on_command(self, command: Float64MultiArray) -> None:
        if command.data[0] and math.isinf(self.latencies[-1]):
            self.latencies[-1] = time.monotonic() - self._sent_at
            self.answered += 1

    def row(self, name: str) -> str:
        latencies = 1000 * np.array(self.latencies)
        missed = np.isinf(latencies)
        median, p99 = np.quantile(latencies, [0.5, 0.99], method="higher")
        return (
            f"| {name} | {missed.sum()} of {len(missed)} ({missed.mean():.3%}) | {median:.2f} | {p99:.2f} |"
        )


def drive(spinner: Spinner, lines: list[Line], periods: int) -> None:
    turn, due = PERIOD / len(lines), time.monotonic()
    for line in lines * periods:
        due = max(due + turn, time.monotonic() + 0.9 * turn)  # no burst after a stall of this process
        line.send()
        while (left := due - time.monotonic()) > 0:
            spinner.spin(left)


def descendant(word: str) -> psutil.Process:
    return next(child for child in psutil.Process().children(recursive=True) if word in child.cmdline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10.0)
    seconds = 60 * parser.parse_args().minutes
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    rclpy.init()
    ours, bare = f"nac_soak_{os.getpid()}", f"bare_soak_{os.getpid()}"
    node, health = rclpy.create_node("driver"), {}
    lines = [Line(node, ours), Line(node, bare)]
    node.create_service(Trigger, f"/{ours}/reset", lambda *_: Trigger.Response(success=True))
    node.create_subscription(
        DiagnosticArray,
        "/diagnostics",
        lambda report: health.update({each.key: each.value for each in report.status[0].values}),
        10,
    )
    spinner = Spinner(node)
    settings = {"task": "cartpole", "algorithm": "fac", "control_rate": 1 / PERIOD, "sim": False, "arm": True}
    # With a limit on the pole this would count as a balance, in which fits end as exploration fades.
    settings |= {"max_force": 10.0, "cart.limit": 1.0, "pole.limit": math.inf}
    with bare_relays(bare), launched(ours, **settings) as graph:
        while min(line.answered for line in lines) < WARM_UP:
            graph.require_running()
            drive(spinner, lines, 10)
        words = {"learner": "nac_learner", "guard": "nac_guard", "fitter": "nac_control.training.fitter"}
        processes = {name: descendant(word) for name, word in words.items()}
        memory: dict[str, list[int]] = {name: [] for name in processes}
        gc.disable()
        drive(spinner, lines, 10)
        for line in lines:
            del line.latencies[:-1]  # the last state may still be answered
        for sample in range(1, SAMPLES + 1):
            drive(spinner, lines, round(seconds / SAMPLES / PERIOD))
            for name, process in processes.items():
                memory[name].append(process.memory_info().rss >> 20)
            print(f"{sample} of {SAMPLES}", lines[0].row("ours"), lines[1].row("bare"), file=sys.stderr)
        fitting = processes["fitter"].cpu_times().user

    print("| Path | Deadlines missed | Median, ms | p99, ms |\n|---|---|---|---|")
    print(lines[0].row("learner and guard"), lines[1].row("two bare relays"), sep="\n")
    print(f"\n{health['fits']} fits in {fitting:.0f} CPU s; own count: {health['missed_deadlines']} missed")
    for name, sizes in memory.items():
        print(f"{name}, MiB at each tenth of the run: {', '.join(map(str, sizes))}")


if __name__ == "__main__":
    main()
