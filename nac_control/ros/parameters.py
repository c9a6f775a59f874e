"""The schema's settings as a node's ROS parameters."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from nac_control.errors import InputError
from nac_control.robot.description import command_topics, state_topics
from nac_control.settings import Settings, spec_of
from nac_control.settings.rig import ROS_NAME

if TYPE_CHECKING:
    from rclpy.node import Node

NAMES = ("state_topic", "command_topic", "reset_service")


def declare_settings(node: "Node", settings: Settings, writable: Collection[str] = ()) -> None:
    """Show each setting as a parameter. Only those in `writable` can be set later."""
    from rcl_interfaces.msg import ParameterDescriptor
    from rclpy.parameter import Parameter

    values = settings.values()
    node.set_parameters([Parameter("use_sim_time", value=values.pop("use_sim_time"))])
    described = []
    for name, value in values.items():
        descriptor = ParameterDescriptor(description=spec_of(name).help, read_only=name not in writable)
        described.append((name, "" if value in (None, ()) else value, descriptor))
    node.declare_parameters("", described, ignore_override=True)


def check_for_nodes(settings: Settings) -> None:
    """Refuse what only the nodes cannot work with."""
    for setting, name in settings.values().items():
        required, named = setting in NAMES[:2], setting.partition(".")[2] in ("topic", "command_topic")
        if (required or (name and (named or setting in NAMES))) and not ROS_NAME.fullmatch(name):
            raise InputError(f"{setting} must be a ROS name such as /rig/name, not {name!r}")
    owners: dict[str, str] = {}
    for joint in settings.described:
        if not (joint.joint or joint.driven):
            raise InputError(f"{joint.name}.joint must name a joint")
        if joint.joint and (owner := owners.setdefault(joint.joint, joint.name)) != joint.name:
            raise InputError(f"{joint.name}.joint must name a joint, and another than {owner}.joint")
    if not owners:
        raise InputError(f"no joint is read; set {settings.joints[0]}.joint")
    if both := state_topics(settings).keys() & command_topics(settings).keys():
        raise InputError(f"{both.pop()} cannot carry both readings and commands")
    if not settings.realtime and not settings.reset_service:
        raise InputError("lockstep needs a reset_service")
