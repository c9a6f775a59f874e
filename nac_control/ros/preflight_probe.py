"""The node of `nac check`. It only listens, unless asked to push, and then it goes through the real guard."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import rclpy
from geometry_msgs.msg import WrenchStamped
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node, NodeNameNonExistentError
from rclpy.qos import DurabilityPolicy, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from nac_control.control.guard import Hold, Report
from nac_control.ros import wire
from nac_control.ros.graph import Graph
from nac_control.ros.parameters import NAMESPACE
from nac_control.ros.preflight import STATE_TYPE, Endpoint, Finding, Reading, Survey, assess, topics_of
from nac_control.ros.preflight_push import WATCH, Push, assess_push, obstacle
from nac_control.ros.spin import Spinner
from nac_control.ros.transport import avoid_shared_memory
from nac_control.settings import Settings

DISCOVERY = 4.0  # s to wait for something that may not exist
GUARD_START = 20.0  # s
TURN = 0.005  # s


def check(
    settings: Settings, seconds: float, push_force: float | None, say: Callable[[str], None]
) -> list[Finding]:
    """Listen for `seconds`, and then push with `push_force` if there is one and nothing needs fixing."""
    avoid_shared_memory()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        probe = Probe(settings)
        say(f"listening for {seconds:g} s")
        findings = assess(probe.survey(seconds), settings)
        if push_force is None:
            return findings
        if any(finding.level == "fix" for finding in findings):
            return [*findings, Finding("fix", "push", "not tried: fix the above first")]
        say(f"pushing the cart with {push_force:g} N")
        return findings + probe.push(push_force)
    finally:
        rclpy.shutdown()


class Probe(Node):
    def __init__(self, settings: Settings) -> None:
        super().__init__(
            "nac_check", namespace=NAMESPACE, enable_rosout=False, start_parameter_services=False
        )
        self._settings = settings
        self._readings: list[Reading] = []
        self._report = Report(Hold.NO_DRIVER, 0.0)

    def survey(self, seconds: float) -> Survey:
        settings = self._settings
        found = Survey(
            self.resolve_topic_name(settings.state_topic),
            self.resolve_topic_name(settings.command_topic),
            settings.reset_service and self.resolve_service_name(settings.reset_service),
        )
        self._spin_until(lambda: self.count_publishers(found.state_topic) > 0, DISCOVERY)
        self._read_graph(found)
        # If the topic is wrong but there is a likely one, its joints can be checked in the same go.
        offered = topics_of(found.publishers, STATE_TYPE)
        if found.state_topic in offered or len(offered) == 1:
            topic = found.state_topic if found.state_topic in offered else offered[0]
            self.create_subscription(JointState, topic, self._on_state, wire.SENSOR)
            self._spin_until(lambda: bool(self._readings), DISCOVERY)
        self._spin_until(lambda: False, seconds)
        found.readings = list(self._readings)
        self._read_graph(found)
        found.commanded_joints = self._commanded_joints(found)
        return found

    def push(self, force: float) -> list[Finding]:
        settings = self._settings
        requests = self.create_publisher(WrenchStamped, wire.REQUESTS, wire.NEWEST)
        self.create_subscription(Float64MultiArray, wire.REPORTS, self._on_report, wire.ALL)
        with _guard(settings.updated({"arm": True, "max_force": force, "pole.limit": math.inf})):
            self._spin_until(
                lambda: not self._report.hold and requests.get_subscription_count() > 0, GUARD_START
            )
            if reason := obstacle(self._readings, settings) or (
                self._report.hold and self._report.hold.reason
            ):
                return [Finding("fix", "push", f"not tried: {reason}")]
            origin, push, request = self._cart_position(), Push(force, time.monotonic()), WrenchStamped()
            while not push.over:
                if self._report.hold:
                    return [Finding("fix", "push", f"cut short: {self._report.hold.reason}")]
                wire.set_stamp(request.header.stamp, self._readings[-1].stamp)
                request.wrench.force.x = push.force_at(time.monotonic(), self._cart_position() - origin)
                request.header.frame_id = wire.RELEASE if push.over else ""
                requests.publish(request)
                self._spin_until(lambda: False, TURN)
            self._spin_until(lambda: False, WATCH)
        return list(assess_push(push, self._readings, settings))

    def _cart_position(self) -> float:
        name = self._settings.cart.joint
        return next(each.positions[name] for each in reversed(self._readings) if name in each.positions)

    def _on_state(self, message: JointState) -> None:
        positions = dict.fromkeys(message.name, math.nan) | dict(
            zip(message.name, message.position, strict=False)
        )
        velocities = dict(zip(message.name, message.velocity, strict=False))
        self._readings.append(
            Reading(time.monotonic(), wire.seconds(message.header.stamp), positions, velocities)
        )

    def _on_report(self, message: Float64MultiArray) -> None:
        self._report = wire.read_report(message)

    def _spin_until(self, done: Callable[[], bool], seconds: float) -> None:
        spinner, deadline = Spinner(self), time.monotonic() + seconds
        while not done() and time.monotonic() < deadline:
            spinner.spin(TURN)

    def _read_graph(self, found: Survey) -> None:
        for topic, _ in self.get_topic_names_and_types():
            found.publishers[topic] = self._endpoints(self.get_publishers_info_by_topic(topic))
            found.subscribers[topic] = self._endpoints(self.get_subscriptions_info_by_topic(topic))
        # The graph's own list of services includes those that merely have a client.
        for name, namespace in self.get_node_names_and_namespaces():
            with suppress(NodeNameNonExistentError):  # it has just left
                served = self.get_service_names_and_types_by_node(name, namespace)
                found.services |= {service: types[0] for service, types in served}

    def _endpoints(self, infos: list[Any]) -> list[Endpoint]:
        return [
            Endpoint(
                f"{info.node_namespace.rstrip('/')}/{info.node_name}",
                info.topic_type,
                info.qos_profile.reliability == ReliabilityPolicy.RELIABLE,
                info.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
            )
            for info in infos
            if info.node_name != self.get_name()
        ]

    def _commanded_joints(self, found: Survey) -> list[str]:
        for end in found.subscribers.get(found.command_topic, []):
            service = f"{end.node}/get_parameters"
            client: Any = self.create_client(GetParameters, service) if service in found.services else None
            if client and client.wait_for_service(DISCOVERY):
                call = client.call_async(GetParameters.Request(names=["joints"]))
                self._spin_until(call.done, DISCOVERY)
                if call.done() and call.result().values and call.result().values[0].string_array_value:
                    return list(call.result().values[0].string_array_value)
        return []


@contextmanager
def _guard(settings: Settings) -> Iterator[None]:
    """A guard process, which zeroes the force and exits if this one stops asking or dies."""
    with subprocess.Popen(
        [sys.executable, "-m", "nac_control.ros.main", "nac_guard"],
        env=os.environ | Graph(settings).environment,
        stdin=subprocess.DEVNULL,
    ) as guard:
        try:
            yield
        finally:
            guard.terminate()
