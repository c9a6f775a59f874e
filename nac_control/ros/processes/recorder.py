"""The process that writes a run's rosbag, so that a slow or full disk never delays a control step."""

import contextlib
import time
from multiprocessing.connection import Connection
from operator import itemgetter
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from nac_control.processes import HUNG_UP, Child
from nac_control.ros.spin import helper_node
from nac_control.settings import Settings
from nac_control.storage.bags import cdr
from nac_control.storage.bags.transitions import TOPIC

POLL_PERIOD = 0.05  # s
QUEUE = 20_000  # messages a topic: seconds of lockstep


class Recorder:
    """The learner's end."""

    def __init__(self, node: Node, settings: Settings, folder: Path, reserve: int) -> None:
        self._ready = False
        self.failure = ""
        self._logger = node.get_logger()
        topics = [*map(node.resolve_topic_name, (settings.state_topic, settings.command_topic, TOPIC))]
        self._child = Child(serve)
        self._child.pipe.send((node.get_namespace(), topics, folder, settings.realtime, reserve))

    def poll(self) -> bool:
        """Hear from it. False while it is neither recording nor has failed."""
        if self.failure or not self._child.pipe.poll():
            return self._ready
        try:
            self.failure = self._child.pipe.recv()
        except HUNG_UP:
            self.failure = "the recording has stopped: its process died"
        self._ready = True
        if self.failure:
            self._logger.error(self.failure)
        return True

    def close(self) -> None:
        self._child.close(patience=4.0)


def serve(learner: Connection) -> None:
    namespace, *job = learner.recv()
    with helper_node("nac_recorder", namespace) as node:
        _record(learner, node, *job)


def _record(
    learner: Connection, node: Node, topics: list[str], folder: Path, realtime: bool, reserve: int
) -> None:
    from nac_control.storage.bags.writer import BagWriter

    states, commands, _ = topics
    reliable = QoSProfile(depth=QUEUE)
    sensor = QoSProfile(depth=QUEUE, reliability=ReliabilityPolicy.BEST_EFFORT) if realtime else reliable
    arrays: Any = Float64MultiArray, reliable
    subscriptions: dict[str, Any] = {
        topic: node.create_subscription(kind, topic, lambda _: None, qos, raw=True)
        for topic, (kind, qos) in zip(topics, [(JointState, sensor), arrays, arrays], strict=True)
    }
    # A driver's clock may be anything; in lockstep only the senders' keeps each state before its command.
    clock = "received_timestamp" if realtime else "source_timestamp"

    def tell(news: str) -> None:
        with contextlib.suppress(*HUNG_UP):
            learner.send(news)

    def write_what_arrived() -> set[str]:
        arrived = []
        for topic, subscription in subscriptions.items():
            while taken := subscription.handle.take_message(subscription.msg_type, True):
                arrived.append((topic, taken[1][clock] or time.time_ns(), taken[0]))
        for message in sorted(arrived, key=itemgetter(1)):
            bag.write(*message)
        if not arrived:
            bag.flush()
        return {topic for topic, _, _ in arrived}

    bag = BagWriter(folder, dict.fromkeys(topics, cdr.FLOAT_ARRAY) | {states: cdr.JOINT_STATE}, tell, reserve)
    # Only a message proves a match. The guard repeats its zero, and a real rig is never silent.
    awaited = {commands, states} if realtime else {commands}
    while (awaited or not all(map(node.count_publishers, subscriptions))) and not learner.poll(POLL_PERIOD):
        awaited -= write_what_arrived()
    tell("")
    while not learner.poll(POLL_PERIOD):  # the learner says nothing more until it hangs up
        write_what_arrived()
    time.sleep(4 * POLL_PERIOD)  # for the last transition and the last zero
    write_what_arrived()
    bag.close()
