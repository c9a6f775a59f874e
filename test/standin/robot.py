"""A cart-pole in MuJoCo that reports its joints the way real drivers do. No ROS and no wall clock.

robot = Robot(BUILDS["lab"], seed=0)
robot.command([2.5])                    # stays applied until the next command
for reading in robot.advance(0.04):     # what a subscriber would have received meanwhile
    ...
"""

import math
from collections import deque
from dataclasses import dataclass

import mujoco
import numpy as np

TICK = 0.001  # s, one physics step
START_SPREAD = 0.03  # m and rad


@dataclass(frozen=True)
class Joint:
    """How an encoder is mounted: it reads `offset + sign * true position`, in whole counts."""

    name: str
    sign: float
    offset: float
    count: float


@dataclass(frozen=True)
class Build:
    """One robot's constants and quirks, in SI units."""

    cart: Joint = Joint("rail_joint", -1.0, 0.35, 5e-5)
    pole: Joint = Joint("pivot_joint", -1.0, math.pi, math.tau / 8192)  # upright is where the angle wraps
    cart_mass: float = 0.85
    pole_mass: float = 0.14
    pole_length: float = 0.9
    end_stop: float = 1.2
    cart_damping: float = 0.6
    cart_friction: float = 0.15
    sticks: bool = False  # otherwise the cart creeps under a force below its friction
    dead_band: float = 0.0  # this much of each force is lost
    pole_damping: float = 5e-4
    pole_friction: float = 2e-4
    other_joints: tuple[str, ...] = ("camera_tilt", "belt_idler")
    wraps: bool = True
    velocities: str = "nan"  # or "absent", or "measured"
    velocity_scale: float = 1.0  # a driver's slip in the sign or the unit
    rate: float = 200.0
    uptime: float = 12.0  # the first stamp: the clock counts from boot
    jitter: float = 0.002  # the most that a reading is late, beyond `state_lag`
    state_lag: float = 0.004
    command_lag: float = 0.015
    loss: float = 0.02
    reset_rewinds_clock: bool = False


BUILDS = {
    "lab": Build(),
    "workshop": Build(
        cart=Joint("carriage", 1.0, -0.6, 1e-4),
        pole=Joint("arm", -1.0, 0.7, math.tau / 4096),
        cart_mass=1.7,
        pole_mass=0.25,
        pole_length=0.7,
        end_stop=0.95,
        cart_damping=1.5,
        cart_friction=0.4,
        other_joints=("fan",),
        velocities="absent",
        rate=1000.0,
        uptime=86_000.0,
        jitter=0.004,
        command_lag=0.025,
        loss=0.05,
    ),
    # The joints, masses and damping that the URDF of gz_ros2_control's pendulum demo gives.
    "gazebo": Build(
        cart=Joint("slider_to_cart", 1.0, 0.0, 1e-9),
        pole=Joint("cart_to_pendulum", 1.0, math.pi, 1e-9),
        cart_mass=10.0,
        pole_mass=1.0,
        pole_length=1.0,
        end_stop=15.0,
        cart_damping=0.3,
        cart_friction=0.0,
        pole_damping=0.1,
        pole_friction=0.0,
        other_joints=(),
        wraps=False,
        velocities="measured",
        rate=1000.0,
        uptime=0.0,
        jitter=0.0,
        state_lag=0.0,
        command_lag=0.001,
        loss=0.0,
        reset_rewinds_clock=True,
    ),
}

MODEL = """
<mujoco>
  <option timestep="{tick}" integrator="implicitfast" noslip_iterations="{noslip}">
    <flag contact="disable"/>
  </option>
  <worldbody>
    <body>
      <joint name="slide" type="slide" axis="1 0 0" range="-{b.end_stop} {b.end_stop}"
             damping="{b.cart_damping}" frictionloss="{b.cart_friction}"/>
      <geom type="box" size="0.06 0.04 0.02" mass="{b.cart_mass}"/>
      <body>
        <joint type="hinge" axis="0 1 0" damping="{b.pole_damping}" frictionloss="{b.pole_friction}"/>
        <geom type="cylinder" fromto="0 0 0 0 0 {b.pole_length}" size="0.005" mass="{b.pole_mass}"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="slide"/></actuator>
</mujoco>
"""


@dataclass(frozen=True)
class Reading:
    """The fields of one JointState, and the robot's `time` at which it arrives."""

    arrival: float
    stamp: float
    names: list[str]
    positions: list[float]
    velocities: list[float]


