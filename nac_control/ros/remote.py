"""A node that asks a running guard to arm, to stop, or how it is."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from nac_control.control.holds import LISTENING
from nac_control.control.pairing import GuardStatus
from nac_control.errors import RunError
from nac_control.ros import wire
from nac_control.ros.namespace import domain
from nac_control.ros.spin import Spinner
from nac_control.ros.transport import prepare_transport

PATIENCE = 8.0  # s for discovery and the answer
RETRY = 0.3  # s; an answer is lost if it comes before discovery is done
CUT_POWER = ". If the motor may be running, cut its power"


@contextmanager
def remote(namespace: str) -> Iterator[Remote]:
    prepare_transport()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = Remote(namespace)
        try:
            yield node
        finally:
            node.destroy_node()
    finally:
        rclpy.shutdown()


class Remote(Node):
    def __init__(self, namespace: str) -> None:
        name = f"nac_remote_{os.getpid()}"
        super().__init__(name, namespace=namespace, enable_rosout=False, start_parameter_services=False)
        self._deadline = time.monotonic() + PATIENCE
        self._status: GuardStatus | None = None

    def stop(self) -> str:
        client: Any = self.create_client(Trigger, wire.ESTOP)
        calls: list[Any] = []
        self._wait(client.service_is_ready, CUT_POWER)
        while not (answers := [call.result() for call in calls if call.done()]):
            calls.append(client.call_async(Trigger.Request()))
            self._wait(calls[-1].done, CUT_POWER, at_most=RETRY)
        return f"{answers[0].message}{self._other_guards()}"

    def arm(self) -> str:
        client: Any = self.create_client(SetBool, wire.ARM)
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

        self.create_subscription(String, wire.GUARD_STATUS, hear, wire.NEWEST)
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
        spinner, enough = Spinner(self), time.monotonic() + at_most
        while time.monotonic() < self._deadline:
            if done() or time.monotonic() > enough:
                return
            spinner.spin(0.005)
        where = f"{self.get_namespace()}, with ROS_DOMAIN_ID {domain()}"
        raise RunError(f"no guard answers in {where}{self._other_guards()}{warning}")

    def _other_guards(self) -> str:
        places = {place for name, place in self.get_node_names_and_namespaces() if name == "nac_guard"}
        others = sorted(places - {self.get_namespace()})
        return "".join(f"; there is a guard in --namespace {place.strip('/')}" for place in others)
