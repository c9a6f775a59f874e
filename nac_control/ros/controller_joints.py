"""The joints that a ros2_control controller takes commands for, which no topic tells."""

import time
from collections.abc import Sequence
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from nac_control.robot.fields import FLOAT_ARRAY
from nac_control.settings.joints import Joint

RETRY = 0.5  # s; a first answer is lost if it comes before the client is known


class ControllerJoints:
    """Asks nodes for their `joints` parameter. Whoever spins the node lets the answers in."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._clients: dict[str, Any] = {}
        self._calls: dict[str, tuple[Any, float]] = {}

    def of(self, driver: str) -> list[str] | None:
        """Empty if it has no such parameter, and None while it has not answered."""
        if driver not in self._clients:
            self._clients[driver] = self._node.create_client(GetParameters, f"{driver}/get_parameters")
        client, (call, asked) = self._clients[driver], self._calls.get(driver, (None, 0.0))
        if call and call.done():
            return [name for value in call.result().values for name in value.string_array_value]
        if time.monotonic() > asked + RETRY and client.service_is_ready():
            if call:
                client.remove_pending_request(call)
            self._calls[driver] = client.call_async(GetParameters.Request(names=["joints"])), time.monotonic()
        return None


def is_by_order(motors: Sequence[Joint], kind: str) -> bool:
    """Whether only their order tells the driver which command is whose."""
    return kind == FLOAT_ARRAY and not any(motor.command_field for motor in motors)


def mismatch(motors: Sequence[Joint], kind: str, joints: Sequence[str]) -> str:
    """Why a controller of these `joints` would misread the commands of one topic. Empty if it would not."""
    ours = [motor.joint for motor in motors]
    same = len(ours) == len(joints) and all(
        one in ("", other) for one, other in zip(ours, joints, strict=True)
    )
    if same or not joints or not is_by_order(motors, kind):
        return ""
    named = ", ".join(
        f"{motor.name} ({motor.joint})" if motor.joint != motor.name else motor.name for motor in motors
    )
    return (
        f"the controller drives {', '.join(joints)}, but motors has {named} on {motors[0].command_topic}; "
        "they must be the same joints, in the same order"
    )
