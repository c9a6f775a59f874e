"""What `nac check` has heard of a robot. Only `probe` and `guarded` talk to ROS."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nac_control.robot.description import Topics
from nac_control.robot.wiring import Endpoint
from nac_control.ros.controllers import Controller
from nac_control.settings.joints import Joint
from nac_control.world.spaces import Array

RESET_TYPE = "std_srvs/srv/Trigger"


class Reading(NamedTuple):
    """One message, with times in seconds."""

    arrival: float
    stamp: float
    positions: dict[str, float]
    velocities: dict[str, float]
    topic: str


@dataclass
class Survey:
    """The graph, and some seconds of states. Names are fully resolved."""

    state_topics: Topics = field(default_factory=dict)
    command_topics: Topics = field(default_factory=dict)
    reset_service: str = ""
    publishers: dict[str, list[Endpoint]] = field(default_factory=dict)
    subscribers: dict[str, list[Endpoint]] = field(default_factory=dict)
    services: dict[str, str] = field(default_factory=dict)
    controllers: dict[str, Controller] = field(default_factory=dict)
    """By command topic: what the node that takes the commands says of itself, if anything."""
    readings: list[Reading] = field(default_factory=list)
    misfits: dict[tuple[str, str], str] = field(default_factory=dict)
    """By topic and type: why the joints cannot be read or commanded in it."""
    numbers: dict[str, dict[str, float]] = field(default_factory=dict)
    """By topic: each number in a message, by its field."""
    descriptions: dict[str, str] = field(default_factory=dict)
    """By topic: a URDF."""

    @property
    def sources(self) -> list[Endpoint]:
        return [end for topic in self.state_topics for end in self.publishers.get(topic, [])]

    def heard_on(self, topic: str) -> list[Reading]:
        return [reading for reading in self.readings if reading.topic == topic]

    def joint_names(self, topic: str) -> list[str]:
        return sorted({name for reading in self.heard_on(topic) for name in reading.positions})

    def lacks_orientation(self, topic: str) -> bool:
        """An Imu says so by a covariance of -1, or leaves the quaternion at zero."""
        numbers = self.numbers.get(topic, {})
        zero = all(numbers.get(f"orientation.{part}") == 0.0 for part in "xyzw")
        return zero or numbers.get("orientation_covariance[0]") == -1.0


def topics_of(endpoints: dict[str, list[Endpoint]], *kinds: str) -> list[str]:
    return sorted(topic for topic, ends in endpoints.items() if any(end.type in kinds for end in ends))


class Trace(NamedTuple):
    """One joint over time."""

    joint: Joint
    arrivals: Array
    stamps: Array
    readings: Array
    """As the driver sent them, and so are the velocities."""
    velocities: Array

    @property
    def times(self) -> Array:
        return self.stamps if self.stamps.all() else self.arrivals

    @property
    def positions(self) -> Array:
        """In the task's frame, with an angle's wraps undone."""
        positions = self.joint.gain * (self.readings - self.joint.offset)
        return positions if self.joint.slides else np.unwrap(positions)

    @property
    def position(self) -> float:
        """The last, as the task sees it."""
        return self.joint.position(float(self.readings[-1]))

    @property
    def noise(self) -> float:
        """Its σ. Second differences cancel steady motion, and their median ignores lost messages."""
        bends = np.abs(np.diff(self.positions, 2))
        return 1.4826 * float(np.median(bends)) / math.sqrt(6) if len(bends) else 0.0

    def finite(self) -> "Trace":
        good = np.isfinite(self.readings)
        return Trace(self.joint, *(column[good] for column in self[1:]))


def trace(readings: Sequence[Reading], joint: Joint) -> Trace:
    name = joint.joint
    rows = [
        (each.arrival, each.stamp, each.positions[name], each.velocities.get(name, math.nan))
        for each in readings
        if name in each.positions
    ]
    return Trace(joint, *np.array(rows).reshape(-1, 4).T)
