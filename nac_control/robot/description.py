"""Whether a robot's description holds together, and which topics it is read and commanded on."""

import re
from collections.abc import Iterable
from dataclasses import replace

from nac_control.errors import InputError
from nac_control.settings import Settings, joint_of
from nac_control.settings.joints import EFFORT, POSITION, Joint

FIELD = re.compile(r"[A-Za-z]\w*(\[\d{1,3}\])?(\.[A-Za-z]\w*(\[\d{1,3}\])?)*", re.ASCII)
_OF_A_MOTOR = (
    *("command_interface", "max_force", "max_velocity", "max_acceleration"),
    *("command_topic", "command_field"),
)

Topics = dict[str, list[Joint]]


def state_topics(settings: Settings, simulated: bool | None = None) -> Topics:
    """The joints that are read from each topic. Our simulator speaks on the top-level topics alone."""
    topics: Topics = {}
    for joint in settings.described:
        if settings.sim if simulated is None else simulated:
            joint = replace(joint, topic=settings.state_topic, field="")
        if joint.joint:
            topics.setdefault(resolved(joint.topic, settings), []).append(joint)
    return topics


def command_topics(settings: Settings, simulated: bool | None = None) -> Topics:
    """The motors that are commanded on each topic, in the order of `motors`."""
    topics: Topics = {}
    for motor in settings.driven:
        if settings.sim if simulated is None else simulated:
            motor = replace(motor, command_topic=settings.command_topic, command_field="")
        topics.setdefault(resolved(motor.command_topic, settings), []).append(motor)
    return topics


def resolved(name: str, settings: Settings) -> str:
    """A topic's name as the nodes resolve it, remappings aside."""
    return name if name.startswith("/") else f"/{settings.namespace}/{name}"


def check_description(settings: Settings, given: Iterable[str]) -> None:
    """`given` are the names of the settings that the user gave."""
    joints = ", ".join(settings.joints)
    for name in given:
        if joint_of(name) not in ("", *settings.joints):
            raise InputError(f"unknown setting {name!r}: {joint_of(name)} is not among the joints, {joints}")
    for name in settings.motors:
        if name not in settings.joints:
            raise InputError(f"motors: {name} is not among the joints, {joints}")
        if settings.motors.count(name) > 1:
            raise InputError(f"motors names {name} twice")
    for joint in settings.described:
        if problem := _problem(joint, settings.group(joint.name)):
            raise InputError(problem)


def _problem(joint: Joint, given: Joint) -> str:
    name = joint.name
    for member in ("field", "command_field"):
        if (path := getattr(joint, member)) and not FIELD.fullmatch(path):
            return f"{name}.{member} must be a field such as data, data[1] or linear.x, not {path!r}"
    if joint.field and not joint.joint:
        return f"{name}.field is set, so {name}.joint must not be empty"
    if abs(joint.goal) >= joint.limit:
        return f"{name}.goal is {joint.goal:g} {joint.unit}, which is not within its limit of {joint.limit:g}"
    if not joint.driven:
        unused = [member for member in _OF_A_MOTOR if getattr(given, member)]
        return f"{name}.{unused[0]} is set, but {name} is not among the motors" if unused else ""
    if joint.command_interface != EFFORT and not joint.max_velocity:
        return f"{name} takes a {joint.command_interface}, so you must state {name}.max_velocity"
    if joint.command_interface == POSITION and not joint.joint:
        return f"{name} takes a position, and is stopped where it is read to be, so {name}.joint must name it"
    return ""
