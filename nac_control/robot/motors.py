"""From the learner's actions to a driver's commands, and each kind of motor's way to stop."""

import math
from collections.abc import Sequence

from nac_control.settings import Settings
from nac_control.settings.joints import EFFORT, POSITION, VELOCITY, Joint

Floats = Sequence[float]
LONGEST_LEAD = 0.4  # s at `max_velocity`, by which a setpoint may run ahead of a blocked servo
FULL_PUSH = {"m": 0.03, "rad": 0.25}  # a lead far past any servo's backlash


def _clip(value: float, bound: float) -> float:
    return min(max(value, -bound), bound)


class EffortMotor:
    """The action is the effort. It stops at zero effort."""

    def __init__(self, joint: Joint, max_force_rate: float) -> None:
        self.joint, self._range, self._slew = joint, joint.max_action, max_force_rate
        self.output = 0.0
        """The effort or the velocity that is commanded, in the task's sign."""

    @property
    def command(self) -> float:
        """In the driver's sign and unit. NaN while nothing may be sent."""
        return self.joint.sign * self.output + 0.0  # the sum turns -0.0 into 0.0

    @property
    def stop_command(self) -> float:
        """What stops it, for one who has no reading."""
        return 0.0

    @property
    def active(self) -> bool:
        return bool(self.output)

    @property
    def push(self) -> float:
        """How hard it is asked to move, from -1 to 1."""
        return self.output / self._range

    def drive(self, action: float, elapsed: float, position: float, velocity: float, reading: float) -> float:
        """Gives as much of the action as was applied."""
        if self._slew < math.inf:
            action = self.output + _clip(action - self.output, self._slew * elapsed)
        too_fast = abs(velocity) > (self.joint.max_velocity or math.inf) and action * velocity > 0
        self.output = 0.0 if too_fast else _clip(action, self._range)
        return self.output

    def stop(self, reading: float) -> None:
        self.output = 0.0

    def let_go(self) -> None:
        """A stopped joint may now be moved by someone else."""


class VelocityMotor(EffortMotor):
    """The action is the acceleration of the command. It stops at zero velocity."""

    @property
    def push(self) -> float:
        return _clip(3 * self.output / self._fastest, 1.0)  # friction holds back no velocity loop

    @property
    def _fastest(self) -> float:
        return self.joint.max_velocity or 0.0

    def drive(self, action: float, elapsed: float, position: float, velocity: float, reading: float) -> float:
        action, before = _clip(action, self._range), self.output
        wanted = before + action * elapsed
        self.output = self._allowed(_clip(wanted, self._fastest), elapsed, position, reading)
        return action if self.output == wanted else _clip((self.output - before) / elapsed, self._range)

    def _allowed(self, speed: float, elapsed: float, position: float, reading: float) -> float:
        return speed


class PositionMotor(VelocityMotor):
    """The action is the acceleration of the setpoint, which starts at the reading. It stops where it is."""

    _setpoint, _lead, _engaged = math.nan, 0.0, False

    @property
    def command(self) -> float:
        return self._setpoint

    @property
    def stop_command(self) -> float:
        return self._setpoint

    @property
    def active(self) -> bool:
        return self._engaged

    @property
    def push(self) -> float:
        return _clip(self._lead / min(FULL_PUSH[self.joint.unit], LONGEST_LEAD * self._fastest), 1.0)

    def stop(self, reading: float) -> None:
        if self._engaged and math.isfinite(reading):
            # A wild reading must not make the stop a lunge.
            self._setpoint -= _clip(self._lead_over(reading), LONGEST_LEAD * self._fastest) / self.joint.gain
        self.output, self._lead, self._engaged = 0.0, 0.0, False

    def let_go(self) -> None:
        if not self._engaged:
            self._setpoint = math.nan

    def _allowed(self, speed: float, elapsed: float, position: float, reading: float) -> float:
        if not self._engaged:
            self._setpoint, self._engaged = reading, True
        lead, most, limit = self._lead_over(reading), LONGEST_LEAD * self._fastest, self.joint.limit
        room = max(
            min(most, limit - math.copysign(1, speed) * position) - math.copysign(1, speed) * lead, 0.0
        )
        speed = _clip(speed, room / elapsed)
        self._setpoint += speed * elapsed / self.joint.gain
        self._lead = lead + speed * elapsed
        return speed

    def _lead_over(self, reading: float) -> float:
        lead = self.joint.gain * (self._setpoint - reading)
        return lead if self.joint.slides else math.remainder(lead, math.tau)


_KINDS = {EFFORT: EffortMotor, VELOCITY: VelocityMotor, POSITION: PositionMotor}


class Motors:
    """All of them, in the order of `motors`. A state has each joint's position and velocity in turn."""

    def __init__(self, settings: Settings) -> None:
        slew, driven = settings.max_force_rate, settings.driven
        self.each = [_KINDS[str(joint.command_interface)](joint, slew) for joint in driven]
        self.passes_actions = math.isinf(slew) and all(
            joint.command_interface == EFFORT and not joint.max_velocity for joint in driven
        )
        """Whether any action within the range is the command, but for its sign."""
        self._places = [settings.joints.index(joint.name) for joint in driven]

    @property
    def commands(self) -> list[float]:
        return [motor.command for motor in self.each]

    @property
    def stop_commands(self) -> list[float]:
        return [motor.stop_command for motor in self.each]

    @property
    def active(self) -> bool:
        return any(motor.active for motor in self.each)

    def drive(self, actions: Floats, elapsed: float, state: Floats, readings: Floats = ()) -> list[float]:
        """Gives the actions as applied. `readings` are the driver's own, which may be whole turns further."""
        applied = []
        for motor, place, action in zip(self.each, self._places, actions, strict=True):
            position, velocity = state[2 * place], state[2 * place + 1]
            reading = readings[place] if readings else motor.joint.reading(position)
            applied.append(motor.drive(action, elapsed, position, velocity, reading))
        return applied

    def stop(self, readings: Floats = ()) -> None:
        """Without readings that can be trusted, a servo keeps its last setpoint."""
        for motor, place in zip(self.each, self._places, strict=True):
            motor.stop(readings[place] if readings else math.nan)

    def let_go(self) -> None:
        for motor in self.each:
            motor.let_go()

    def completed(self, state: Floats) -> list[float]:
        """A velocity motor that nothing reads is taken to move as it is told."""
        state = list(state)
        for motor, place in zip(self.each, self._places, strict=True):
            if not motor.joint.joint and motor.joint.command_interface == VELOCITY:
                state[2 * place + 1] = motor.output
        return state
