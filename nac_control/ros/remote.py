"""A node that asks a running guard to arm, to stop, or how it is."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from nac_control.errors import RunError
from nac_control.robot.holds import LISTENING
from nac_control.robot.pairing import GuardStatus
from nac_control.ros import wire
from nac_control.ros.processes.namespace import domain
from nac_control.ros.spin import Spinner, helper_node

PATIENCE = 8.0  # s for discovery and the answer
RETRY = 0.3  # s; an answer is lost if it comes before discovery is done
CUT_POWER = ". If the motor may be running, cut its power"


@contextmanager
def remote(namespace: str) -> Iterator["Remote"]:
    with helper_node(f"nac_remote_{os.getpid()}", namespace) as node:
        yield Remote(node)


class Remote:
    def __init__(self, node: Node) -> None:
        self._node, self.namespace = node, node.get_namespace()
        self._deadline = time.monotonic() + PATIENCE
        self._status: GuardStatus | None = None

    def stop(self) -> str:
        client: Any = self._node.create_client(Trigger, wire.ESTOP)
        calls: list[Any] = []
        self._wait(client.service_is_ready, CUT_POWER)
        while not (answers := [call.result() for call in calls if call.done()]):
            calls.append(client.call_async(Trigger.Request()))
            self._wait(calls[-1].done, CUT_POWER, at_most=RETRY)
        return f"{answers[0].message}{self._other_guards()}"

    def arm(self) -> str:
        client: Any = self._node.create_client(SetBool, wire.ARM)
        self.status()
        self._wait(client.service_is_ready)
        try:
            return self._ask_to_arm(client)
        except KeyboardInterrupt:  # whoever gives up waiting does not expect the motor to start
            self._deadline = time.monotonic() + PATIENCE
            self._wait(client.call_async(SetBool.Request(data=False)).done, CUT_POWER)
            raise

    def status(self) -> GuardStatus:
        def hear(message: String) -> None:
            self._status = wire.read_status(message, GuardStatus)

        self._node.create_subscription(String, wire.GUARD_STATUS, hear, wire.NEWEST)
        self._wait(lambda: self._status)
        assert self._status
        return self._status

    def _ask_to_arm(self, client: Any) -> str:
        """Once only, since a repeat could undo a stop that came between."""
        call, asked = client.call_async(SetBool.Request(data=True)), time.monotonic()
        self._status = None
        self._wait(
            lambda: call.done() or (time.monotonic() > asked + RETRY and self._status and self._status.armed)
        )
        if call.done() and not call.result().success:
            raise RunError(call.result().message)
        answer = str(call.result().message) if call.done() else "armed"
        if LISTENING in answer or not call.done():
            self._confirm_armed()
        return answer.removesuffix(f"; {LISTENING}")

    def _confirm_armed(self) -> None:
        """The guard may yet find a pressed button or a rival."""
        self._deadline = time.monotonic() + PATIENCE
        self._wait(lambda: self._status and not self._status.listening)
        if self._status and not self._status.armed:
            raise RunError(f"cannot arm: {self._status.reason}")

    def _wait(self, done: Callable[[], object], warning: str = "", at_most: float = PATIENCE) -> None:
        left = self._deadline - time.monotonic()
        if not Spinner(self._node).until(done, min(left, at_most)) and left <= at_most:
            where = f"{self.namespace}, with ROS_DOMAIN_ID {domain()}"
            raise RunError(f"no guard answers in {where}{self._other_guards()}{warning}")

    def _other_guards(self) -> str:
        places = {place for name, place in self._node.get_node_names_and_namespaces() if name == "nac_guard"}
        others = sorted(places - {self.namespace})
        return "".join(f"; there is a guard in --namespace {place.strip('/')}" for place in others)
