"""What a robot's response to the pushes says of its motors' order, signs and lag, and of its poles."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import linear_sum_assignment

from nac_control.robot.holds import Hold
from nac_control.ros.preflight.at_rest import hangs_down
from nac_control.ros.preflight.findings import Finding, Level, is_cart_pole_task
from nac_control.ros.preflight.push import (
    QUIET,
    STILL,
    STIRRED,
    WATCH,
    Push,
    effort_words,
    pace,
    traces,
    travel,
)
from nac_control.ros.preflight.survey import Reading, Trace
from nac_control.ros.preflight.units import unit_doubt, wrong_unit
from nac_control.settings import Settings
from nac_control.settings.joints import EFFORT, POSITION, VELOCITY, Joint
from nac_control.training.pilots.starts import poles
from nac_control.world.spaces import Array

FALLEN = 0.3  # rad
LONGEST_LAG = 0.2  # s
LEAST_MOTION = 0.2  # of a joint's travel
MOST_ACCELERATION = {"m": 300.0, "rad": 5000.0}  # a second squared, at a motor's full effort
MOST_FOLLOWING = 30.0  # m or rad for one unit of a velocity's integral
# In rad of a pole for each m or rad of its motor. Rods of 7 m and of 5 cm would be within these.
LEAST_SWING, MOST_SWING = {"m": 0.2, "rad": 0.01}, {"m": 30.0, "rad": 15.0}


class Response:
    """Each joint's motion from just before one push until `WATCH` after it."""

    def __init__(self, push: Push, heard: Sequence[Trace]) -> None:
        self.push, self.motor, self.joints = push, push.motor, [each.joint for each in heard]
        own = next((each for each in heard if each.joint.name == push.motor.name), heard[0])
        self.length = max(min(push.turn, own.arrivals[-1]) - push.start, 0.0)
        times = own.arrivals - push.start
        self.times = times[(times > -QUIET) & (times < 2 * self.length + WATCH)]
        self.before: dict[str, float] = {}
        self.moved: dict[str, Array] = {}
        for each in heard:
            path = np.interp(self.times + push.start, each.arrivals, each.positions)
            self.before[each.joint.name] = float(np.interp(push.start, each.arrivals, each.positions))
            self.moved[each.joint.name] = path - self.before[each.joint.name]
        self.during = (self.times > -QUIET / 4) & (self.times < 2 * self.length + LONGEST_LAG)
        self.reach = max(map(self.furthest, self.joints))

    def first_motion(self, joints: Sequence[Joint], least: float) -> Array:
        """Where they are, in their travels, as one has gone `least`, or is clear of their earlier unrest.

        Only the first motion tells who drives what, and which way: a link that hangs may swing back further.
        """
        shares = np.array([self.moved[joint.name] / travel(joint) for joint in joints])
        unrest = np.abs(shares[:, self.during & (self.times <= 0)]).max(initial=0.0)
        shares = shares[:, self.during & (self.times > 0)]
        leading = np.abs(shares).max(axis=0)
        return np.asarray(
            shares[:, np.argmax(leading >= min(max(least, 3 * unrest), STIRRED, leading.max()))]
        )

    def furthest(self, joint: Joint) -> float:
        """In its travel."""
        return float(
            np.abs(self.moved[joint.name][self.during & (self.times > 0)]).max(initial=0.0)
        ) / travel(joint)

    def fit(self) -> tuple[float, float]:
        """The delay, and the first acceleration, that best explain the motor's path."""
        window = self.during & (self.times < 2 * self.length + LONGEST_LAG * (self.length < LONGEST_LAG) / 4)
        times, moved, fits = self.times[window], self.moved[self.motor.name][window], []
        by_effort = self.motor.command_interface == EFFORT
        drag = [cumulative_trapezoid(moved, times, initial=0)] if by_effort else []
        for lag in np.arange(0.0, LONGEST_LAG, 0.001):
            parabolas = [np.maximum(times - lag - turn * self.length, 0) ** 2 / 2 for turn in range(3)]
            terms = np.column_stack([*parabolas, np.ones_like(times), times, *drag])
            weights = np.linalg.lstsq(terms, moved, rcond=None)[0]
            fits.append((float(np.sum((terms @ weights - moved) ** 2)), float(lag), float(weights[0])))
        return min(fits)[1:]

    def swing(self, pole: Joint) -> float:
        """In rad for each m or rad of the motor's first motion. The line takes up any slow drift."""
        times, moved = self.times, self.moved[self.motor.name]
        clear = (times > 0) & (
            np.abs(moved) >= min(self.furthest(self.motor), 1.0) * travel(self.motor) * 0.99
        )
        early = (times > -QUIET / 4) & (times <= times[np.argmax(clear)])
        terms = np.column_stack([moved, np.ones_like(times), times])
        return float(np.linalg.lstsq(terms[early], self.moved[pole.name][early], rcond=None)[0][0])


