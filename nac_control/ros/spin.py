"""Starting rclpy, and the loop that runs a node."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from nac_control.ros.processes.transport import prepare_transport


class Spinner:
    """Hands a node everything that has arrived, so that it can then act on the newest.

    rclpy's executor runs one callback a turn, and rebuilds its view of the node for each, which costs more
    than a control step. Here it is left only the services and clients. Timers are not served.
    A subscription has the `message_info` of the message that its callback is given.
    """

    def __init__(self, node: Node, topics_only: bool = False) -> None:
        self._node, self._topics_only = node, topics_only
        if not topics_only:
            self._executor = SingleThreadedExecutor(context=node.context)
            self._executor.add_node(node)
        self._list_entities()

    def spin(self, timeout: float) -> None:
        """Wait up to `timeout` seconds for work, and do it all, in the order of the subscriptions."""
        if self._known != (*self._node.subscriptions, *self._node.clients):
            self._list_entities()
        waits = self._waits
        waits.clear_entities()
        for subscription in self._subscriptions:
            waits.add_subscription(subscription.handle)
        for service in self._services:
            waits.add_service(service)
        for client in self._clients:
            waits.add_client(client)
        waits.wait(max(int(timeout * 1e9), 0))
        for index, subscription in enumerate(self._subscriptions):
            if waits.is_ready("subscription", index):
                for _ in range(subscription.qos_profile.depth):  # bounded, so a flood starves nothing
                    taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
                    if taken is None:
                        break
                    message, subscription.message_info = taken
                    subscription.callback(message)
        for _ in (*waits.get_ready_entities("service"), *waits.get_ready_entities("client")):
            self._executor.spin_once(timeout_sec=0)

    def until(self, done: Callable[[], object], seconds: float) -> bool:
        """Whether it was `done` in time."""
        deadline = time.monotonic() + seconds
        while not (finished := bool(done())) and time.monotonic() < deadline:
            self.spin(0.005)
        return finished

    def _list_entities(self) -> None:
        node: Any = self._node
        self._known = *node.subscriptions, *node.clients
        self._subscriptions: list[Any] = list(node.subscriptions)
        self._services = [service.handle for service in node.services if not self._topics_only]
        self._clients = [client.handle for client in node.clients if not self._topics_only]
        self._waits = rclpy_implementation.WaitSet(
            len(self._subscriptions), 0, 0, len(self._clients), len(self._services), 0, node.context.handle
        )


def start_rclpy(arguments: Sequence[str] = ()) -> None:
    """Without rclpy's own signal handlers, which would shut it down before a last zero could be sent."""
    prepare_transport()
    rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)


@contextmanager
def helper_node(name: str, namespace: str) -> Iterator[Node]:
    """The one node of a process that has no parameters and no log."""
    start_rclpy()
    with ExitStack() as cleanup:
        cleanup.callback(rclpy.shutdown)
        node = Node(name, namespace=namespace, enable_rosout=False, start_parameter_services=False)
        cleanup.callback(node.destroy_node)
        yield node
