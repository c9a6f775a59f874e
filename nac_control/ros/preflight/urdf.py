"""What a robot's URDF says of its joints."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple
from xml.etree import ElementTree

from scipy.spatial.transform import Rotation

from nac_control.errors import InputError
from nac_control.settings.joints import EFFORT, INTERFACES, POSITION, PRISMATIC, REVOLUTE, VELOCITY

LONGEST_URDF = 8 * 2**20  # characters
_TYPES = {"prismatic": PRISMATIC, "revolute": REVOLUTE, "continuous": REVOLUTE}


class UrdfJoint(NamedTuple):
    """In SI units. A bound that the URDF does not give is infinite."""

    type: str
    """Empty for a joint with no position of its own: a fixed or a floating one, or one that mimics."""
    lower: float = -math.inf
    upper: float = math.inf
    effort: float = math.inf
    velocity: float = math.inf
    interfaces: tuple[str, ...] = ()
    """Those in which it can be commanded."""
    driven: bool = False
    swings: bool = False
    """Whether it turns about an axis that is about level, with all joints at zero."""
    carried: bool = False
    """Whether it is on a link that swings."""


Urdf = dict[str, UrdfJoint]


def best_urdf(descriptions: Mapping[str, str], heard: Collection[str]) -> tuple[str, Urdf]:
    """The one that knows most of the joints that were `heard`, with its topic."""
    found, problem = [], None
    for topic, text in sorted(descriptions.items()):
        try:
            found.append((topic, read_urdf(text)))
        except InputError as error:
            problem = InputError(f"{topic} is passed over: {error}")
    if problem and not found:
        raise problem
    return max(found, key=lambda each: len(each[1].keys() & heard), default=("", {}))


def read_urdf(text: str) -> Urdf:
    """Each joint comes after the one that carries it."""
    robot = _parse(text)
    elements = {joint.get("name", ""): joint for joint in robot.findall("joint")}
    commands: dict[str, list[ElementTree.Element]] = {}
    for controlled in robot.findall("ros2_control/joint"):
        commands.setdefault(controlled.get("name", ""), []).extend(controlled.findall("command_interface"))
    transmitted = {
        joint.get("name"): interfaces_in(each.text or "" for each in transmission.iter("hardwareInterface"))
        for transmission in robot.iter("transmission")
        for joint in transmission.findall("joint")
    }
    children: dict[str, list[str]] = {}
    for name, element in elements.items():
        children.setdefault(_attribute(element, "parent", "link"), []).append(name)
    carried_links = {_attribute(element, "child", "link") for element in elements.values()}
    pending = [(link, Rotation.identity(), False) for link in children if link not in carried_links]
    joints: Urdf = {}
    for link, frame, carried in pending:  # which grows, from the root outward
        for name in children.pop(link, []):
            element, offered = elements[name], commands.get(name, [])
            turned = frame * Rotation.from_euler("xyz", _vector(element, "origin", "rpy", "0 0 0"))
            x, y, z = turned.apply(_vector(element, "axis", "xyz", "1 0 0"))
            joint = _bounded(element, offered)
            stated = interfaces_in(each.get("name", "") for each in offered)
            joints[name] = joint._replace(
                interfaces=stated or transmitted.get(name, ()),
                driven=bool(offered) or (name in transmitted and name not in commands),
                swings=joint.type == REVOLUTE and abs(z) < math.hypot(x, y),
                carried=carried,
            )
            pending.append((_attribute(element, "child", "link"), turned, carried or joints[name].swings))
    if children:
        raise InputError("its links form a loop")
    return joints


def interfaces_in(names: Iterable[str]) -> tuple[str, ...]:
    """The command interfaces that are named in such as `hardware_interface/EffortJointInterface`."""
    words = " ".join(names).lower()
    return tuple(interface for interface in INTERFACES if interface in words)


def _parse(text: str) -> ElementTree.Element:
    if len(text) > LONGEST_URDF:
        raise InputError(f"it is larger than the limit of {LONGEST_URDF // 2**20} MiB")
    if "<!ENTITY" in text:  # by which a small text becomes a huge one
        raise InputError("it declares XML entities")
    try:
        robot = ElementTree.fromstring(text.strip())
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"it is not XML: {error}") from None
    if robot.tag != "robot":
        raise InputError(f"expected a URDF's <robot>, not <{robot.tag[:40]}>")
    if any(re.search(r"xacro\}", element.tag) for element in robot.iter()):
        raise InputError("it has xacro macros, which must be expanded first")
    return robot


def _bounded(element: ElementTree.Element, commands: list[ElementTree.Element]) -> UrdfJoint:
    """Its own limits, narrowed by those of its command interfaces."""
    kind = element.get("type", "")
    if kind not in _TYPES or element.find("mimic") is not None:
        return UrdfJoint("")
    lower, upper, effort, velocity = (
        _number(element, _attribute(element, "limit", name, "0"))
        for name in ("lower", "upper", EFFORT, VELOCITY)
    )
    # Exporters write zeros for what they do not know.
    ranges = {
        POSITION: (lower, upper) if lower < upper and kind != "continuous" else (-math.inf, math.inf),
        EFFORT: (-effort, effort) if effort > 0 else (-math.inf, math.inf),
        VELOCITY: (-velocity, velocity) if velocity > 0 else (-math.inf, math.inf),
    }
    for command in commands:
        given = {each.get("name"): each.text or "" for each in command.findall("param")}
        if (name := command.get("name", "")) in ranges:
            low = max(ranges[name][0], _number(element, given.get("min", "-inf")))
            high = min(ranges[name][1], _number(element, given.get("max", "inf")))
            if low < high and (name == POSITION or low < 0 < high):
                ranges[name] = low, high
    most = [min(-ranges[name][0], ranges[name][1]) for name in (EFFORT, VELOCITY)]
    return UrdfJoint(_TYPES[kind], *ranges[POSITION], most[0], most[1])


def _attribute(joint: ElementTree.Element, tag: str, name: str, default: str = "") -> str:
    element = joint.find(tag)
    return default if element is None else element.get(name, default)


def _vector(joint: ElementTree.Element, tag: str, name: str, default: str) -> list[float]:
    parts = [_number(joint, word) for word in _attribute(joint, tag, name, default).split()]
    if len(parts) != 3 or not math.isfinite(sum(parts)):
        raise InputError(f"the {tag} of the joint {joint.get('name', '')[:80]!r} needs three numbers")
    return parts


def _number(joint: ElementTree.Element, text: str) -> float:
    """A huge one stands for no bound."""
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise InputError(f"the joint {joint.get('name', '')[:80]!r} has {text[:40]!r} in place of a number")
    return number if abs(number) < 1e9 else math.copysign(math.inf, number)
