"""Joints' readings and motors' commands, as fields of any message.

A message is any object with attributes, so these serve rclpy's and those decoded from a bag alike.
"""

import math
import re
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

from nac_control.errors import InputError
from nac_control.settings.joints import Joint

JOINT_STATE = "sensor_msgs/msg/JointState"
FLOAT_ARRAY = "std_msgs/msg/Float64MultiArray"

# Each from the direction of gravity or of the heading, so that it goes round the whole circle.
_TURNS: dict[str, Callable[[float, float, float, float], float]] = {
    "roll": lambda x, y, z, w: math.atan2(2 * (y * z + w * x), w * w - x * x - y * y + z * z),
    "pitch": lambda x, y, z, w: math.atan2(2 * (w * y - x * z), w * w - x * x - y * y + z * z),
    "yaw": lambda x, y, z, w: math.atan2(2 * (x * y + w * z), w * w + x * x - y * y - z * z),
}


class Readings(NamedTuple):
    """What one message says, as `Estimator.add` takes it. A stamp of 0 is none."""

    names: Sequence[str]
    positions: Sequence[float]
    velocities: Sequence[float]
    stamp: float


def steps_of(path: str) -> list[Any]:
    """`poses[1].x` is ["poses", 1, "x"]."""
    return [int(step) if step.isdigit() else step for step in re.findall(r"\w+", path)]


def is_quaternion(value: Any) -> bool:
    return all(isinstance(getattr(value, part, None), Real) for part in "xyzw")


def read_field(message: Any, steps: Sequence[Any]) -> float:
    """NaN where an array is too short, or a quaternion is none."""
    value = message
    try:
        for step in steps:
            if isinstance(step, int):
                value = value[step]
            elif step in _TURNS and is_quaternion(value):
                parts = value.x, value.y, value.z, value.w
                return _TURNS[step](*parts) if any(parts) else math.nan
            else:
                value = getattr(value, step)
    except IndexError:
        return math.nan
    return float(value)


def stamp_of(message: Any) -> float:
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    return stamp.sec + stamp.nanosec * 1e-9 if stamp else 0.0


class Reader:
    """The `joints` of one topic. One without a `field` is found by its name, as in a JointState."""

    def __init__(self, joints: Sequence[Joint], elsewhere: Sequence[str] = ()) -> None:
        """`elsewhere` are the names of joints that other topics speak for."""
        self._fields = {joint.joint: steps_of(joint.field) for joint in joints if joint.field}
        self._by_name, self._passed_over = len(self._fields) < len(joints), {*elsewhere, *self._fields}

    def __call__(self, message: Any) -> Readings:
        if self._by_name and not self._passed_over:
            return Readings(message.name, message.position, message.velocity, stamp_of(message))
        rows = [(name, read_field(message, steps), math.nan) for name, steps in self._fields.items()]
        for place, name in enumerate(message.name if self._by_name else ()):
            if name not in self._passed_over:
                position, velocity = (read_field(message, (part, place)) for part in ("position", "velocity"))
                rows.append((name, position, velocity))
        names, positions, velocities = zip(*rows, strict=True) if rows else ((), (), ())
        return Readings(names, positions, velocities, stamp_of(message))


def command_fields(motors: Sequence[Joint], kind: str) -> list[str]:
    """Where each of one topic's motors has its command in a message of this type."""
    fields = []
    for place, motor in enumerate(motors):
        if motor.command_field:
            fields.append(motor.command_field)
        elif kind == JOINT_STATE:
            fields.append(f"{motor.command_interface}[{place}]")
        elif re.fullmatch(r"std_msgs/msg/(Float|Int)\d+MultiArray", kind):
            fields.append(f"data[{place}]")
        elif re.fullmatch(r"std_msgs/msg/(Float|Int)\d+", kind):
            fields.append("data")
        else:
            raise InputError(f"{motor.command_topic} takes {kind}, so set {motor.name}.command_field")
        if fields.count(fields[-1]) > 1:
            first = motors[fields.index(fields[-1])]
            raise InputError(
                f"{first.name} and {motor.name} are both commanded in `{fields[-1]}` of {kind} on "
                f"{motor.command_topic}; give each motor its own command_topic or command_field"
            )
    return fields


def write_field(message: Any, steps: Sequence[Any], value: float) -> None:
    """The field must exist. A whole number stays one."""
    for step in steps[:-1]:
        message = message[step] if isinstance(step, int) else getattr(message, step)
    if isinstance(last := steps[-1], int):
        message[last] = round(value) if isinstance(message[last], Integral) else value
    else:
        setattr(message, last, round(value) if isinstance(getattr(message, last), Integral) else value)
