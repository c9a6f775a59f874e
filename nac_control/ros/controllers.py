"""The joints and the interface that a ros2_control controller takes commands for, which no topic tells."""

import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from nac_control.robot.fields import FLOAT_ARRAY
from nac_control.settings.joints import INTERFACES, Joint

RETRY = 0.5  # s; a first answer is lost if it comes before the client is known
PATIENCE = 5.0  # s


class Controller(NamedTuple):
    """Each is empty if the node has no such parameter."""

    joints: Sequence[str] = ()
    interface: str = ""


class Query:
    """Asks one node. Whoever spins ours lets the answers in."""

    def __init__(self, node: Node, driver: str) -> None:
        self.client: Any = node.create_client(GetParameters, f"{driver}/get_parameters")
        self._calls: list[Any] = []
        self._began, self._asked = time.monotonic(), -math.inf

    @property
    def overdue(self) -> bool:
        """A microcontroller has no parameters, and a controller that has may be slow to tell."""
        return time.monotonic() - self._began > (PATIENCE if self._calls else RETRY)

    def answer(self) -> Controller | None:
        if self._calls and all(call.done() for call in self._calls):
            joints, interface = (call.result().values for call in self._calls)
            names = [name for value in joints for name in value.string_array_value]
            return Controller(names, "".join(value.string_value for value in interface))
        if time.monotonic() > self._asked + RETRY and self.client.service_is_ready():
            for call in self._calls:
                self.client.remove_pending_request(call)
            # One by one, since a node that lacks either answers for neither.
            requests = (GetParameters.Request(names=[name]) for name in ("joints", "interface_name"))
            self._calls, self._asked = [*map(self.client.call_async, requests)], time.monotonic()
        return None


def is_by_order(motors: Sequence[Joint], kind: str) -> bool:
    """Whether only their order tells the driver which command is whose."""
    return kind == FLOAT_ARRAY and not any(motor.command_field for motor in motors)


def mismatch(motors: Sequence[Joint], kind: str, joints: Sequence[str], interface: str = "") -> str:
    """Why a controller of these `joints` would misread the commands of one topic. Empty if it would not."""
    ours = [motor.joint for motor in motors]
    same = len(ours) == len(joints) and all(
        one in ("", other) for one, other in zip(ours, joints, strict=True)
    )
    if not is_by_order(motors, kind):
        return ""
    if same or not joints:
        for motor in motors:
            if interface in INTERFACES and interface != motor.command_interface:
                advice = f"set command_interface to {interface}"
                taken = f"takes the {interface} of {motor.name}, not its {motor.command_interface}"
                return f"the controller on {motor.command_topic} {taken}; {advice}"
        return ""
    named = ", ".join(
        f"{motor.name} ({motor.joint})" if motor.joint != motor.name else motor.name for motor in motors
    )
    return (
        f"the controller drives {', '.join(joints)}, but motors has {named} on {motors[0].command_topic}; "
        "they must be the same joints, in the same order"
    )
