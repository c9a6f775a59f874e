"""The robot, as the nodes see it."""

import math
import re
from dataclasses import dataclass
from typing import Any

from nac_control.errors import InputError
from nac_control.settings.spec import setting

NAMESPACE = "nac"
ROS_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def _namespace(value: Any) -> str:
    name = str(value).strip() or NAMESPACE
    if len(name) > 150 or not ROS_NAME.fullmatch(name.removesuffix("/")):
        raise InputError(f"namespace must be a ROS name such as lab/rig_2, not {name!r}")
    return name.strip("/")


@dataclass(frozen=True)
class Joint:
    """The task sees `sign * (position - offset)`."""

    joint: str = setting("", "The joint's name in the state messages.", inherited=False)
    sign: float = setting(1.0, "-1 if the driver counts the other way.", choices=(1, -1), inherited=False)
    offset: float = setting(0.0, "The driver's reading at zero.", unit="m or rad", inherited=False)
    limit: float = setting(math.inf, "Passing ± this is a fall.", unit="m or rad", above=0, infinite=True)

    def reading(self, position: float) -> float:
        """What the driver reads where the task sees `position`."""
        return self.offset + self.sign * position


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
    max_force: float = setting(10.0, "The largest force commanded.", unit="N or N·m", above=0)
    max_force_rate: float = setting(
        math.inf, "How fast the force may change. Stops are exempt.", unit="N/s", above=0, infinite=True
    )
    timeout: float | None = setting(
        None,
        "Silence of states or requests that zeroes the force. If unset: 2.5 periods, at least 0.1 s.",
        unit="s",
        low=0.03,
        high=10,
        inherited=False,
    )
    state_topic: str = setting("joint_states", "The driver's JointState topic.", inherited=False)
    command_topic: str = setting("commands", "The driver's Float64MultiArray topic.", inherited=False)
    reset_service: str = setting(
        "reset", "A std_srvs/Trigger. If empty, wait until the start region is held.", inherited=False
    )
    driver_node: str = setting(
        "", "The node that takes the commands. If unset, the graph has to show which it is.", inherited=False
    )
    cart: Joint = Joint("slider_to_cart")
    pole: Joint = Joint("cart_to_pendulum")
    rviz: bool = setting(False, "Open RViz on the cart, the pole and the force.", inherited=False)
    slow_start: bool = setting(
        False, "In lockstep, begin each episode slowly enough to follow by eye.", inherited=False
    )

    @property
    def starts_armed(self) -> bool:
        # A command topic outside our namespace may be a real motor's.
        return self.sim and not self.command_topic.startswith("/") if self.arm is None else self.arm

    @property
    def watchdog_timeout(self) -> float:
        """By default it outlasts one lost message and the jitter of a busy machine, and no more."""
        return self.timeout or max(2.5 / self.control_rate, 0.1)
