"""The process that writes a run's rosbag, so that a slow or full disk never delays a control step."""

import contextlib
import time
from multiprocessing.connection import Connection
from pathlib import Path

from rclpy.node import Node

from nac_control.errors import InputError
from nac_control.processes import HUNG_UP, Child
from nac_control.robot.description import command_topics, state_topics
from nac_control.ros import wire
from nac_control.ros.processes.recorded_topics import RecordedTopics, Taps
from nac_control.ros.sensors import remapped
from nac_control.ros.spin import helper_node
from nac_control.settings import Settings
from nac_control.storage.bags.transitions import TOPIC

POLL_PERIOD = 0.05  # s


class Recorder:
    """The learner's end."""

    def __init__(self, node: Node, settings: Settings, folder: Path, reserve: int) -> None:
        self._ready = False
        self.failure = ""
        self._logger = node.get_logger()
        states, commands = (remapped(node, of(settings)) for of in (state_topics, command_topics))
        topics = RecordedTopics(
            states, commands, *map(node.resolve_topic_name, (TOPIC, wire.GOAL, wire.GUARD_STATUS))
        )
        self._child = Child(serve)
        self._child.pipe.send((node.get_namespace(), topics, settings, folder, reserve))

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
    learner: Connection, node: Node, topics: RecordedTopics, settings: Settings, folder: Path, reserve: int
) -> None:
    from nac_control.storage.bags.writer import BagWriter

    def tell(news: str) -> None:
        with contextlib.suppress(*HUNG_UP):
            learner.send(news)

    def write_what_arrived() -> None:
        arrived = taps.take()
        for message in arrived:
            bag.write(*message)
        if not arrived:
            bag.flush()

    bag, ready = BagWriter(folder, {}, tell, reserve), False
    try:
        taps = Taps(node, topics, settings, bag.add_topic)
        while not learner.poll(POLL_PERIOD):  # the learner says nothing more until it hangs up
            write_what_arrived()
            taps.follow_graph()
            if not ready and (ready := taps.connected):
                tell("")
        time.sleep(4 * POLL_PERIOD)  # for the last transition and the last stop
        write_what_arrived()
    except InputError as error:
        tell(f"recording stopped: {error}")
    bag.close()
