"""The schema's settings as a node's ROS parameters."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from nac_control.errors import InputError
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
    for setting in NAMES:
        name = getattr(settings, setting)
        if not ROS_NAME.fullmatch(name) and (name or "topic" in setting):
            raise InputError(f"{setting} must be a ROS name such as /rig/name, not {name!r}")
    if not settings.pole.joint or settings.pole.joint == settings.cart.joint:
        raise InputError("pole.joint must name a joint, and another than cart.joint")
    if not settings.realtime and not settings.reset_service:
        raise InputError("lockstep needs a reset_service")
