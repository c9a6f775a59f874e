"""The node of `nac check`. It only listens, unless asked to push, and then it goes through the real guard."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node, NodeNameNonExistentError
from sensor_msgs.msg import JointState

from nac_control import processes
from nac_control.robot.holds import Hold, Report
from nac_control.robot.wiring import DISCOVERY, Endpoint
from nac_control.ros import wire
from nac_control.ros.graph import Graph, launch_of
from nac_control.ros.guard_link import GuardLink
from nac_control.ros.preflight.findings import STATE_TYPE, Finding, Reading, Survey, assess, topics_of
from nac_control.ros.preflight.push import WATCH, Push, assess_push, obstacle
from nac_control.ros.processes.namespace import check_free
from nac_control.ros.spin import Spinner, helper_node
from nac_control.settings import Settings
from nac_control.training.configure import Plan

GUARD_START = 20.0  # s
TURN = 0.005  # s


def check(
    planned: Plan, seconds: float, push_force: float | None, say: Callable[[str], None]
) -> list[Finding]:
    """Listen for `seconds`, and then push with `push_force` if there is one and nothing needs fixing."""
    settings = planned.settings
    if push_force is not None:
        check_free(settings.namespace, ["nac_guard", "nac_learner"])
    with helper_node("nac_check", settings.namespace) as node:
        probe = Probe(node, settings)
        say(f"listening for {seconds:g} s")
        findings = assess(probe.survey(seconds), settings, "pole.offset" in planned.stated)
        if push_force is None:
            return findings
        if any(finding.level == "fix" for finding in findings):
            return [*findings, Finding("fix", "push", "not tried: fix the above first")]
        say(f"pushing the cart with {push_force:g} N")
        allowed = {"arm": True, "max_force": push_force, "pole.limit": math.inf, "reset_service": ""}
        return findings + probe.push(launch_of(planned, settings.updated(allowed)), say)


class Probe:
    def __init__(self, node: Node, settings: Settings) -> None:
        self._link: GuardLink | None = None
        self._node, self._settings = node, settings
        self._readings: list[Reading] = []
        self._report = Report(Hold.NO_DRIVER, 0.0)

    def survey(self, seconds: float) -> Survey:
        node, settings, all_found_at = self._node, self._settings, time.monotonic() + DISCOVERY
        states, commands = map(node.resolve_topic_name, (settings.state_topic, settings.command_topic))
        reset = settings.reset_service and node.resolve_service_name(settings.reset_service)
        found = Survey(states, commands, reset)
        self._spin_until(lambda: node.count_publishers(states) * node.count_subscribers(commands), DISCOVERY)
        self._read_graph(found)
        # If the topic is wrong but there is a likely one, its joints can be checked in the same go.
        offered = topics_of(found.publishers, STATE_TYPE)
        topic = offered[0] if len(offered) == 1 else found.state_topic
        self._node.create_subscription(JointState, topic, self._on_state, wire.SENSOR)
        self._spin_until(lambda: bool(self._readings) or topic not in offered, DISCOVERY)
        self._spin_until(lambda: False, seconds)
        found.readings = list(self._readings)
        self._spin_until(lambda: False, all_found_at - time.monotonic())  # or a rival may go unseen
        self._read_graph(found)
        found.commanded_joints = self._commanded_joints(found)
        return found

    def push(self, graph: Graph, say: Callable[[str], None]) -> list[Finding]:
        """This node takes the learner's place in `graph`."""
        settings = self._settings
        link = self._link = GuardLink(self._node, graph.setup, self._on_report)
        # It zeroes the force and exits if this process stops asking or dies.
        with processes.running(
            processes.python("nac_control.ros.main", "nac_guard"), graph.environment
        ) as guard:

            def ready() -> bool:
                return (link.connected and not self._report.hold) or guard.poll() is not None

            self._spin_until(lambda: ready() or self._report.hold is Hold.ESTOP, GUARD_START)
            if self._report.hold is Hold.ESTOP:
                command = wire.nac_command("arm", settings.namespace)
                say(f"estop is latched; {command} within {GUARD_START:g} s starts the push")
                self._spin_until(ready, GUARD_START)
            held = self._report.hold and (link.reason or "the guard did not start")
            if reason := obstacle(self._readings, settings) or held:
                return [Finding("fix", "push", f"not tried: {reason}")]
            origin, push = self._cart_position(), Push(graph.settings.max_force, time.monotonic())
            while force := push.force_at(time.monotonic(), self._cart_position() - origin):
                if self._report.hold:
                    return [Finding("fix", "push", f"cut short: {self._report.hold.reason}")]
                link.request(force, self._readings[-1].stamp)
                self._spin_until(lambda: False, TURN)
            link.release()
            self._spin_until(lambda: False, WATCH)
        return list(assess_push(push, self._readings, settings))

    def _cart_position(self) -> float:
        name = self._settings.cart.joint
        return next(each.positions[name] for each in reversed(self._readings) if name in each.positions)

    def _on_state(self, message: JointState) -> None:
        positions = dict(zip(message.name, chain(message.position, repeat(math.nan)), strict=False))
        velocities = dict(zip(message.name, message.velocity, strict=False))
        stamp = wire.seconds(message.header.stamp)
        self._readings.append(Reading(time.monotonic(), stamp, positions, velocities))

    def _on_report(self, report: Report) -> None:
        self._report = report

    def _spin_until(self, done: Callable[[], object], seconds: float) -> None:
        spinner, deadline = Spinner(self._node), time.monotonic() + seconds
        while not done() and time.monotonic() < deadline:
            if self._link:
                self._link.keep_in_touch("nac check pushes the cart")
            spinner.spin(TURN)

    def _read_graph(self, found: Survey) -> None:
        for topic, _ in self._node.get_topic_names_and_types():
            found.publishers[topic] = self._endpoints(self._node.get_publishers_info_by_topic(topic))
            found.subscribers[topic] = self._endpoints(self._node.get_subscriptions_info_by_topic(topic))
        # The graph's own list of services includes those that merely have a client.
        for name, namespace in self._node.get_node_names_and_namespaces():
            with suppress(NodeNameNonExistentError):  # it has just left
                served = self._node.get_service_names_and_types_by_node(name, namespace)
                found.services |= {service: types[0] for service, types in served}

    def _endpoints(self, infos: list[Any]) -> list[Endpoint]:
        return [end for end in wire.endpoints(infos) if end.name != self._node.get_name()]

    def _commanded_joints(self, found: Survey) -> list[str]:
        for end in found.subscribers.get(found.command_topic, []):
            service = f"{end.node}/get_parameters"
            client: Any = service in found.services and self._node.create_client(GetParameters, service)
            if client and client.wait_for_service(DISCOVERY):
                for _ in range(2):  # a first answer is lost if it comes before the client is known
                    call = client.call_async(GetParameters.Request(names=["joints"]))
                    self._spin_until(call.done, DISCOVERY / 2)
                    if call.done():
                        break
                if call.done() and (values := call.result().values) and values[0].string_array_value:
                    return list(values[0].string_array_value)
        return []