class Robot:
    def __init__(self, build=BUILDS["lab"], seed=0):
        self.build = build
        self.random = np.random.default_rng(seed)
        self.model = mujoco.MjModel.from_xml_string(
            MODEL.format(b=build, tick=TICK, noslip=10 * build.sticks)
        )
        self.data = mujoco.MjData(self.model)
        self.ticks = 0
        self.last_command = 0.0
        self.sensor = "healthy"  # or "silent", or "nan"
        self.frozen = {}  # the readings of encoders that have stopped counting, by name
        self.held = False  # something stronger than the motor keeps the cart and the pole where they are
        self.tremor = 0.0  # m and rad by which it shakes them
        self.gripped = False  # a hand keeps the pole's tip about where it is, and the cart is free
        self._clock_offset = build.uptime
        self._commands = deque()
        self._readings = deque()
        self.reset()

    @property
    def time(self):
        """Seconds since the robot was made. Unlike the stamps, it never goes back."""
        return self.ticks * TICK

    @property
    def clock(self):
        return self.time + self._clock_offset

    @property
    def truth(self):
        """Cart position and velocity, pole angle (zero upright, positive toward +x) and rate."""
        (x, angle), (velocity, rate) = self.data.qpos, self.data.qvel
        return np.array([x, velocity, math.remainder(angle, math.tau), rate])

    def command(self, values):
        """Take a message as forward_command_controller does: no timeout, and a bad one changes nothing."""
        if len(values) == 1 and math.isfinite(values[0]):
            self.last_command = values[0]
            force = values[0] - min(max(values[0], -self.build.dead_band), self.build.dead_band)
            self._commands.append((self.time + self.build.command_lag, self.build.cart.sign * force))

    def place(self, x, angle):
        self.data.qpos[:] = x, angle
        self.data.qvel[:] = 0.0

    def draw_start(self):
        return self.random.uniform(-START_SPREAD, START_SPREAD, 2)

    def reset(self):
        """Jump to rest near the centre, nearly upright. The last force stays applied."""
        self.place(*self.draw_start())
        if self.build.reset_rewinds_clock:
            self.rewind_clock()

    def rewind_clock(self):
        self._clock_offset = -self.time

    def advance(self, seconds):
        """Run for the nearest whole number of ticks, and return the readings that arrive meanwhile."""
        ticks_per_reading = round(1 / (self.build.rate * TICK))
        for _ in range(round(seconds / TICK)):
            while self._commands and self._commands[0][0] < self.time + TICK / 2:
                self.data.ctrl[0] = self._commands.popleft()[1]
            if not self.held:
                self._grip()
                mujoco.mj_step(self.model, self.data)
            elif self.tremor:
                self.data.qpos += self.tremor * 9 * TICK * math.cos(9 * self.time)
            self.ticks += 1
            if self.ticks % ticks_per_reading == 0:
                self._sample()
        arrived = []
        while self._readings and self._readings[0].arrival <= self.time:
            arrived.append(self._readings.popleft())
        return arrived

    def freeze(self, *parts):
        """The encoders of these parts, "cart" or "pole", keep their readings. With none, all count again."""
        self.frozen = {}
        readings = {
            "cart": self._encode(self.build.cart, 0, False),
            "pole": self._encode(self.build.pole, 1, self.build.wraps),
        }
        self.frozen = {readings[part][0]: readings[part] for part in parts}

    def _grip(self):
        """A hand is a spring and a damper at the tip, with a tremor of its own."""
        pull, length = 0.0, self.build.pole_length
        (x, angle), (velocity, rate) = self.data.qpos, self.data.qvel
        if self.gripped:
            stray = (
                x + length * math.sin(angle) - 0.001 * (math.sin(7 * self.time) + math.sin(31 * self.time))
            )
            pull = -self.build.pole_mass * (1500 * stray + 30 * (velocity + length * rate))
        self.data.qfrc_applied[:] = pull, pull * length * math.cos(angle)

    def _sample(self):
        build, random = self.build, self.random
        if self.sensor == "silent" or random.random() < build.loss:
            return
        joints = [self._encode(build.cart, 0, False), self._encode(build.pole, 1, build.wraps)]
        joints += [(name, math.sin(self.time), math.cos(self.time)) for name in build.other_joints]
        random.shuffle(joints)
        names, positions, measured = map(list, zip(*joints, strict=True))
        unknown = [math.nan] * len(names)
        velocities = {"measured": measured, "nan": unknown, "absent": []}[build.velocities]
        arrival = self.time + build.state_lag + build.jitter * random.random()
        if self._readings:  # a late message holds up those behind it
            arrival = max(arrival, self._readings[-1].arrival)
        positions = unknown if self.sensor == "nan" else positions
        self._readings.append(Reading(arrival, self.clock, names, positions, velocities))

    def _encode(self, joint, index, wraps):
        if joint.name in self.frozen:
            return self.frozen[joint.name]
        position = round((joint.offset + joint.sign * self.data.qpos[index]) / joint.count) * joint.count
        velocity = self.build.velocity_scale * joint.sign * float(self.data.qvel[index])
        return joint.name, math.remainder(position, math.tau) if wraps else position, velocity


class Person:
    """Picks a fallen pole up, carries it to the centre, and holds it shakily until the motor pulls."""

    REACTION = 0.7  # s that the motor must be off before they reach in
    CARRY = 1.5  # s
    TREMOR = 0.002  # m and rad

    def __init__(self, robot):
        self.robot = robot
        self._last_pull = robot.time
        self._pick_up()

    def _pick_up(self):
        self._since, self._from, self._to = self.robot.time, self.robot.truth[::2], self.robot.draw_start()
        self.robot.held = True

    def attend(self):
        """Call between short advances of the robot."""
        robot = self.robot
        if robot.last_command != 0.0:
            robot.held, self._last_pull = False, robot.time
        elif robot.held:
            progress = min((robot.time - self._since) / self.CARRY, 1.0)
            eased = (1 - math.cos(math.pi * progress)) / 2
            tremor = self.TREMOR * math.sin(9 * robot.time)
            robot.place(*(self._from + eased * (self._to - self._from) + tremor))
        elif robot.time - self._last_pull > self.REACTION:
            self._pick_up()
