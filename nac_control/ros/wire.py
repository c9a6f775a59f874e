"""What the nodes say to each other: topics, their QoS, and the packing of standard messages."""

import json
from collections.abc import Iterable
from typing import Any, TypeVar

from builtin_interfaces.msg import Time
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, String

from nac_control.robot.holds import Hold, Report
from nac_control.robot.pairing import GuardStatus, Identity, LearnerStatus
from nac_control.robot.wiring import Endpoint
from nac_control.settings.rig import NAMESPACE

Status = TypeVar("Status", GuardStatus, LearnerStatus)

REQUESTS = "force_request"
REPORTS = "guard/report"
GUARD_STATUS, LEARNER_STATUS = "guard/status", "learner/status"
ARM, ESTOP = "guard/arm", "guard/estop"
SIMULATOR_RESET = "nac_sim/reset"
"""A name that no real driver's reset has."""
MARKERS, GOAL = "markers", "goal"
STATUS_PERIOD = 0.2  # s

NEWEST = QoSProfile(depth=1)  # reliable and volatile: an old force is never delivered late
RECENT = QoSProfile(depth=16)  # where a stranger's message must not push out a partner's
ALL = QoSProfile(depth=1000)
LATCHED = QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SENSOR = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)  # hears every kind of publisher


def seconds(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def set_stamp(stamp: Time, time: float) -> None:
    stamp.sec, stamp.nanosec = divmod(round(time * 1e9), 1_000_000_000)


def labelled_array(*labels: str) -> Float64MultiArray:
    """An array whose layout names each of its values, for whoever echoes the topic."""
    message = Float64MultiArray()
    message.layout.dim = [MultiArrayDimension(label=label, size=1, stride=1) for label in labels]
    return message


def read_report(message: Float64MultiArray) -> Report:
    hold, first, stamp, delay, *others = message.data
    return Report(Hold(int(hold)), [first, *others], stamp, delay)


def report_data(report: Report) -> list[float]:
    first, *others = report.applied
    return [float(report.hold), first, report.stamp, report.delay, *others]


def as_text(status: GuardStatus | LearnerStatus) -> String:
    return String(data=json.dumps(status._asdict() | {"identity": status.identity._asdict()}))


def read_status(message: String, kind: type[Status]) -> Status | None:
    """None for a stranger's text."""
    try:
        fields = json.loads(message.data)
        return kind(**fields | {"identity": Identity(**fields["identity"])})
    except (ValueError, TypeError, KeyError):
        return None


def endpoints(infos: Iterable[Any], topic: str = "") -> list[Endpoint]:
    return [
        Endpoint(
            f"{info.node_namespace.rstrip('/')}/{info.node_name}",
            info.topic_type,
            info.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
            info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
            bytes(info.endpoint_gid),
            topic,
        )
        for info in infos
    ]


def nac_command(name: str, namespace: str) -> str:
    return f"`nac {name}`" if namespace == NAMESPACE else f"`nac {name} --namespace {namespace}`"
