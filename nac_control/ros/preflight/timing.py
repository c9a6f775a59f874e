"""What `nac check` makes of the times at which states come."""

import math
from collections.abc import Iterator

import numpy as np

from nac_control.robot.pacing import LONGEST_STEP
from nac_control.ros.preflight.findings import Finding
from nac_control.ros.preflight.survey import Trace
from nac_control.settings import Settings
from nac_control.settings.joints import EFFORT
from nac_control.world.spaces import Array


def assess_timing(heard: Trace, settings: Settings) -> Iterator[Finding]:
    waits, period = np.diff(heard.arrivals), 1 / settings.control_rate
    if not waits.any():
        yield Finding("fix", "rate", "only one state arrived")
        return
    stamped, intervals = bool(heard.stamps.all()), np.diff(heard.times)
    if stamped and not (intervals > 0).any():
        yield Finding("fix", "stamps", "they never advance; stamp each state, or leave the stamps at zero")
        return
    if not stamped and not heard.joint.field:  # a plain number has no place for one
        yield Finding("warn", "stamps", "they are zero, so jitter in arrival blurs the velocities")
    elif (intervals < -period).any():
        yield Finding("warn", "stamps", "they went back, which interrupts learning; do two drivers publish?")
    yield _rate(intervals[intervals > 0], float(waits.max()), settings)


def usual_interval(intervals: Array) -> tuple[float, float]:
    """And the share of messages that were lost; NaN if they come too unevenly to tell."""
    usual = float(np.median(intervals))
    if np.median(np.abs(intervals - usual)) < 0.1 * usual:
        return usual, 1 - len(intervals) / float(np.maximum(np.round(intervals / usual), 1).sum())
    return float(intervals.mean()), math.nan


def _rate(intervals: Array, silence: float, settings: Settings) -> Finding:
    (usual, lost), period = usual_interval(intervals), 1 / settings.control_rate
    figures = {"hz": 1 / usual, "lost": lost, "longest_silence_ms": 1000 * silence}
    losses = "uneven" if math.isnan(lost) else f"{lost:.1%} lost"
    text = f"{1 / usual:.4g} Hz, {losses}, longest silence {1000 * silence:.0f} ms"
    # A step is a whole number of the driver's intervals, and at times the next larger one.
    if usual > 1.05 * period or math.ceil(period / usual - 0.1) * usual > LONGEST_STEP * period:
        advice = f"publish at twice control_rate or more, or set control_rate to {1 / usual:.3g}"
        return Finding("fix", "rate", f"{text}: too slow for {settings.control_rate:g} Hz; {advice}", figures)
    if silence > settings.watchdog_timeout:
        by_effort = all(motor.command_interface == EFFORT for motor in settings.driven)
        stop = "zeroes the force" if by_effort else "stops the motors"
        return Finding("warn", "rate", f"{text}: the guard {stop} in a silence that long", figures)
    return Finding("ok", "rate", text, figures)
