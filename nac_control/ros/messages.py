"""Message types that are known only from the graph: finding their classes, and checking their fields."""

import math
import re
import time
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from rosidl_parser import definition as idl

from nac_control.errors import InputError
from nac_control.robot.fields import JOINT_STATE, command_fields, steps_of, write_field
from nac_control.ros.wire import set_stamp
from nac_control.settings.joints import POSITION, VELOCITY, Joint

_TURNS = "roll", "pitch", "yaw"


def message_class(kind: str) -> Any:
    """`kind` is such as sensor_msgs/msg/Imu."""
    if named := re.fullmatch(r"(\w+)/msg/(\w+)", kind):
        try:
            return getattr(import_module(f"{named[1]}.msg"), named[2])
        except (ImportError, AttributeError):
            pass
    raise InputError(f"the message type {kind} is not installed here; source the workspace that has it")


def members(slot: Any) -> dict[str, Any]:
    """The type of each field of a message class, or of a field that is a message. Empty for any other."""
    if isinstance(slot, idl.NamespacedType):
        slot = message_class("/".join(slot.namespaced_name()))
    names: dict[str, str] = getattr(slot, "get_fields_and_field_types", dict)()
    return dict(zip(names, getattr(slot, "SLOT_TYPES", ()), strict=True))


def number_type(kind: str, path: str, setting: str, turns: bool = False) -> str:
    """The type of the number at `path`, such as "double". With `turns`, a quaternion has its angles."""
    slot, walked = message_class(kind), ""
    for step in steps_of(path):
        fields = _with_turns(members(slot)) if turns else members(slot)
        if isinstance(step, str) and step in fields:
            slot, walked = fields[step], f"{walked}.{step}".lstrip(".")
        elif isinstance(step, int) and isinstance(slot, idl.AbstractNestedType) and step < _length(slot):
            slot, walked = slot.value_type, f"{walked}[{step}]"
        else:
            break
    else:
        if isinstance(slot, idl.BasicType) and slot.typename not in ("boolean", "octet"):
            return str(slot.typename)
    fields = _with_turns(members(slot)) if turns else members(slot)
    if isinstance(slot, idl.AbstractNestedType):
        size = f" of {_length(slot)}" * math.isfinite(_length(slot))
        found = f"is an array{size}, as in {walked}[0]"
    else:
        found = f"has {', '.join(fields)}" if fields else "is no number" if walked == path else "has no parts"
    raise InputError(f"{setting} is {path}, but {f'`{walked}` of ' * bool(walked)}{kind} {found}")


def _with_turns(fields: dict[str, Any]) -> dict[str, Any]:
    return fields | dict.fromkeys(_TURNS, fields["w"]) if {*"xyzw"} <= fields.keys() else fields


def _length(slot: Any) -> float:
    return getattr(slot, "size", None) or getattr(slot, "maximum_size", math.inf)


def check_readable(joints: Sequence[Joint], kind: str) -> None:
    """Refuse a type in which these joints of one topic cannot be found."""
    for joint in joints:
        if joint.field:
            number_type(kind, joint.field, f"{joint.name}.field", turns=True)
        elif kind != JOINT_STATE:
            fields = ", ".join(members(message_class(kind)))
            raise InputError(
                f"{joint.topic} carries {kind}, not {JOINT_STATE}, so set {joint.name}.field; it has {fields}"
            )


class Writer:
    """The commands of one topic's `motors`, in one message that is filled again and again."""

    def __init__(self, motors: Sequence[Joint], kind: str) -> None:
        self.kind, self._message = kind, message_class(kind)()
        self._paths = []
        for motor, path in zip(motors, command_fields(motors, kind), strict=True):
            _check_range(motor, path, number_type(kind, path, f"{motor.name}.command_field"))
            self._paths.append(steps_of(path))
            _make_room(self._message, self._paths[-1], math.nan if kind == JOINT_STATE else 0)
        _refuse_gaps(motors, self._paths)
        if kind == JOINT_STATE:
            self._name(motors)
        self._stamp = getattr(getattr(self._message, "header", None), "stamp", None)

    def __call__(self, commands: Sequence[float], now: float = 0.0) -> Any:
        for path, command in zip(self._paths, commands, strict=True):
            write_field(self._message, path, command)
        if self._stamp:  # a driver may pass over a command that looks old
            set_stamp(self._stamp, now or time.time())
        return self._message

    def _name(self, motors: Sequence[Joint]) -> None:
        named = {path[-1]: motor.joint or motor.name for motor, path in zip(motors, self._paths, strict=True)}
        last = max((place for place in named if isinstance(place, int)), default=-1)
        self._message.name = [named.get(place, "") for place in range(last + 1)]
        for part in {path[0] for path in self._paths} - {"header"}:  # as long as the names, or empty
            _make_room(self._message, [part, last], math.nan)


def _check_range(motor: Joint, path: str, number: str) -> None:
    if not (whole := re.fullmatch(r"(u?)int(\d+)", number)):
        return
    low = 0 if whole[1] else -(2 ** (int(whole[2]) - 1))
    high = low + 2 ** int(whole[2]) - 1
    most = (motor.max_velocity if motor.command_interface == VELOCITY else motor.max_force) or 0.0
    ends, fewest = [-most, most], 3
    if motor.command_interface == POSITION:
        ends = sorted(motor.reading(side * motor.limit) for side in (-1, 1))
        fewest = 20  # or its rounding would be a lunge
    if ends[0] < low or ends[1] > high or ends[1] - ends[0] < fewest:
        raise InputError(
            f"{motor.name} is commanded from {ends[0]:g} to {ends[1]:g}, which does not suit `{path}` of "
            f"{motor.command_topic}: it takes whole numbers from {low} to {high}"
        )


def _make_room(message: Any, steps: Sequence[Any], blank: float) -> None:
    """Lengthen the sequences on the way to a field."""
    slot = None
    for step in steps:
        if isinstance(step, str):
            slot, message = members(type(message))[step], getattr(message, step)
            continue
        assert slot
        while len(message) <= step:
            inner = slot.value_type
            nested = isinstance(inner, idl.NamespacedType)
            message.append(message_class("/".join(inner.namespaced_name()))() if nested else blank)
        message = message[step]


def _refuse_gaps(motors: Sequence[Joint], paths: Sequence[Sequence[Any]]) -> None:
    """A place that is left out would be sent 0, and to a servo that is a lunge."""
    for motor, path in zip(motors, paths, strict=True):
        if motor.command_interface == POSITION and motor.command_field and isinstance(path[-1], int):
            for place in range(path[-1]):
                if [*path[:-1], place] not in paths:
                    raise InputError(
                        f"{motor.name}.command_field is {motor.command_field}, so place {place} would be "
                        "sent the position 0; describe the motor that it belongs to as well"
                    )
