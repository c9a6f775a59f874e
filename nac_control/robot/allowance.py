"""What a guard may do, in words, for its owner to read before arming."""

import math
from collections.abc import Mapping, Sequence

from nac_control.settings.joints import EFFORT, VELOCITY, Joint

Topics = Mapping[str, Sequence[Joint]]


def allowance(commands: Topics, states: Topics, max_force_rate: float, reset_service: str) -> str:
    named = sum(map(len, commands.values())) > 1
    ranges = [
        f"{' and '.join(_range(motor, max_force_rate, named) for motor in motors)} on {topic}"
        for topic, motors in commands.items()
    ]
    limits = [f"{' and '.join(map(_limit, joints))} on {topic}" for topic, joints in states.items()]
    resets = reset_service and f"; may call {reset_service}"
    return f"may command {', '.join(ranges)} while {', and '.join(limits)}{resets}"


def _range(motor: Joint, max_force_rate: float, named: bool) -> str:
    target, speed = f" to {motor.name}" * named, f"{motor.max_velocity or 0:g} {motor.unit}/s"
    if motor.command_interface == EFFORT:
        slew = f", changing by {max_force_rate:g} a second," * math.isfinite(max_force_rate)
        return f"up to ±{motor.max_force:g}{target}{f' below {speed}' * bool(motor.max_velocity)}{slew}"
    if motor.command_interface == VELOCITY:
        return (
            f"a velocity of up to ±{motor.max_velocity:g}{target}, changing by {motor.max_action:g} a second,"
        )
    return f"a position{target}, moving at up to {speed},"


def _limit(joint: Joint) -> str:
    within = f"is within ±{joint.limit:g} {joint.unit}" if joint.limit < math.inf else "has no limit"
    return f"{joint.joint} {within}"
