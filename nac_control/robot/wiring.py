"""Who is on a robot's topics. ROS does not tell a driver from a recorder, so this goes by the evidence."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

SIMULATOR = "nac_sim"
NAMELESS = "_NODE_NAME_UNKNOWN_"
"""An endpoint is often discovered a moment before its node's name."""
DISCOVERY = 3.5
"""Seconds in which a new process finds those that were there before it.

Fast DDS announces a newcomer before it listens, so it often misses the one answer. It then has to wait for
the other's own announcement, which comes every 3 s.
"""
_TOOLS = re.compile(
    r"ros2cli|rosbag|rqt|rviz|plotjuggler|foxglove|"
    r"(^|_)(record(er)?|logger|echo|monitor|observer|probe|plot(ter)?|view(er)?|stopwatch)\d*(_|$)",
    re.IGNORECASE,
)
_MOTORS = re.compile(
    r"motor|drive|actuator|controller|hardware|servo|stepper|effort|pwm|firmware|micro_?ros|mcu|arduino|teensy|esp32",
    re.IGNORECASE,
)


class Endpoint(NamedTuple):
    """A publisher or a subscription."""

    node: str
    type: str
    reliable: bool
    latched: bool
    id: bytes = b""
    topic: str = ""

    @property
    def name(self) -> str:
        """The node's, without its namespace."""
        return self.node.rpartition("/")[2]

    @property
    def process(self) -> bytes:
        """The DDS participant, which the nodes of one process share."""
        return self.id[:12]


class Listeners(NamedTuple):
    """Those who would hear a command."""

    drivers: Sequence[Endpoint] = ()
    unproven: Sequence[Endpoint] = ()
    """Nothing shows whether they drive a motor."""
    observers: Sequence[Endpoint] = ()


class Wiring(NamedTuple):
    listeners: Listeners = Listeners()
    sources: Sequence[Endpoint] = ()
    """The publishers of the states."""
    rivals: Sequence[Endpoint] = ()
    """The publishers of commands that are not the guard's."""
    topics: Sequence[str] = ("",)
    """Those of the commands. Each needs a driver."""


def sort_listeners(
    topic: str, subscribers: Iterable[Endpoint], sources: Sequence[Endpoint], driver_node: str = ""
) -> Listeners:
    """A driver is the node that the owner names, or else one that its name, process or topic gives away."""
    drivers: list[Endpoint] = []
    unproven: list[Endpoint] = []
    observers: list[Endpoint] = []
    named = set(driver_node.replace(",", " ").split())
    for end in subscribers:
        if end.latched:  # it hears nothing that is volatile
            continue
        if named:
            (drivers if named & {end.node, end.node[1:], end.name} else observers).append(end)
        elif end.name != NAMELESS and any(end.node == source.node for source in sources):
            drivers.append(end)
        elif _TOOLS.search(end.name):
            observers.append(end)
        elif (
            _MOTORS.search(end.name)
            or topic.startswith(f"{end.node}/")
            or (end.id and any(end.process == s.process for s in sources))
        ):
            drivers.append(end)
        else:
            unproven.append(end)
    return Listeners(drivers, unproven, observers)


def names(endpoints: Iterable[Endpoint]) -> str:
    return ", ".join(dict.fromkeys(end.node for end in endpoints))
