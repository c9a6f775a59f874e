"""What the nodes say to each other: topics, their QoS, and the packing of standard messages."""

from __future__ import annotations

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from nac_control.control.guard import Hold, Report

REQUESTS = "force_request"
REPORTS = "guard/report"
MARKERS = "markers"

RELEASE = "release"
"""As a request's frame: zero the force now. As a command's label in lockstep: this zero is not a step."""

NEWEST = QoSProfile(depth=1)  # reliable and volatile: an old force is never delivered late
ALL = QoSProfile(depth=1000)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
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
    hold, force, stamp, delay = message.data
    return Report(Hold(int(hold)), force, stamp, delay)


def arm_command(node: Node) -> str:
    service = node.resolve_service_name("guard/arm")
    return f"ros2 service call {service} std_srvs/srv/SetBool '{{data: true}}'"
