"""The guard's look at the graph: who is on the robot's topics, and in which types they speak."""

from collections.abc import Sequence
from itertools import chain

from rclpy.node import Node

from nac_control.errors import InputError
from nac_control.robot.fields import FLOAT_ARRAY
from nac_control.robot.wiring import NAMELESS, Endpoint, Listeners, Wiring, sort_listeners
from nac_control.ros import wire
from nac_control.ros.actuators import Actuators
from nac_control.ros.controllers import Query, is_by_order, mismatch
from nac_control.ros.messages import Writer
from nac_control.ros.sensors import Sensors
from nac_control.settings import Settings


class Surveyor:
    """On hardware it raises `InputError` for a driver that does not fit the description."""

    def __init__(self, node: Node, settings: Settings, sensors: Sensors, actuators: Actuators) -> None:
        self.kinds = dict.fromkeys(actuators.topics, FLOAT_ARRAY) if settings.sim else {}
        """The type that each command topic should be opened in."""
        self.muted: set[str] = set()
        """The command topics on which someone might misread a stop."""
        self.vetted: set[Endpoint] = set()
        self.deadmen: set[bytes] = set()
        """The publishers of the guard's deadmen, of which a killed one lingers in the graph."""
        self.publishers: set[bytes] = set()
        """All that were seen on the command topics."""
        self._node, self._settings, self._sensors, self._actuators = node, settings, sensors, actuators
        self._audience = self._count_audience()
        self._queries: dict[tuple[str, bytes], Query] = {}
        self._misfits: dict[tuple[str, str], str] = {}

    @property
    def outdated(self) -> bool:
        return self._count_audience() != self._audience

    def look(self) -> Wiring:
        self._audience, published = self._count_audience(), self._sensors.sources()
        self._sensors.survey(published)
        if self._sensors.problem and not self._settings.sim:
            raise InputError(self._sensors.problem)
        sources, topics = [*chain(*published.values())], list(self._actuators.topics)
        self.vetted.clear()
        listeners = [self._listeners(topic, sources) for topic in topics]
        self.publishers.clear()
        rivals = [end for topic in topics for end in self._rivals(topic)]
        merged = Listeners(*([*chain(*each)] for each in zip(*listeners, strict=True)))
        self._forget_those_gone(merged)
        return Wiring(merged, sources, rivals, topics)

    def _count_audience(self) -> list[int]:
        """Those who hear a command, and those in the graph, where Fast DDS lists a newcomer first."""
        matched = [publisher.get_subscription_count() for publisher in self._actuators.publishers.values()]
        return [*matched, *map(self._node.count_subscribers, self._actuators.topics)]

    def _listeners(self, topic: str, sources: Sequence[Endpoint]) -> Listeners:
        settings, publisher = self._settings, self._actuators.publishers.get(topic)
        matched = publisher.get_subscription_count() if publisher else 0
        subscribers = wire.endpoints(self._node.get_subscriptions_info_by_topic(topic), topic)
        opened = self._actuators.kinds.get(topic, "")
        if matched > sum(end.type == opened and not end.latched for end in subscribers):
            subscribers.append(Endpoint(NAMELESS, opened, True, False, topic=topic))
        found = sort_listeners(topic, subscribers, sources, "" if settings.sim else settings.driver_node)
        if not settings.sim:
            self._choose_kind(topic, found)
        self.vetted.update(found.drivers if settings.sim else self._vetted(topic, found))
        drivers, unproven = ([end for end in ends if end.type == opened or not opened] for ends in found[:2])
        return Listeners(drivers, unproven, found.observers)

    def _choose_kind(self, topic: str, found: Listeners) -> None:
        """The drivers decide. Until there is one, any listener that may be a motor is sent the stop."""
        offered = [end.type for end in found.drivers or chain(found.unproven, found.observers)]
        usable = [kind for kind in offered if not self._misfit(topic, kind)]
        if found.drivers and not usable:
            raise InputError(self._misfit(topic, offered[0]))
        if usable and self.kinds.get(topic) not in usable:
            self.kinds[topic] = usable[0]

    def _vetted(self, topic: str, found: Listeners) -> list[Endpoint]:
        """The drivers that will read our commands as they are meant.

        Even a stop must wait for that, since to a position controller a zero effort is a lunge.
        """
        verdicts = [self._verdict(end) for end in found.drivers]
        drivers = [end for end, verdict in zip(found.drivers, verdicts, strict=True) if verdict == ""]
        others = [] if drivers else [self._verdict(end) for end in chain(found.unproven, found.observers)]
        muted = any(verdicts) or (not drivers and any(verdict != "" for verdict in verdicts + others))
        (self.muted.add if muted else self.muted.discard)(topic)
        if any(verdicts):
            raise InputError(next(filter(None, verdicts)))
        return drivers

    def _verdict(self, end: Endpoint) -> str | None:
        """Why it would misread a command. Empty if it would not, and None while that is being asked."""
        motors = self._actuators.topics[end.topic]
        if not is_by_order(motors, end.type) or end.name.startswith("nac_"):
            return ""
        if not end.id:  # matched, and not yet in the graph
            return None
        if (key := (end.node, end.id)) not in self._queries:
            self._queries[key] = Query(self._node, "/nameless" if end.name == NAMELESS else end.node)
        if controller := self._queries[key].answer():
            return mismatch(motors, end.type, *controller)
        return "" if self._queries[key].overdue else None

    def _forget_those_gone(self, listeners: Listeners) -> None:
        for key in self._queries.keys() - {(end.node, end.id) for end in chain(*listeners)}:
            self._node.destroy_client(self._queries.pop(key).client)

    def _misfit(self, topic: str, kind: str) -> str:
        if (topic, kind) not in self._misfits:
            try:
                Writer(self._actuators.topics[topic], kind)
                self._misfits[topic, kind] = ""
            except InputError as error:
                self._misfits[topic, kind] = str(error)
        return self._misfits[topic, kind]

    def _rivals(self, topic: str) -> list[Endpoint]:
        publishers = wire.endpoints(self._node.get_publishers_info_by_topic(topic), topic)
        self.publishers.update(end.id for end in publishers)
        rivals = [end for end in publishers if end.id not in self.deadmen]
        ours = [end for end in rivals if end.node == self._node.get_fully_qualified_name()]
        if ours and topic in self._actuators.publishers:
            rivals.remove(ours[0])  # once: a second guard of this name is foreign
        return rivals
