"""One joint of a robot, as its owner describes it."""

import math
import re
from dataclasses import dataclass

from nac_control.settings.spec import setting, specs

MAX_JOINTS = 32
JOINT_NAME = re.compile(r"[A-Za-z_]\w{0,63}", re.ASCII)
PRISMATIC, REVOLUTE = "prismatic", "revolute"
EFFORT, VELOCITY, POSITION = INTERFACES = "effort", "velocity", "position"
RAMP_TIME = 0.25  # s from rest to `max_velocity`, where no `max_acceleration` is stated


@dataclass(frozen=True)
class Joint:
    """The task sees `sign * scale * (reading - offset)`."""

    joint: str = setting("", "Its name in the driver's messages. Empty if nothing reads it.", inherited=False)
    sign: float = setting(1.0, "-1 if the driver counts the other way.", choices=(1, -1), inherited=False)
    offset: float = setting(0.0, "The driver's reading at zero.", inherited=False)
    limit: float = setting(math.inf, "Passing ± this is a fall.", unit="m or rad", above=0, infinite=True)
    type: str = setting(REVOLUTE, "Whether it turns or slides.", choices=(REVOLUTE, PRISMATIC))
    scale: float = setting(1.0, "Metres or radians in one unit of the reading.", low=1e-12, inherited=False)
    goal: float = setting(0.0, "Where it should be, as the task sees it.", unit="m or rad")
    free: bool = setting(False, "Its position does not matter, as with a wheel.")
    command_interface: str | None = setting(None, "In place of the top-level one.", choices=INTERFACES)
    max_force: float | None = setting(None, "In place of the top-level one.", above=0)
    max_velocity: float | None = setting(
        None,
        "A `velocity` motor's largest command, in the driver's unit. "
        "Else a `position` motor's pace or an `effort` one's speed limit, in m/s or rad/s.",
        above=0,
    )
    max_acceleration: float | None = setting(
        None, "The most that `max_velocity`'s quantity changes in a second. If unset: four times it.", above=0
    )
    topic: str = setting("", "Where it is read, in place of `state_topic`.", inherited=False)
    field: str = setting("", "The field with its position, such as `data[1]`.", inherited=False)
    command_topic: str = setting("", "In place of the top-level one.", inherited=False)
    command_field: str = setting("", "The field for its command, such as `linear.x`.", inherited=False)

    name: str = ""
    """In `joints`."""
    driven: bool = False

    @property
    def gain(self) -> float:
        return self.sign * self.scale

    @property
    def slides(self) -> bool:
        return self.type == PRISMATIC

    @property
    def unit(self) -> str:
        return "m" if self.slides else "rad"

    @property
    def wraps(self) -> bool:
        """Whether the task sees it within ±π. The turns of a motor whose limit lies beyond are counted."""
        return not (self.slides or self.free or (self.driven and math.pi < self.limit < math.inf))

    @property
    def by_gravity(self) -> bool:
        """Whether it is read against the vertical, as by an Imu."""
        return self.field.endswith((".roll", ".pitch"))

    @property
    def max_action(self) -> float:
        """The learner chooses an effort, or else how fast the commanded velocity changes."""
        if self.command_interface == EFFORT:
            return self.max_force or 0.0
        return self.max_acceleration or (self.max_velocity or 0.0) / RAMP_TIME

    def position(self, reading: float) -> float:
        """What the task sees where the driver reads `reading`."""
        position = self.gain * (reading - self.offset)
        return math.remainder(position, math.tau) if self.wraps else position

    def reading(self, position: float) -> float:
        return self.offset + position / self.gain


JOINT_SCHEMA = dict(specs(Joint()))
CART = Joint("slider_to_cart", type=PRISMATIC, name="cart")
POLE = Joint("cart_to_pendulum", name="pole")
