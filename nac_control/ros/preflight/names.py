"""What the names of topics, fields and joints suggest."""

import re
from collections.abc import Collection
from itertools import chain, count

from nac_control.robot.fields import JOINT_STATE
from nac_control.robot.wiring import SIMULATOR, Endpoint
from nac_control.settings import joint_of
from nac_control.settings.files import RCLPY_PARAMETERS
from nac_control.settings.joints import EFFORT, POSITION, VELOCITY

IMU, ODOMETRY, NUMBER = "sensor_msgs/msg/Imu", "nav_msgs/msg/Odometry", "std_msgs/msg/Float64"
PLAIN = re.compile(r"std_msgs/msg/(Float(32|64)|Int(16|32|64))(MultiArray)?")
_STANDARD = re.compile(
    r"((std|sensor|geometry|nav|rosgraph|diagnostic|tf2|visualization|lifecycle|action|trajectory|control"
    r"|controller_manager|statistics|pal_statistics|gazebo)_msgs|(rcl|rosbag2|ros_gz)_interfaces|bond)/"
)
TWISTS = {"geometry_msgs/msg/Twist": "linear.x", "geometry_msgs/msg/TwistStamped": "twist.linear.x"}
_FILLERS = (
    *("joint", "joints", "state", "states", "data", "encoder", "sensor", "raw", "theta", "deg", "rad"),
    *("cmd", "command", "commands", "controller", "forward", "motor", "set", "setpoint", "target"),
)
_INTERFACES = {
    EFFORT: {"effort", "force", "torque", "voltage", "volts", "pwm", "duty", "current"},
    VELOCITY: {"velocity", "vel", "speed"},
    POSITION: {"position", "pos", "angle"},
}


def words(name: str) -> list[str]:
    """Those of `left/wheelSpeed_2` are left, wheel, speed and 2."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]


def interface_of(name: str, kind: str = "") -> str:
    """Empty unless the name or the message type suggests just one."""
    if kind in TWISTS:
        return VELOCITY
    found = [interface for interface, signs in _INTERFACES.items() if signs.intersection(words(name))]
    return found[0] if len(found) == 1 else ""


def may_be_sensor(end: Endpoint) -> bool:
    return _is_robots(end) and (end.type in (JOINT_STATE, IMU, ODOMETRY) or _is_plain_or_own(end))


def may_be_command(end: Endpoint) -> bool:
    return _is_robots(end) and (end.type in (JOINT_STATE, *TWISTS) or _is_plain_or_own(end))


def _is_robots(end: Endpoint) -> bool:
    return end.name == SIMULATOR or not end.name.startswith("nac_")


def _is_plain_or_own(end: Endpoint) -> bool:
    """Numbers, or a lab's own type."""
    return bool(PLAIN.fullmatch(end.type)) or not _STANDARD.match(end.type)


def subject_of(name: str) -> str:
    """What a topic, a field or a joint is about: `pole` for /rig/pole/angle."""
    generic = {*_FILLERS}.union(*_INTERFACES.values())
    parts = ["_".join(word for word in words(part) if word not in generic) for part in name.split("/")]
    parts = [part for part in parts if part]
    return "_".join(parts[-2 if parts and parts[-1].isdigit() else -1 :]) or "_".join(words(name)[-1:])


def group_name(name: str, taken: Collection[str]) -> str:
    """The name itself, if it can open a group of settings."""
    stem = re.sub(r"\W+", "_", name, flags=re.ASCII)
    stem = name if joint_of(f"{name}.sign") == name else stem.strip("_")[:50] or "joint"
    choices = chain([stem, f"{stem}_joint", f"joint_{stem}"], (f"joint_{stem[:50]}_{n}" for n in count(2)))
    return next(
        choice
        for choice in choices
        if joint_of(f"{choice}.sign")
        and not (choice in taken or choice == "null" or choice.startswith(("ros__", *RCLPY_PARAMETERS)))
    )


def says_pole(name: str) -> bool:
    return bool(_last_link(name) & {"pole", "pendulum", "pend", "pivot", "rod"})


def says_slide(name: str) -> bool:
    signs = {"cart", "slider", "slide", "rail", "carriage", "linear", "prismatic", "trolley"}
    return bool(_last_link(name) & signs) and not (says_pole(name) or _last_link(name) & {"angle", "theta"})


def says_wheel(name: str) -> bool:
    return bool(_last_link(name) & {"wheel", "flywheel"})


def _last_link(name: str) -> set[str]:
    """A joint such as `cart_to_pole` moves the second."""
    return set(words(subject_of(name).rpartition("_to_")[2])) | {*words(name)[-1:]}
