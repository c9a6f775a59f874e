"""Which joints and motors a robot has, as far as its graph and its URDF show."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nac_control.robot.fields import JOINT_STATE
from nac_control.robot.wiring import Endpoint, sort_listeners
from nac_control.ros.controllers import Controller
from nac_control.ros.preflight.names import (
    IMU,
    ODOMETRY,
    PLAIN,
    TWISTS,
    group_name,
    interface_of,
    may_be_command,
    may_be_sensor,
    says_pole,
    says_slide,
    says_wheel,
    subject_of,
    words,
)
from nac_control.ros.preflight.survey import Survey
from nac_control.ros.preflight.urdf import Urdf
from nac_control.settings.joints import INTERFACES, MAX_JOINTS, PRISMATIC, REVOLUTE, Joint

_NO_POSITION = re.compile(
    r"vel(ocity)?|speed|rate|rpm|acc(el\w*)?|current|volt\w*|temp\w*|battery|effort|force|torque|pwm|duty"
    r"|cmd|commands?|setpoint|target|goal"
)
_POSITION = re.compile(r"angle|theta|pos(ition)?|x")


@dataclass
class Layout:
    """Each joint has its topics, and a `command_interface` only if something shows it."""

    joints: list[Joint]
    motors: list[str]
    doubt: str = ""
    """Why the motors are a guess."""
    remarks: Sequence[str] = ()


class Inlet(NamedTuple):
    """A topic on which something may take commands."""

    topic: str
    end: Endpoint
    proven: bool
    joints: Sequence[str]
    interface: str


def guess_layout(survey: Survey, urdf: Urdf, state_topic: str = "", command_topic: str = "") -> Layout:
    """The topics are those that the owner has named, if any."""
    inlets = _inlets(survey, urdf, command_topic)
    named, fielded = _named_joints(survey, urdf, state_topic), list(_fielded_joints(survey))
    twist = inlets and inlets[0].end.type in TWISTS
    if not named or (twist and fielded):
        joints = fielded
    else:  # such as the wheels of a balancer, whose lean only its Imu knows
        joints = named + [
            each for each in fielded if _is_lean(each) and all(says_wheel(j.joint) for j in named)
        ]
    if not joints:
        return Layout([], [])
    layout = _with_motors(joints, inlets, survey, urdf)
    return _named(_within_bounds(layout))


def _kind(topic: str, survey: Survey) -> str:
    return next((end.type for end in survey.publishers.get(topic, []) if may_be_sensor(end)), "")


def _heard(survey: Survey) -> list[str]:
    return sorted({reading.topic for reading in survey.readings}, key=lambda topic: (len(topic), topic))


def _named_joints(survey: Survey, urdf: Urdf, state_topic: str) -> list[Joint]:
    heard = [topic for topic in _heard(survey) if _kind(topic, survey) == JOINT_STATE]
    topics: dict[str, str] = {}
    for topic in [state_topic] if state_topic in heard else [each for each in heard if not _is_wish(each)]:
        topics |= {name: topic for name in survey.joint_names(topic) if name not in topics}
    # No setting can hold a name that is blank or has spaces at its ends.
    names = [name for name in topics if name == name.strip() and name not in ("", "~", "null")]
    known = [name for name in urdf if name in names and urdf[name].type]
    return [
        Joint(name, type=urdf[name].type if name in known else _type_by(name), topic=topics[name])
        for name in known + [name for name in names if name not in urdf]
    ]


def _is_wish(topic: str) -> bool:
    return bool({"goal", "command", "commands", "cmd", "target", "desired"}.intersection(words(topic)))


def _type_by(name: str) -> str:
    return PRISMATIC if says_slide(name) else REVOLUTE


def _is_lean(joint: Joint) -> bool:
    return joint.field == "orientation.pitch"


def _fielded_joints(survey: Survey) -> Iterator[Joint]:
    kinds = {topic: _kind(topic, survey) for topic in _heard(survey)}
    for topic in [topic for topic in kinds if kinds[topic] == ODOMETRY][:1]:
        yield Joint("base", type=PRISMATIC, topic=topic, field="pose.pose.position.x")
    imus = [topic for topic in kinds if kinds[topic] == IMU]
    for topic in sorted(imus, key=survey.lacks_orientation)[:1]:
        yield Joint("tilt", topic=topic, field="orientation.pitch")
    taken = {"base", "tilt"} if {IMU, ODOMETRY} & {*kinds.values()} else set()
    for topic, kind in kinds.items():
        if kind in (JOINT_STATE, IMU, ODOMETRY) or any(map(_NO_POSITION.fullmatch, words(topic)[-2:])):
            continue
        fields = [
            path
            for path in survey.numbers.get(topic, {})
            if PLAIN.fullmatch(kind)
            or (
                any(map(_POSITION.fullmatch, words(path)))
                and not any(map(_NO_POSITION.fullmatch, words(path)))
            )
        ]
        for path in fields:
            name = group_name(subject_of(topic + f"/{path}" * (len(fields) > 1)), taken)
            taken.add(name)
            yield Joint(name, type=_type_by(f"{topic}/{path}"), topic=topic, field=path)


def _inlets(survey: Survey, urdf: Urdf, command_topic: str) -> list[Inlet]:
    """The likeliest first."""
    sources = [end for topic in _heard(survey) for end in survey.publishers.get(topic, [])]
    inlets = []
    for topic, ends in sorted(survey.subscribers.items()):
        drivers, unproven, _ = sort_listeners(topic, filter(may_be_command, ends), sources)
        kind = next((end.type for end in (*drivers, *unproven)), "")
        own = {end.process or end.node for end in survey.publishers.get(topic, [])}
        sensed = kind == JOINT_STATE and own and not _is_wish(topic)
        if (
            kind
            and not sensed
            and not own & {end.process or end.node for end in sources if end.topic != topic}
        ):
            inlets.append(
                Inlet(
                    topic,
                    [*drivers, *unproven][0],
                    bool(drivers),
                    *survey.controllers.get(topic, Controller()),
                )
            )
    if named := [inlet for inlet in inlets if inlet.topic == command_topic]:
        return named

    def unlikeliness(inlet: Inlet) -> tuple[bool, ...]:
        interface = _interface(inlet, "", urdf, "")
        return (
            not inlet.joints,
            not inlet.proven,
            inlet.end.type not in TWISTS,
            not interface,
            interface != "effort",
        )

    return sorted(inlets, key=unlikeliness)


def _interface(inlet: Inlet, path: str, urdf: Urdf, joint: str) -> str:
    """Empty if nothing shows it."""
    if inlet.interface in INTERFACES:
        return inlet.interface
    offered = urdf[joint].interfaces if joint in urdf and inlet.end.type not in TWISTS else ()
    suggested = (
        interface_of(path) or interface_of(inlet.topic, inlet.end.type) or interface_of(inlet.end.name)
    )
    return offered[0] if len(offered) == 1 else suggested if suggested in offered or not offered else ""


def _with_motors(joints: list[Joint], inlets: Sequence[Inlet], survey: Survey, urdf: Urdf) -> Layout:
    by_name = {joint.joint: joint for joint in joints}
    driven = [name for name in by_name if name in urdf and urdf[name].driven]
    likely = driven or sorted(by_name, key=lambda name: (says_pole(name), not by_name[name].slides))[:1]
    motors: list[str] = []
    used, doubt = [], ""
    for inlet in inlets:
        paths = _command_fields(inlet, survey.numbers.get(inlet.topic, {}))
        if paths is None:
            continue
        served, guessed = list(inlet.joints), False
        if inlet.end.type in TWISTS and not motors:
            served = ["base"]
            by_name = {"base": Joint("", type=PRISMATIC, free=True, name="base")} | by_name
        elif not served and inlet.end.type not in TWISTS:
            served = _namesakes(inlet.topic, [name for name in by_name if name not in motors])
            single = len(paths) == 1 or (
                inlet.end.type != JOINT_STATE and not inlet.end.type.endswith("Array")
            )
            if len(served) != 1 or not (single or len(likely) == 1) or (driven and served[0] not in driven):
                served = [] if motors else likely[:1] if single else likely
                guessed = len(by_name) > 1 and not (driven and served == driven)
        if not served or {*served} & {*motors} or (motors and not inlet.proven):
            continue
        for name in served:
            path = paths[0] if paths else ""
            interface = _interface(inlet, path, urdf, name) or None
            joint = by_name.get(name) or Joint(
                name, type=urdf[name].type or REVOLUTE if name in urdf else REVOLUTE
            )
            by_name[name] = replace(
                joint, command_topic=inlet.topic, command_field=path, command_interface=interface
            )
        motors += served
        used.append(inlet)
        doubt = doubt or f"nothing tells which joints {inlet.topic} drives" * guessed
    if not motors:
        motors, doubt = likely, "nothing seems to take commands"
    others = [inlet.topic for inlet in inlets if inlet not in used]
    remarks = [f"Commands are also taken on {', '.join(others)}."] * bool(others)
    return Layout([replace(joint, name=name) for name, joint in by_name.items()], motors, doubt, remarks)


def _namesakes(topic: str, names: Sequence[str]) -> list[str]:
    """The joints that share the most words with a topic."""
    shared = {name: len({*words(subject_of(topic))} & {*words(subject_of(name))}) for name in names}
    return [name for name in names if 0 < shared[name] == max(shared.values())]


def _command_fields(inlet: Inlet, numbers: Mapping[str, float]) -> list[str] | None:
    """Empty where the type needs none, and None if it seems to have no command."""
    kind = inlet.end.type
    if kind in TWISTS:
        return [TWISTS[kind]]
    if kind == JOINT_STATE or PLAIN.fullmatch(kind):
        return []
    return ([path for path in numbers if interface_of(path)] or list(numbers))[:1] or None


def _within_bounds(layout: Layout) -> Layout:
    kept = list(dict.fromkeys([*layout.motors, *(joint.name for joint in layout.joints)]))[:MAX_JOINTS]
    if not (more := len(layout.joints) - len(kept)):
        return layout
    return replace(
        layout,
        joints=[joint for joint in layout.joints if joint.name in kept],
        motors=[name for name in layout.motors if name in kept],
        remarks=[*layout.remarks, f"{more} more joints are left out, since {MAX_JOINTS} is the most."],
    )


def _named(layout: Layout) -> Layout:
    """Each joint gets a name that can open a group of settings: its own, where that can."""
    groups = {joint.name: joint.name for joint in layout.joints if group_name(joint.name, ()) == joint.name}
    for joint in layout.joints:
        groups[joint.name] = groups.get(joint.name) or group_name(joint.name, groups.values())
    joints = [
        replace(each, name=groups[each.name], driven=each.name in layout.motors) for each in layout.joints
    ]
    return replace(layout, joints=joints, motors=[groups[name] for name in layout.motors])
