"""The process that zeroes the force when the guard cannot: killed, crashed or stopped.

A driver keeps its last force, and a new publisher takes too long to be discovered. So this one is matched
with the driver before any force is allowed, and stays silent for as long as the guard's heart beats.
"""

import contextlib
import os
import time
from multiprocessing.connection import Connection
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Float64MultiArray

from nac_control.errors import RunError
from nac_control.processes import HUNG_UP, Child
from nac_control.ros import wire
from nac_control.ros.spin import helper_node

ZERO = Float64MultiArray(data=[0.0])
LAST_ZEROS = 5  # repeated, for a best-effort driver may lose one
ZERO_PERIOD = 0.04  # s


class Deadman:
    """The guard's end. Building it waits until the process is up."""

    def __init__(self, namespace: str, topic: str, timeout: float) -> None:
        self.listeners: list[bytes] = []
        """The ids of the subscriptions that its zeros would reach."""
        self._child = Child(serve)
        try:
            self._child.pipe.send((namespace, topic, timeout))
            self.publisher_id: bytes = self._child.pipe.recv()
        except HUNG_UP:
            raise RunError("the deadman process did not start, and no force is allowed without it") from None
        os.set_blocking(self._child.pipe.fileno(), False)

    def beat(self) -> bool:
        """Tell it that the guard lives. False if it has itself died, or long stopped listening."""
        pipe = self._child.pipe
        try:
            pipe.send_bytes(b"")
            while pipe.poll():
                self.listeners = pipe.recv()
        except HUNG_UP:
            return False
        return True

    def close(self) -> None:
        self._child.close(patience=2.0)


def serve(guard: Connection) -> None:
    with contextlib.suppress(*HUNG_UP):
        namespace, topic, timeout = guard.recv()
        with helper_node(f"nac_deadman_{os.getpid()}", namespace) as node:
            commands = node.create_publisher(Float64MultiArray, topic, wire.NEWEST)
            try:
                _watch(guard, node, commands, timeout)
            finally:
                for _ in range(LAST_ZEROS):
                    commands.publish(ZERO)
                    time.sleep(ZERO_PERIOD)


def _watch(guard: Connection, node: Node, commands: Any, timeout: float) -> None:
    topic, name = commands.topic_name, node.get_name()
    while not (own := [end for end in node.get_publishers_info_by_topic(topic) if end.node_name == name]):
        time.sleep(0.01)
    guard.send(bytes(own[0].endpoint_gid))
    guard.recv_bytes()
    told: list[bytes] = []
    matched, next_look = 0, 0.0
    while True:
        if matched != commands.get_subscription_count() or time.monotonic() > next_look:
            matched, next_look = commands.get_subscription_count(), time.monotonic() + wire.STATUS_PERIOD
            subscribers = wire.endpoints(node.get_subscriptions_info_by_topic(topic)) if matched else []
            if told != (listeners := [end.id for end in subscribers]):
                guard.send(told := listeners)
        if guard.poll(timeout):
            guard.recv_bytes()
        else:
            commands.publish(ZERO)
