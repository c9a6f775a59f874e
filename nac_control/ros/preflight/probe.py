"""The node of `nac check`. It only listens."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, repeat
from numbers import Real
from typing import Any

from rclpy.node import Node, NodeNameNonExistentError
from std_msgs.msg import String

from nac_control.errors import InputError
from nac_control.robot.description import command_topics, state_topics
from nac_control.robot.fields import (
    JOINT_STATE,
    Reader,
    Readings,
    is_quaternion,
    read_field,
    stamp_of,
)
from nac_control.robot.wiring import DISCOVERY, Endpoint
from nac_control.ros import wire
from nac_control.ros.controllers import Query
from nac_control.ros.messages import Writer, check_readable, members, message_class
from nac_control.ros.preflight.names import may_be_command, may_be_sensor
from nac_control.ros.preflight.survey import Reading, Survey, topics_of
from nac_control.ros.sensors import remapped, stamped
from nac_control.ros.spin import Spinner, helper_node
from nac_control.settings import Settings
from nac_control.settings.joints import MAX_JOINTS, Joint

DESCRIPTION = "/robot_description"


@contextmanager
def listening(namespace: str) -> Iterator["Probe"]:
    with helper_node("nac_check", namespace) as node:
        yield Probe(node)


class Probe:
    def __init__(self, node: Node) -> None:
        self.node, self.found = node, Survey()
        self.on_readings: Callable[[Readings], object] = lambda readings: None
        self._spinner, self._born = Spinner(node), time.monotonic()
        self._latest: dict[str, Any] = {}
        self._subscribed: set[str] = set()

    def survey(self, settings: Settings, seconds: float) -> Survey:
        """Of the robot that the settings describe."""
        node, found = self.node, self.found
        found.state_topics = remapped(node, state_topics(settings))
        found.command_topics = remapped(node, command_topics(settings))
        found.reset_service = settings.reset_service and node.resolve_service_name(settings.reset_service)
        self.until(
            lambda: (
                all(map(node.count_publishers, found.state_topics))
                and all(map(node.count_subscribers, found.command_topics))
            ),
            DISCOVERY,
        )
        self._listen(self._subscribe_to_joints, seconds)
        for topic, motors in found.command_topics.items():
            for kind in {end.type for end in found.subscribers.get(topic, [])}:
                self._fits(topic, kind, partial(Writer, motors))
        self._ask_controllers(list(found.command_topics))
        return found

    def explore(self, seconds: float) -> Survey:
        """Of whatever robot is there."""
        found = self.found
        self.until(lambda: False, DISCOVERY)
        self._listen(self._subscribe_to_sensors, seconds)
        commands = [topic for topic, ends in found.subscribers.items() if any(map(may_be_command, ends))]
        for topic in commands:
            with suppress(InputError):
                blank = message_class(found.subscribers[topic][0].type)()
                found.numbers.setdefault(topic, dict(_numbers(blank)))
        self._ask_controllers(commands)
        return found

    def until(self, done: Callable[[], object], seconds: float) -> bool:
        return self._spinner.until(done, seconds)

    def _listen(self, subscribe: Callable[[], None], seconds: float) -> None:
        found = self.found
        self._read_graph()
        subscribe()
        self.until(lambda: self._latest.keys() >= self._subscribed, DISCOVERY)
        self.until(lambda: False, seconds)
        self.until(lambda: False, self._born + DISCOVERY - time.monotonic())  # or a rival may go unseen
        self._read_graph()
        described = [
            topic
            for topic in topics_of(found.publishers, "std_msgs/msg/String")
            if topic.endswith(DESCRIPTION) and any(end.latched for end in found.publishers[topic])
        ]
        for topic in described:
            self.node.create_subscription(String, topic, partial(self._on_description, topic), wire.LATCHED)
        self.until(lambda: len(found.descriptions) == len(described), DISCOVERY)
        for topic, message in self._latest.items():
            found.numbers[topic] = dict(_numbers(message))

    def _subscribe_to_joints(self) -> None:
        found = self.found
        offered = [
            topic for topic in topics_of(found.publishers, JOINT_STATE) if topic not in found.state_topics
        ]
        for topic, joints in found.state_topics.items():
            elsewhere = [
                joint.joint for other, more in found.state_topics.items() if other != topic for joint in more
            ]
            kinds = sorted({end.type for end in found.publishers.get(topic, [])})
            if kinds := [kind for kind in kinds if self._fits(topic, kind, partial(check_readable, joints))]:
                self._subscribe(topic, kinds[0], Reader(joints, elsewhere))
            elif len(offered) == 1 and not any(joint.field for joint in joints):
                # The topic is wrong but there is a likely one, whose joints can be checked in the same go.
                self._subscribe(offered.pop(), JOINT_STATE, Reader(joints, elsewhere), topic)

    def _subscribe_to_sensors(self) -> None:
        for topic, ends in self.found.publishers.items():
            for end in list(filter(may_be_sensor, ends))[:1]:
                with suppress(InputError):  # its type is not installed
                    self._subscribe(topic, end.type, Reader([Joint()]) if end.type == JOINT_STATE else _timed)

    def _subscribe(self, topic: str, kind: str, read: Callable[[Any], Readings], label: str = "") -> None:
        def on_message(message: Any) -> None:
            self._latest[topic], heard = message, read(message)
            positions = dict(zip(heard.names, chain(heard.positions, repeat(math.nan)), strict=False))
            velocities = dict(zip(heard.names, heard.velocities, strict=False))
            self.found.readings.append(
                Reading(time.monotonic(), heard.stamp, positions, velocities, label or topic)
            )
            self.on_readings(stamped(heard, subscription))  # as the guard sees them

        subscription = self.node.create_subscription(message_class(kind), topic, on_message, wire.SENSOR)
        self._subscribed.add(topic)

    def _on_description(self, topic: str, message: String) -> None:
        self.found.descriptions[topic] = message.data

    def _fits(self, topic: str, kind: str, attempt: Callable[[str], object]) -> bool:
        try:
            attempt(kind)
        except InputError as error:
            self.found.misfits[topic, kind] = str(error)
        return (topic, kind) not in self.found.misfits

    def _read_graph(self) -> None:
        node, found = self.node, self.found
        for topic, _ in node.get_topic_names_and_types():
            found.publishers[topic] = self._endpoints(node.get_publishers_info_by_topic(topic), topic)
            found.subscribers[topic] = self._endpoints(node.get_subscriptions_info_by_topic(topic), topic)
        # The graph's own list of services includes those that merely have a client.
        for name, namespace in node.get_node_names_and_namespaces():
            with suppress(NodeNameNonExistentError):  # it has just left
                served = node.get_service_names_and_types_by_node(name, namespace)
                found.services |= {service: types[0] for service, types in served}

    def _endpoints(self, infos: list[Any], topic: str) -> list[Endpoint]:
        return [end for end in wire.endpoints(infos, topic) if end.name != self.node.get_name()]

    def _ask_controllers(self, topics: Sequence[str]) -> None:
        found = self.found
        asked = [
            (topic, Query(self.node, end.node))
            for topic in topics
            for end in found.subscribers.get(topic, [])
            if end.type.endswith(("MultiArray", JOINT_STATE))
            and f"{end.node}/get_parameters" in found.services
        ]
        self.until(lambda: None not in [query.answer() for _, query in asked], 2 * DISCOVERY)
        for topic, query in asked:
            if (controller := query.answer()) and any(controller):
                found.controllers.setdefault(topic, controller)


def _timed(message: Any) -> Readings:
    return Readings((), (), (), stamp_of(message))


def _numbers(value: Any, path: str = "") -> Iterator[tuple[str, float]]:
    """Each number in a message, by its field."""
    if isinstance(value, Real):
        yield from [(path, float(value))] * (not isinstance(value, bool))
    elif fields := members(type(value)):
        for name in (name for name in fields if name not in ("header", "layout")):
            yield from _numbers(getattr(value, name), f"{path}.{name}".lstrip("."))
        if is_quaternion(value):
            yield from (
                (f"{path}.{turn}".lstrip("."), read_field(value, [turn])) for turn in ("roll", "pitch")
            )
    elif not isinstance(value, str | bytes):
        for place, item in enumerate(value[:MAX_JOINTS]):
            yield from _numbers(item, f"{path}[{place}]")