def assess_pushes(
    pushes: Sequence[Push], readings: Sequence[Reading], settings: Settings, cut_short: str = ""
) -> list[Finding]:
    """`readings` run from before the first push until after the last."""
    heard = traces(readings, settings)
    if doubts := [doubt for each in heard if (doubt := unit_doubt(each)) and doubt.level == "fix"]:
        return doubts
    responses = [Response(push, heard) for push in pushes]
    read = [each for each in responses if each.motor.joint and each.furthest(each.motor) >= LEAST_MOTION / 2]
    if doubts := [doubt for each in read for doubt in _too_much(each, settings)]:
        return list({doubt.subject: doubt for doubt in doubts}.values())
    stopped = [Finding("fix", "push", f"cut short: {cut_short}")] * bool(cut_short)
    # The guard takes a motor that does not move for a frozen encoder, which is the same cause.
    stuck = cut_short.startswith(Hold.FROZEN.reason) and responses and responses[-1] not in read
    if not (stuck or (pushes and pushes[-1].final)):
        return stopped
    if swapped := _wrong_order(responses):
        return [swapped]
    findings = [finding for each in responses for finding in _motor(each, settings)]
    for pole in poles(settings).values() if read else ():
        findings += _pole(pole, read, settings)
    if len(pushes) < len(settings.driven) and all(finding.level != "fix" for finding in findings):
        findings += stopped
    return findings


def _too_much(response: Response, settings: Settings) -> Iterator[Finding]:
    """Motion that no small robot makes comes of a wrong unit."""
    motor, push = response.motor, response.push
    if motor.command_interface == EFFORT and not motor.free:
        acceleration = abs(response.fit()[1])
        if acceleration * motor.max_action / push.strength > MOST_ACCELERATION[motor.unit]:
            effort = effort_words(push.strength, settings)
            yield wrong_unit(motor, f"{effort} accelerates it at {acceleration:.2g} {motor.unit}/s²")
            return
    distance = response.furthest(motor) * travel(motor)
    if motor.command_interface == VELOCITY and distance > MOST_FOLLOWING * push.asked > 0:
        yield wrong_unit(
            motor, f"it went {distance:.3g} {motor.unit} when it was told to go {push.asked:.2g}"
        )
        return
    for pole in poles(settings).values():
        if not pole.by_gravity and (swing := abs(response.swing(pole))) > MOST_SWING[motor.unit]:
            yield wrong_unit(pole, f"it swings {swing:.3g} rad for each {motor.unit} of the {motor.name}")


def _wrong_order(responses: Sequence[Response]) -> Finding | None:
    """A link that is pushed may move its neighbour more than itself.

    But an inertia is positive definite, so the true pairing has the largest product of motions.
    """
    live = [each for each in responses if each.motor.joint and each.reach >= LEAST_MOTION]
    names = [each.motor.name for each in live]
    if len(names) < 2:
        return None
    motions = np.log(
        [np.abs(each.first_motion([other.motor for other in live], 2 * LEAST_MOTION)) + 0.02 for each in live]
    )
    rows, partners = linear_sum_assignment(-motions)
    if motions[rows, partners].sum() < motions.trace() + 0.1:
        return None
    pairs = [f"the command of the {names[i]} moves the {names[j]}" for i, j in enumerate(partners) if i != j]
    motors = [each.motor for each in responses]
    if len({motor.command_topic for motor in motors}) > 1 or any(motor.command_field for motor in motors):
        advice = "exchange their command_topic or command_field"
    else:
        moved = {name: names[partner] for name, partner in zip(names, partners, strict=True)}
        advice = f"set motors to [{', '.join(moved.get(motor.name, motor.name) for motor in motors)}]"
    return Finding("fix", "push", f"{', and '.join(pairs)}; {advice}")


