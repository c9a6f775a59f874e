"""The schema's settings as a node's ROS parameters."""

import json
import os
import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from nac_control.errors import InputError
from nac_control.ros.main import SETTINGS_VARIABLE
from nac_control.settings import SCHEMA, Settings

if TYPE_CHECKING:
    from rclpy.node import Node

NAMESPACE = "nac"
NODE_OPTIONS: dict[str, Any] = {
    "namespace": NAMESPACE,
    "automatically_declare_parameters_from_overrides": True,
}
NAMES = ("state_topic", "command_topic", "reset_service")
_RCLPY_PARAMETERS = ("qos_overrides.", "start_type_description_service")


def declare_settings(node: "Node", writable: Collection[str] = ()) -> Settings:
    """Resolve a node's settings, and show each as a parameter. Only those in `writable` can be set later."""
    from rcl_interfaces.msg import ParameterDescriptor
    from rclpy.parameter import Parameter

    given = {
        name: parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if not name.startswith(_RCLPY_PARAMETERS)
    }
    overridden = set(given) - {"use_sim_time"}
    if not given["use_sim_time"]:  # rclpy's default, which must not override a config file
        del given["use_sim_time"]
    if resolved := os.environ.get(SETTINGS_VARIABLE):
        settings = Settings().updated(json.loads(resolved) | given)
    else:
        from nac_control.experiments.configure import resolve

        settings = resolve(given)
    check_for_nodes(settings)

    values = settings.values()
    node.set_parameters([Parameter("use_sim_time", value=values.pop("use_sim_time"))])
    for name in overridden:
        node.undeclare_parameter(name)
    described = [
        (
            name,
            "" if value in (None, ()) else value,
            ParameterDescriptor(description=SCHEMA[name].help, read_only=name not in writable),
        )
        for name, value in values.items()
    ]
    node.declare_parameters("", described, ignore_override=True)
    return settings


def check_for_nodes(settings: Settings) -> None:
    """Refuse what only the nodes cannot work with."""
    for setting in NAMES:
        name = getattr(settings, setting)
        if not re.fullmatch(r"(/?[A-Za-z_]\w*)(/[A-Za-z_]\w*)*", name, re.ASCII) and (
            name or "topic" in setting
        ):
            raise InputError(f"{setting} must be a ROS name such as /rig/name, not {name!r}")
    if not settings.pole.joint or settings.pole.joint == settings.cart.joint:
        raise InputError("pole.joint must name a joint, and another than cart.joint")
    if not settings.realtime and not settings.reset_service:
        raise InputError("lockstep needs a reset_service")
