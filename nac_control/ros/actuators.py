"""Publishers on the topics that the motors are commanded on."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from rclpy.node import Node

from nac_control.robot.description import command_topics
from nac_control.robot.holds import RELEASE
from nac_control.ros import wire
from nac_control.ros.messages import Writer, message_class
from nac_control.ros.sensors import remapped
from nac_control.settings import Settings
from nac_control.settings.joints import Joint


class Actuators:
    """The guard has one, and its deadman another. A topic is opened once its type is known."""

    def __init__(self, node: Node, settings: Settings, topics: Mapping[str, Sequence[Joint]] = {}) -> None:
        """`topics` are those of the settings as another node has resolved them."""
        self.topics = topics or remapped(node, command_topics(settings))
        self.kinds: dict[str, str] = {}
        self.publishers: dict[str, Any] = {}
        self._node, self._qos = node, wire.NEWEST if settings.realtime else wire.ALL
        self._writers: dict[str, Writer] = {}
        order = [motor.name for motor in settings.driven]
        self._places = {
            topic: [order.index(each.name) for each in motors] for topic, motors in self.topics.items()
        }

    def open(self, kinds: Mapping[str, str]) -> None:
        for topic, kind in kinds.items() - self.kinds.items():
            self._writers[topic] = Writer(self.topics[topic], kind)
            if topic in self.publishers:
                self._node.destroy_publisher(self.publishers[topic])
            self.publishers[topic] = self._node.create_publisher(message_class(kind), topic, self._qos)
            self.kinds[topic] = kind

    def send(self, commands: Sequence[float], now: float = 0.0, but: Sequence[str] = ()) -> None:
        """One for each motor, on all topics `but` some. A topic with a NaN among its own stays silent."""
        for topic, publisher in self.publishers.items():
            own = [commands[place] for place in self._places[topic]]
            if topic not in but and math.isfinite(sum(own)):
                publisher.publish(self._writers[topic](own, now))

    def release(self, commands: Sequence[float], but: Sequence[str]) -> None:
        """In lockstep: a stop under which no time passes."""
        message = wire.labelled_array(RELEASE)
        message.data = commands
        for topic, publisher in self.publishers.items():
            if topic not in but and math.isfinite(sum(commands)):
                publisher.publish(message)
