"""Subscriptions to the topics that the joints are read from, whatever their types turn out to be."""

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile

from nac_control.errors import InputError
from nac_control.robot.description import Topics, state_topics
from nac_control.robot.fields import JOINT_STATE, Reader, Readings
from nac_control.robot.wiring import Endpoint
from nac_control.ros import wire
from nac_control.ros.messages import check_readable, message_class
from nac_control.settings import Settings

SEARCH_PERIOD = 0.1  # s


def remapped(node: Node, topics: Topics) -> Topics:
    found: Topics = {}
    for topic, joints in topics.items():
        found.setdefault(node.resolve_topic_name(topic), []).extend(joints)
    return found


def stamped(readings: Readings, subscription: Any, sim_clock: Any = None) -> Readings:
    """By when they were sent, if not by the driver: a busy process takes messages in bursts."""
    if readings.stamp:
        return readings
    nanoseconds = sim_clock.now().nanoseconds if sim_clock else subscription.message_info["source_timestamp"]
    return readings._replace(stamp=nanoseconds * 1e-9)


class Sensors:
    """Call `connect` often. A topic with a `field` is subscribed to once the graph shows its type."""

    def __init__(
        self, node: Node, settings: Settings, hear: Callable[[Readings], None], qos: QoSProfile = wire.SENSOR
    ) -> None:
        self.topics = remapped(node, state_topics(settings))
        self.problem = ""
        """Why a topic's messages cannot be read."""
        self._node, self._hear, self._qos = node, hear, qos
        self._subscribed: dict[str, Any] = {}
        self._next_search, self._sim_clock = -math.inf, node.get_clock() if settings.use_sim_time else None
        for topic, joints in self.topics.items():
            if not all(joint.field for joint in joints):
                self._subscribe(topic, JOINT_STATE)

    def hang_up(self) -> None:
        """For one who only wants to know the sources."""
        for subscription in self._subscribed.values():
            self._node.destroy_subscription(subscription)

    def sources(self) -> dict[str, list[Endpoint]]:
        """The publishers of each topic."""
        return {
            topic: wire.endpoints(self._node.get_publishers_info_by_topic(topic), topic)
            for topic in self.topics
        }

    def connect(self) -> None:
        if len(self._subscribed) < len(self.topics) and time.monotonic() >= self._next_search:
            self.survey(self.sources())

    def survey(self, sources: dict[str, list[Endpoint]]) -> None:
        self._next_search, self.problem = time.monotonic() + SEARCH_PERIOD, ""
        for topic, publishers in sources.items():
            problem = ""
            for kind in dict.fromkeys(end.type for end in publishers):
                try:
                    check_readable(self.topics[topic], kind)
                except InputError as error:
                    problem = str(error)
                    continue
                if topic not in self._subscribed:
                    self._subscribe(topic, kind)
                break
            else:
                self.problem = self.problem or problem

    def _subscribe(self, topic: str, kind: str) -> None:
        elsewhere = [
            joint.joint for other, joints in self.topics.items() if other != topic for joint in joints
        ]
        read, hear = Reader(self.topics[topic], elsewhere), self._hear

        def on_message(message: Any) -> None:
            hear(stamped(read(message), subscription, self._sim_clock))

        subscription = self._node.create_subscription(message_class(kind), topic, on_message, self._qos)
        self._subscribed[topic] = subscription
