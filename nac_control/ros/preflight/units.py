"""Signs that a joint is read in another unit than metres or radians."""

import math
import re

import numpy as np

from nac_control.ros.hardware import LARGEST_OFFSET, LONGEST_RAIL
from nac_control.ros.preflight.findings import Finding, Level
from nac_control.ros.preflight.survey import Trace
from nac_control.settings.joints import Joint
from nac_control.world.spaces import Array

DEGREE = math.pi / 180
FASTEST = {"m": 15.0, "rad": 60.0}  # a second, of anything but a wheel
COARSEST = {"m": 0.02, "rad": 0.03}  # in one count of an encoder, or of noise
STRIDE = 0.05  # s over which a speed is taken, so that noise does not count
_POSE = re.compile(r"\.(roll|pitch|yaw|position\.[xyz])$")
"""ROS fixes the units of these."""


def unit_doubt(heard: Trace) -> Finding | None:
    """`heard` has at least one reading, and all are finite."""
    joint, readings = heard.joint, heard.readings
    if joint.scale != 1 or _POSE.search(joint.field):
        return None
    last, steps = float(readings[-1]), np.diff(np.unique(readings.round(9)))
    quarter_turns = not joint.slides and 45 < abs(last) < 361 and abs(math.remainder(last, 90)) < 1
    if (readings == readings.round()).all() and (len(steps) > 1 or abs(last) > math.tau):
        if len(steps) or not quarter_turns:
            return _counts(joint, last)
        return wrong_unit(joint, f"it reads {last:g}")
    if not joint.free and (speed := _top_speed(heard)) > FASTEST[joint.unit]:
        return wrong_unit(joint, f"it moves at {speed:.3g} {joint.unit}/s")
    dwells = len(steps) and not np.diff(readings).all()  # steady motion makes even steps too
    if dwells and steps.min() > COARSEST[joint.unit] and _is_count(joint, steps):
        return wrong_unit(joint, f"it moves in steps of {steps.min():.3g} {joint.unit}")
    if not joint.free and heard.noise > max(COARSEST[joint.unit], np.ptp(heard.positions) / 20):
        return wrong_unit(joint, f"its noise is {heard.noise:.2g} {joint.unit}")
    if joint.slides:
        far = abs(last) > LONGEST_RAIL and math.isfinite(joint.limit)
        level: Level = "fix" if abs(heard.position) > joint.limit else "warn"
        return wrong_unit(joint, f"it reads {last:.4g}", level) if far else None
    # A joint that has gone round many times reads as much, but a pole then still hangs or stands.
    if joint.free or not LARGEST_OFFSET < abs(last) < 361 or abs(math.sin(last - joint.offset)) < 0.05:
        return None
    return wrong_unit(joint, f"it reads {last:.4g}", "fix" if quarter_turns else "warn")


def wrong_unit(joint: Joint, evidence: str, level: Level = "fix") -> Finding:
    name = joint.name
    unit, scale = ("millimetres", 0.001) if joint.slides else ("degrees", DEGREE)
    advice = f"set {name}.scale to {scale:.6g}, and give {name}.offset in {unit}"
    if joint.scale != 1:
        return Finding(level, name, f"{evidence}; is {name}.scale right, at {joint.scale:g} {joint.unit}?")
    return Finding(level, name, f"{evidence}, as if in {unit}; {'if so, ' * (level != 'fix')}{advice}")


def _counts(joint: Joint, last: float) -> Finding:
    size = (
        "the metres in one count (0.001 for millimetres)"
        if joint.slides
        else f"2π over the counts in a turn ({math.tau / 4096:.6g} for 4096, {DEGREE:.6g} for degrees)"
    )
    text = f"it reads whole numbers such as {last:.0f}, as if in counts; set {joint.name}.scale to {size}"
    return Finding("fix", joint.name, text)


def _top_speed(heard: Trace) -> float:
    """That of three strides in a row, which a reset's jump does not last."""
    times = np.arange(heard.arrivals[0], heard.arrivals[-1], STRIDE)
    speeds = np.abs(np.diff(np.interp(times, heard.arrivals, heard.positions))) / STRIDE
    return float(np.minimum.reduce([speeds[2:], speeds[1:-1], speeds[:-2]]).max(initial=0.0))


def _is_count(joint: Joint, steps: Array) -> bool:
    """Whether the smallest step is an encoder's count, and for an angle a whole part of 360 but not of 2π."""
    step = float(steps.min())
    if np.median(np.abs(steps / step - np.round(steps / step))) > 1e-3:
        return False
    if joint.slides:
        return len(steps) > 3  # more than a reset's jump
    return abs(math.remainder(360 / step, 1)) < 0.002 < abs(math.remainder(math.tau / step, 1))
