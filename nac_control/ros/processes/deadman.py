"""The process that stops the motors when the guard cannot: killed, crashed or stopped.

A driver keeps its last command, and a new publisher takes too long to be discovered. So this one is matched
with the driver before any motion is allowed, and stays silent for as long as the guard's heart beats.
"""

import contextlib
import os
import time
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection

from rclpy.node import Node

from nac_control.errors import RunError
from nac_control.processes import HUNG_UP, Child
from nac_control.ros import wire
from nac_control.ros.actuators import Actuators
from nac_control.ros.spin import helper_node
from nac_control.settings import Settings
from nac_control.settings.joints import Joint

LAST_STOPS = 5  # repeated, for a best-effort driver may lose one
STOP_PERIOD = 0.04  # s
PATIENCE = 10.0  # s for it to open its topics


class Deadman:
    """The guard's end. Building it waits until the process is up."""

    def __init__(self, settings: Settings, topics: Mapping[str, Sequence[Joint]]) -> None:
        """`topics` are the guard's, with its remappings."""
        self.listeners: list[bytes] = []
        """The ids of the subscriptions that its stops would reach."""
        self.publishers: list[bytes] = []
        self._child = Child(serve)
        try:
            self._child.pipe.send((settings, topics))
            self._child.pipe.recv()
        except HUNG_UP:
            raise RunError("the deadman process did not start, and no motion is allowed without it") from None
        os.set_blocking(self._child.pipe.fileno(), False)

    def open(self, kinds: dict[str, str]) -> None:
        """Waits for the ids of its publishers, which would else look like a rival's."""
        self.publishers, self.listeners, deadline = [], [], time.monotonic() + PATIENCE
        with contextlib.suppress(*HUNG_UP):  # the next beat finds out
            self._child.pipe.send(kinds)
            while len(self.publishers) < len(kinds) and self._child.pipe.poll(deadline - time.monotonic()):
                self._hear()

    def beat(self, stops: Sequence[float], now: float, but: Sequence[str]) -> bool:
        """Tell it that the guard lives, and how to stop. False if it has died, or long stopped listening."""
        try:
            self._child.pipe.send((stops, now, but))
            while self._child.pipe.poll():
                self._hear()
        except HUNG_UP:
            return False
        return True

    def close(self) -> None:
        self._child.close(patience=2.0)

    def _hear(self) -> None:
        name, ids = self._child.pipe.recv()
        setattr(self, name, ids)


class _Watch:
    def __init__(self, guard: Connection, node: Node, actuators: Actuators) -> None:
        self._guard, self._node, self._actuators = guard, node, actuators
        self._stop: tuple[Sequence[float], float, Sequence[str]] | None = None
        self._told: list[bytes] = []
        self._matched, self._next_look = [0], 0.0

    def run(self, timeout: float) -> None:
        while True:
            if not self._guard.poll(timeout):
                self.stop()
            elif isinstance(news := self._guard.recv(), dict):
                self._open(news)
            else:
                self._stop = news
            self._tell_listeners()

    def stop(self) -> None:
        if self._stop:
            self._actuators.send(*self._stop)

    def _open(self, kinds: dict[str, str]) -> None:
        self._actuators.open(kinds)
        node, own = self._node, list[bytes]()
        while len(own) < len(kinds):
            time.sleep(0.005)
            ends = [
                end
                for topic in kinds
                for end in wire.endpoints(node.get_publishers_info_by_topic(topic), topic)
            ]
            own = [end.id for end in ends if end.name == node.get_name() and end.type == kinds[end.topic]]
        self._told = []
        self._guard.send(("publishers", own))

    def _tell_listeners(self) -> None:
        publishers = self._actuators.publishers
        matched = [publisher.get_subscription_count() for publisher in publishers.values()]
        if matched == self._matched and time.monotonic() < self._next_look:
            return
        self._matched, self._next_look = matched, time.monotonic() + wire.STATUS_PERIOD
        heard = [topic for topic, count in zip(publishers, matched, strict=True) if count and self._stop]
        infos = [info for topic in heard for info in self._node.get_subscriptions_info_by_topic(topic)]
        if self._told != (listeners := [end.id for end in wire.endpoints(infos)]):
            self._told = listeners
            self._guard.send(("listeners", listeners))


def serve(guard: Connection) -> None:
    with contextlib.suppress(*HUNG_UP):
        settings, topics = guard.recv()
        with helper_node(f"nac_deadman_{os.getpid()}", settings.namespace) as node:
            watch = _Watch(guard, node, Actuators(node, settings, topics))
            try:
                guard.send(None)
                watch.run(settings.watchdog_timeout)
            finally:
                for _ in range(LAST_STOPS):
                    watch.stop()
                    time.sleep(STOP_PERIOD)
