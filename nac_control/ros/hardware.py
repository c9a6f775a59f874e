"""What the owner of a real motor must have said before it is driven."""

import math

from nac_control.errors import InputError
from nac_control.settings.joints import EFFORT, Joint
from nac_control.training.configure import Plan

LONGEST_RAIL = 20.0  # m each way
MOST_TURNING = 20.0  # rad each way, for a motor that winds up a cable
LARGEST_OFFSET = 4 * math.pi


def unstated_limits(planned: Plan) -> str:
    """Empty if all are stated."""
    settings, stated, missing = planned.settings, planned.stated, []
    by_effort = [motor.name for motor in settings.driven if motor.command_interface == EFFORT]
    unbounded = [
        name for name in by_effort if not (f"{name}.max_force" in stated and settings.group(name).max_force)
    ]
    if unbounded and "max_force" not in stated:
        name = "max_force" if unbounded == by_effort else f"{unbounded[0]}.max_force"
        missing.append(f"{name} (the most that the motor may give)")
    for motor in settings.driven:
        if motor.command_interface != EFFORT and f"{motor.name}.max_velocity" not in stated:
            missing.append(f"{motor.name}.max_velocity (the fastest that it may be driven)")
    for joint in settings.described:
        if joint.slides and not joint.free and f"{joint.name}.limit" not in stated:
            missing.append(f"{joint.name}.limit (metres from the rail's middle, or .inf if it has no end)")
    if not missing:
        return ""
    return (
        f"on hardware you must state {' and '.join(missing)}, in the rig's config or as a flag; "
        "the value of a task or a checkpoint does not count, nor one that a run's config.yaml took from them"
    )


def check_for_hardware(planned: Plan) -> None:
    for problem in (unstated_limits(planned), *map(_slip, planned.settings.described)):
        if problem:
            raise InputError(problem)


def _slip(joint: Joint) -> str:
    """A limit that can never be passed protects nothing."""
    name, limit, offset = joint.name, joint.limit, joint.offset
    if joint.slides and LONGEST_RAIL < limit < math.inf:
        return f"{name}.limit is {limit:g}: give it in metres, or as .inf for a rail without an end"
    if not joint.slides and (math.pi if joint.wraps else MOST_TURNING) < limit < math.inf:
        advice = f"if that is in degrees, set it to {math.radians(limit):.3g}; for no limit, to .inf"
        return f"{name}.limit is {limit:g} rad{', which no angle passes' * joint.wraps}: {advice}"
    if joint.wraps and not joint.driven and abs(offset * joint.scale) > LARGEST_OFFSET:
        advice = f"if that is in degrees, set it to {math.radians(offset):.6f}, or {name}.scale to 0.0174533"
        within = offset % (math.tau / joint.scale)
        return f"{name}.offset is {offset * joint.scale:g} rad: {advice}; if not, to {within:.6f}"
    if not joint.joint and math.isfinite(limit):
        return f"{name}.limit cannot be kept without {name}.joint: name the joint, or set the limit to .inf"
    return ""
