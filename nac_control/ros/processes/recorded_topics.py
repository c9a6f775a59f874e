"""The recorder's subscriptions, each in the type that the graph shows for its topic."""

import time
from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from nac_control.robot.description import Topics
from nac_control.robot.fields import FLOAT_ARRAY, JOINT_STATE
from nac_control.ros import wire
from nac_control.ros.definitions import definition
from nac_control.ros.messages import message_class
from nac_control.settings import Settings
from nac_control.settings.joints import POSITION

QUEUE = 20_000  # messages a topic: seconds of lockstep
RELIABLE = QoSProfile(depth=QUEUE)
BEST_EFFORT = QoSProfile(depth=QUEUE, reliability=ReliabilityPolicy.BEST_EFFORT)


class RecordedTopics(NamedTuple):
    """As the learner has resolved them."""

    states: Topics
    commands: Topics
    transitions: str
    goal: str
    guard_status: str


class Taps:
    def __init__(
        self,
        node: Node,
        topics: RecordedTopics,
        settings: Settings,
        on_topic: Callable[[str, str, str], None],
    ) -> None:
        """`on_topic` hears each topic's name, type and definition, before any of its messages is taken."""
        self._node, self._topics, self._settings, self._on_topic = node, topics, settings, on_topic
        self._subscriptions: dict[str, Any] = {}
        self._kinds: dict[str, str] = {}
        self._witness: Any = None
        self._witnessed = False
        # A message proves a match. A rig is never silent, and the guard repeats all but a servo's stop.
        self._unheard = {*topics.states} if settings.realtime else set()
        for topic, motors in topics.commands.items():
            if all(motor.command_interface != POSITION for motor in motors):
                self._unheard.add(topic)
        known = {topics.transitions: FLOAT_ARRAY, topics.goal: JOINT_STATE}
        known |= {t: JOINT_STATE for t, joints in topics.states.items() if not all(j.field for j in joints)}
        known |= dict.fromkeys(topics.commands if settings.sim else (), FLOAT_ARRAY)
        for topic, kind in known.items():
            self._subscribe(topic, kind)

    @property
    def connected(self) -> bool:
        """Whether nothing that is sent from now on will be missed."""
        needed = *self._topics.states, *self._topics.commands, self._topics.transitions
        return self._witnessed and not self._unheard and all(map(self._node.count_publishers, needed))

    def take(self) -> list[tuple[str, int, bytes]]:
        """The topic, time and bytes of all that has arrived, in order."""
        # A driver's clock may be anything; in lockstep only the senders' keeps each state before its command.
        clock, arrived = "received_timestamp" if self._settings.realtime else "source_timestamp", []
        for topic, subscription in self._subscriptions.items():
            while taken := subscription.handle.take_message(subscription.msg_type, True):
                arrived.append((topic, taken[1][clock] or time.time_ns(), taken[0]))
                self._unheard.discard(topic)
        return sorted(arrived, key=itemgetter(1))

    def follow_graph(self) -> None:
        for topic in self._topics.states.keys() - self._kinds.keys():
            if publishers := self._node.get_publishers_info_by_topic(topic):
                self._subscribe(topic, publishers[0].topic_type)
        if not self._settings.sim:
            for topic in self._topics.commands:
                self._follow_commands(topic)
        if not self._witnessed and self._kinds.keys() >= self._topics.commands.keys():
            self._hear_guard()

    def _follow_commands(self, topic: str) -> None:
        """The guard takes its type from the subscribers, so we offer only one that another offers too."""
        node, ours = self._node, self._kinds.get(topic)
        listeners = wire.endpoints(node.get_subscriptions_info_by_topic(topic))
        offered = {end.type for end in listeners if end.node != node.get_fully_qualified_name()}
        sent = {end.topic_type for end in node.get_publishers_info_by_topic(topic)}
        if ours and offered and (ours not in offered or (sent and ours not in sent)):
            node.destroy_subscription(self._subscriptions.pop(topic))
            del self._kinds[topic]
        if topic not in self._kinds and offered & sent:
            self._subscribe(topic, min(offered & sent))

    def _hear_guard(self) -> None:
        """Subscriptions are announced in order: a guard that this last one hears knows of those before it."""
        if not self._witness:
            status = self._topics.guard_status
            self._witness = self._node.create_subscription(String, status, lambda _: None, wire.NEWEST)
        elif self._witness.handle.take_message(String, True):
            self._witnessed = self._node.destroy_subscription(self._witness)

    def _subscribe(self, topic: str, kind: str) -> None:
        qos = BEST_EFFORT if self._settings.realtime and topic in self._topics.states else RELIABLE
        self._on_topic(topic, kind, definition(kind))
        self._kinds[topic] = kind
        self._subscriptions[topic] = self._node.create_subscription(
            message_class(kind), topic, lambda _: None, qos, raw=True
        )
