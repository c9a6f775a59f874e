"""The robot, as the nodes see it."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from nac_control.errors import InputError
from nac_control.settings.joints import CART, EFFORT, INTERFACES, POLE, Joint
from nac_control.settings.spec import setting

NAMESPACE = "nac"
CART_POLE = CART.name, POLE.name
ROS_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def _namespace(value: Any) -> str:
    name = str(value).strip() or NAMESPACE
    if len(name) > 150 or not ROS_NAME.fullmatch(name.removesuffix("/")):
        raise InputError(f"namespace must be a ROS name such as lab/rig_2, not {name!r}")
    return name.strip("/")


@dataclass(frozen=True)
class RigSettings:
    """The robot and its nodes"""

    sim: bool = setting(True, "`false` leaves the simulator out, for a hardware driver.", inherited=False)
    realtime: bool = setting(True, "`false` runs simulator and learner in lockstep.", inherited=False)
    namespace: str = setting(NAMESPACE, "Where the one graph lives.", convert=_namespace, inherited=False)
    arm: bool | None = setting(
        None, "Allow force from the start. If unset: while only our simulator listens.", inherited=False
    )
    use_sim_time: bool = setting(False, "Take the time from /clock.", inherited=False)
    control_rate: float = setting(25.0, "Control steps a second.", unit="Hz", low=1, high=1000)
    joints: tuple[str, ...] = setting(CART_POLE, "The robot's joints. Each name opens a group of settings.")
    motors: tuple[str, ...] = setting((), "The driven joints, in the command's order. If unset: the first.")
    command_interface: str = setting(
        EFFORT, "What the motors take. An effort is a force, torque, voltage or duty.", choices=INTERFACES
    )
    max_force: float = setting(10.0, "The largest effort commanded, in the driver's unit.", above=0)
    max_force_rate: float = setting(
        math.inf, "The most that an effort changes in a second. Stops are exempt.", above=0, infinite=True
    )
    timeout: float | None = setting(
        None,
        "Silence of states or requests that stops the motors. If unset: 2.5 periods, at least 0.1 s.",
        unit="s",
        low=0.03,
        high=10,
        inherited=False,
    )
    state_topic: str = setting("joint_states", "The driver's JointState topic.", inherited=False)
    command_topic: str = setting("commands", "Where the driver takes commands.", inherited=False)
    reset_service: str = setting(
        "reset", "A std_srvs/Trigger. If empty, wait until the start region is held.", inherited=False
    )
    driver_node: str = setting(
        "", "The nodes that take the commands, with commas. If unset, the graph has to show.", inherited=False
    )
    groups: tuple[Joint, ...] = (CART, POLE)
    """As they were given. `described` has them with their defaults."""
    rviz: bool = setting(False, "Open RViz on the robot.", inherited=False)
    slow_start: bool = setting(
        False, "In lockstep, begin each episode slowly enough to follow by eye.", inherited=False
    )

    def group(self, name: str) -> Joint:
        return next((joint for joint in self.groups if joint.name == name), None) or Joint(name, name=name)

    @cached_property
    def cart(self) -> Joint:
        return self.group(CART.name)

    @cached_property
    def pole(self) -> Joint:
        return self.group(POLE.name)

    @cached_property
    def described(self) -> tuple[Joint, ...]:
        """Each of `joints`, with the top-level settings wherever it has none of its own."""
        return tuple(
            replace(
                joint,
                driven=joint.name in (self.motors or self.joints[:1]),
                command_interface=joint.command_interface or self.command_interface,
                max_force=joint.max_force or self.max_force,
                topic=joint.topic or self.state_topic,
                command_topic=joint.command_topic or self.command_topic,
            )
            for joint in map(self.group, self.joints)
        )

    @cached_property
    def driven(self) -> tuple[Joint, ...]:
        """Each of `motors`, as `described` has it."""
        return tuple(self.described[self.joints.index(name)] for name in self.motors or self.joints[:1])

    @property
    def starts_armed(self) -> bool:
        # A command topic outside our namespace may be a real motor's.
        return self.sim and not self.command_topic.startswith("/") if self.arm is None else self.arm

    @property
    def watchdog_timeout(self) -> float:
        """By default it outlasts one lost message and the jitter of a busy machine, and no more."""
        return self.timeout or max(2.5 / self.control_rate, 0.1)
