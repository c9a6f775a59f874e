"""The push of `nac check --push`: its bounds, and what the rig's answer says of signs and lag."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nac_control.ros.preflight.findings import Finding, Reading, Trace, as_seen, trace
from nac_control.settings import Settings
from nac_control.world.spaces import Array

LONGEST_PUSH = 0.3  # s, and as long again to brake
TRAVEL = 0.01  # m, after which it brakes
FURTHEST = 0.1  # m, after which there is no more force at all
ROOM = 0.2  # m that the cart needs on each side
WATCH = 1.0  # s after the push, in which an upright pole falls and a hanging one does not

QUIET = 1.0  # s before the push, in which the rig must be still
STILL = 0.02  # m or rad
FALLEN = 0.3  # rad
LONGEST_LAG = 0.2  # s


@dataclass
class Push:
    """Push until the cart has moved, and brake for as long. Times are on the clock of the arrivals."""

    force: float
    start: float
    turn: float = math.inf
    over: bool = False

    def force_at(self, now: float, travel: float) -> float:
        if now < self.turn and (abs(travel) >= TRAVEL or now - self.start >= LONGEST_PUSH):
            self.turn = now
        self.over = self.over or now >= 2 * self.turn - self.start or not abs(travel) < FURTHEST
        return 0.0 if self.over else self.force if now < self.turn else -self.force


def _traces(readings: list[Reading], settings: Settings) -> tuple[Trace, Trace]:
    joints = settings.cart.joint, settings.pole.joint
    good = [each for each in readings if all(math.isfinite(each.positions.get(name, 0)) for name in joints)]
    return trace(good, settings, "cart"), trace(good, settings, "pole")


def obstacle(readings: list[Reading], settings: Settings) -> str:
    """Why the rig may not be pushed now; empty if it may."""
    if not (settings.cart.joint and settings.pole.joint):
        return "it needs the positions of both the cart and the pole"
    cart, pole = _traces(readings, settings)
    limit = settings.cart.limit
    if abs(as_seen(cart.positions[-1], settings, "cart")) > max(limit - ROOM, limit / 2):
        return "move the cart toward the centre"
    recent = [each.positions[each.arrivals > each.arrivals[-1] - QUIET] for each in (cart, pole)]
    if max(map(np.ptp, recent)) > STILL:
        return "wait until the cart is still and the pole hangs at rest"
    return ""


def assess_push(push: Push, readings: list[Reading], settings: Settings) -> Iterator[Finding]:
    """`readings` run from before the push until `WATCH` after it."""
    cart, pole = _traces(readings, settings)
    times = cart.arrivals - push.start
    length = min(push.turn, cart.arrivals[-1]) - push.start
    during = (times > -QUIET) & (times < 2 * length)
    moved = settings.cart.sign * (cart.positions - cart.positions[times <= 0][-1])
    if np.abs(moved[during]).max() < TRAVEL / 5:
        advice = "is the motor powered and its controller active? If so, give --push more force"
        yield Finding("fix", "push", f"{push.force:g} N did not move the cart; {advice}")
        return

    lag, acceleration = _fit_lag(times[during], moved[during], length)
    if acceleration < 0:
        text = "a positive command lowers the cart's position; reverse the motor or the encoder in the driver"
        yield Finding("fix", "push", text)
    else:
        text = f"{push.force:g} N accelerates the cart at {acceleration:.2g} m/s², as signed"
        yield Finding("ok", "push", text)
    steps = lag * settings.control_rate
    text = f"{1000 * lag:.0f} ms from a request to a state that shows it, or {steps:.1f} control steps"
    if steps > max(settings.action_history, 1):
        yield Finding("warn", "lag", f"{text}; set action_history to {math.ceil(steps)}", {"ms": 1000 * lag})
    else:
        yield Finding("ok", "lag", text, {"ms": 1000 * lag})
    yield from _pole_answer(times, moved, np.interp(cart.arrivals, pole.arrivals, pole.positions), settings)


def _fit_lag(times: Array, moved: Array, length: float) -> tuple[float, float]:
    """The delay, and the first acceleration, of the two parabolas that best explain the cart's path."""
    fits = []
    for lag in np.arange(0.0, LONGEST_LAG, 0.001):
        pushed, braked = np.maximum(times - lag, 0), np.maximum(times - lag - length, 0)
        terms = np.column_stack([pushed**2 / 2, braked**2 / 2, np.ones_like(times), times])
        weights = np.linalg.lstsq(terms, moved, rcond=None)[0]
        fits.append((float(np.sum((terms @ weights - moved) ** 2)), float(lag), float(weights[0])))
    return min(fits)[1:]


def _pole_answer(times: Array, moved: Array, angles: Array, settings: Settings) -> Iterator[Finding]:
    """The tip stays behind the cart: toward +x, an upright pole's angle falls and a hanging one's rises."""
    rest = float(np.mean(angles[(times > -QUIET) & (times <= 0)]))
    turned = settings.pole.sign * (angles - rest)
    # Only the first motion counts, for later gravity has its say. The line takes up any slow drift.
    clear = (times > 0) & (np.abs(moved) >= min(TRAVEL, np.abs(moved).max()))
    early = (times > -QUIET / 4) & (times <= times[np.argmax(clear)])
    terms = np.column_stack([moved, np.ones_like(times), times])
    slope = np.linalg.lstsq(terms[early], turned[early], rcond=None)[0][0]
    if abs(slope) < 0.2:  # rad/m; a rod of 7 m would turn more
        advice = "lean it toward +x by hand, and see that `nac check` gives a positive angle"
        yield Finding("warn", "pole", f"it did not swing, so its sign is unchecked; {advice}")
        return
    hangs = np.abs(turned[times > 0]).max() < FALLEN
    if (slope > 0) == hangs:
        yield Finding("ok", "pole", "it swings as signed")
    else:
        yield Finding("fix", "pole", f"it swings the wrong way; set pole.sign to {-settings.pole.sign:.1f}")
    error = math.pi - abs(as_seen(rest, settings, "pole"))
    if hangs and error > STILL:
        offset = math.remainder(rest + math.pi, math.tau)
        text = f"it hangs {error:.3f} rad from straight down; set pole.offset to {offset:.4f}"
        yield Finding("fix" if error > 5 * STILL else "warn", "pole", text)