def _motor(response: Response, settings: Settings) -> Iterator[Finding]:
    motor, push = response.motor, response.push
    name, unit, by_effort = motor.name, motor.unit, motor.command_interface == EFFORT
    cause = effort_words(push.strength, settings) if by_effort else f"a {motor.command_interface} command"
    other = max(response.joints, key=response.furthest)
    if not motor.joint:
        seen = f"it moves the {other.name}" if response.reach >= LEAST_MOTION else "no joint moved"
        yield Finding("warn", "push", f"nothing reads the {name}, so its sign and lag are unchecked; {seen}")
        return
    if response.reach >= 1 and response.furthest(motor) < LEAST_MOTION / 2:
        advice = f"check motors, and {name}.joint"
        yield Finding("fix", "push", f"{cause} for the {name} moved the {other.name} instead; {advice}")
        return
    if response.furthest(motor) < LEAST_MOTION / (2 if response.reach >= STIRRED else 1):
        remedy = "give --push more force" if by_effort else f"check {name}.scale and {name}.max_velocity"
        advice = f"is the motor powered and its controller active? If so, {remedy}"
        yield Finding("fix", "push", f"{cause} did not move the {name}; {advice}")
        return
    lag, acceleration = response.fit()
    if response.first_motion([motor], LEAST_MOTION / 2)[0] < 0:
        # A learner finds the sign of an effort by itself, but a speed limit or a servo's stop relies on it.
        matters = is_cart_pole_task(settings) or bool(motor.max_velocity)
        text = (
            f"a positive command lowers the {name}'s position; reverse the motor or the encoder in the driver"
        )
        text += ", or let it be learned" * (not matters)
        if rivals := [
            j.name for j in response.joints if j.driven and j.name != name and response.furthest(j) > STIRRED
        ]:
            text += f". It moves the {rivals[0]} too: see that their commands are not exchanged"
        yield Finding("fix" if matters else "warn", "push", text)
    elif by_effort:
        text = f"{cause} accelerates the {name} at {abs(acceleration):.2g} {unit}/s², as signed"
        yield Finding("ok", "push", text)
    else:
        went = response.furthest(motor) * travel(motor)
        yield Finding("ok", "push", f"{cause} moves the {name} {went:.2g} {unit}, as signed")
    yield _lag(motor, lag, settings)


def _lag(motor: Joint, lag: float, settings: Settings) -> Finding:
    # The guard takes each step of a ramp at its start, which is that much ahead of the parabola.
    lag += {VELOCITY: 0.5, POSITION: 1.0}.get(str(motor.command_interface), 0.0) * pace(settings)
    steps, figures = lag * settings.control_rate, {"ms": 1000 * lag}
    text = f"{motor.name}: " * (len(settings.driven) > 1)
    text += f"{1000 * lag:.0f} ms from a request to a state that shows it, or {steps:.1f} control steps"
    # Most of a servo's lag is its own settling, which its state shows.
    if steps > max(settings.action_history, 1) and motor.command_interface != POSITION:
        return Finding("warn", "lag", f"{text}; set action_history to {math.ceil(steps)}", figures)
    return Finding("ok", "lag", text, figures)


def _pole(pole: Joint, responses: Sequence[Response], settings: Settings) -> Iterator[Finding]:
    name, strict = pole.name, is_cart_pole_task(settings)
    if pole.by_gravity:  # its robot is held or lies on the floor, and so does not swing freely
        return
    swung = (each for each in responses if abs(each.swing(pole)) >= LEAST_SWING[each.motor.unit])
    if not (response := next(swung, None)):
        advice = "lean it toward +x by hand, and see that `nac check` gives a positive angle"
        if not strict:
            advice = "stand it upright by hand, and see that `nac check` gives an angle of zero"
        text = f"it did not swing, so its {'sign' if strict else 'offset'} is unchecked; {advice}"
        yield Finding("warn", name, text)
        return
    motor, turned = response.motor, response.moved[name]
    hangs = np.abs(turned[response.times > 0]).max() < FALLEN
    others = [joint for joint in response.joints if joint.name != name]
    carried = name != next(iter(poles(settings).values())).name or any(
        hangs_down(joint, math.remainder(response.before[joint.name], math.tau)) for joint in others
    )
    # The tip stays behind a cart: toward +x, an upright pole's angle falls and a hanging one's rises.
    if carried or not motor.slides:
        yield Finding("ok", name, f"it swings when the {motor.name} moves; either sign will do")
    elif (response.swing(pole) > 0) == hangs:
        yield Finding("ok", name, "it swings as signed")
    else:
        text = f"it swings the wrong way; set {name}.sign to {-pole.sign:.1f}"
        yield Finding("fix" if strict else "warn", name, text + ", or let it be learned" * (not strict))
    rest = response.before[name] + float(np.mean(turned[response.times <= 0]))
    # A link that hangs from another may be read against that one, and then hangs at zero.
    error = math.remainder(rest, math.pi) if carried else math.remainder(rest + math.pi, math.tau)
    if hangs and abs(error) > STILL:
        offset = math.remainder(pole.reading(error), math.tau / pole.scale)
        text = f"it hangs {abs(error):.3f} rad from straight down; set {name}.offset to {offset:.4f}"
        if motor.wraps and not carried and abs(error) > math.pi / 2:
            text += f", or if the {motor.name} hangs too, set {motor.name}.offset half a turn on"
        level: Level = "fix" if abs(error) > 5 * STILL else "warn"
        yield Finding(level, name, text)
