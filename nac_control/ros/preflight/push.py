"""The motion of `nac check --push`: each motor in turn goes a little way, and brakes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from nac_control.ros.preflight.at_rest import hangs_down
from nac_control.ros.preflight.findings import is_cart_pole_task
from nac_control.ros.preflight.survey import Reading, Trace, trace
from nac_control.settings import Settings
from nac_control.settings.joints import EFFORT, POSITION, Joint
from nac_control.training.pilots.starts import poles

USUAL_SHARE = 0.2  # of a motor's range
LONGEST_PUSH = 0.3  # s, and as long again to brake
TAP, TAP_SHARES = 0.1, (1 / 16, 1 / 4)  # s, and shares of the push, tried first in case the motor is strong
TRAVEL = {"m": 0.01, "rad": 0.05}  # after which it brakes
WHEEL_TRAVEL = 0.5  # rad
CALM, STIRRED = 0.1, 0.5  # travels, within which a joint is still, and from which it has clearly moved
FURTHEST = 10.0  # travels, after which the motors are stopped
ROOM = {"m": 0.2, "rad": 0.5}  # that a motor needs on each side
WATCH = 1.0  # s after a push, in which an upright pole falls and a hanging one does not
PAUSE = 0.4  # s after a tap
TURN = 0.005  # s between requests for an effort
FASTEST_RATE = 100.0  # Hz, for the guard; so that each request for a velocity is one of its steps

QUIET = 1.0  # s before a push, in which the rig must be still
STILL = 0.02  # m or rad
SETTLING = 30.0  # s for the motors to come to rest again


class CutShort(Exception):
    """The motors were stopped, for the reason that it carries."""


class Rig(Protocol):
    """A robot behind a guard that has the settings of `for_guard`."""

    def now(self) -> float:
        """On the clock of the arrivals."""

    def positions(self) -> Sequence[float]:
        """Of each of `joints`, in the task's sign and unit."""

    def wait(self, seconds: float, actions: Sequence[float] = ()) -> None:
        """First requests the `actions`, if any. Raises `CutShort` if the guard will not have them."""

    def release(self) -> None: ...


@dataclass
class Push:
    motor: Joint
    strength: float
    """An effort, or the acceleration of a velocity or position command."""
    start: float
    turn: float = math.inf
    """When it began to brake."""
    asked: float = 0.0
    """If it takes a velocity: how far it was told to go, in that command's unit."""
    reach: float = 0.0
    """The furthest that a joint has gone, in its `travel`."""
    prompt: bool = False
    """Whether a joint had moved before the braking could show."""
    final: bool = False
    """Whether it ran its course, and no harder one is to follow."""


def travel(joint: Joint) -> float:
    """How far it may go before the push turns to braking. What is not driven may swing further."""
    if joint.free and not joint.slides:
        return WHEEL_TRAVEL
    return min(TRAVEL[joint.unit], joint.limit / 16) if joint.driven else 3 * TRAVEL[joint.unit]


def pace(settings: Settings) -> float:
    """Seconds between requests for a velocity or a position.

    The guard counts a request as one period at most. So at this pace the same number brakes exactly.
    """
    return 1.1 / min(settings.control_rate, FASTEST_RATE)


def traces(readings: Sequence[Reading], settings: Settings) -> list[Trace]:
    return [trace(readings, joint).finite() for joint in settings.described if joint.joint]


def for_guard(readings: Sequence[Reading], settings: Settings, effort: float | None) -> Settings:
    """The guard allows the push and no more, and lets a pole or an arm hang."""
    values: dict[str, Any] = {"arm": True, "reset_service": "", "use_sim_time": False}
    values["control_rate"] = min(settings.control_rate, FASTEST_RATE)
    values |= {f"{pole.name}.limit": math.inf for pole in poles(settings).values()}
    for motor in settings.driven:
        member = "max_force" if motor.command_interface == EFFORT else "max_acceleration"
        values[f"{motor.name}.{member}"] = _strength(motor, effort)
    for heard in traces(readings, settings):
        if _dangles(heard):  # its limit then counts from where it hangs
            values[f"{heard.joint.name}.offset"] = math.remainder(
                heard.readings[-1], math.tau / heard.joint.scale
            )
    return settings.updated(values)


def obstacle(readings: Sequence[Reading], settings: Settings) -> str:
    """Why the rig may not be pushed now; empty if it may."""
    for motor in settings.driven:
        if not motor.joint and motor.command_interface == EFFORT:
            return f"it needs the position of the {motor.name}"
    heard = traces(readings, settings)
    for each in heard:
        joint = each.joint
        crowded = abs(each.position) > max(joint.limit - ROOM[joint.unit], joint.limit / 2)
        if crowded and (joint.driven or joint.slides) and not _dangles(each):
            return f"move the {joint.name} toward the centre"
    if all(np.ptp(each.positions[each.arrivals > each.arrivals[-1] - QUIET]) <= STILL for each in heard):
        return ""
    hanging = [pole.name for pole in poles(settings).values() if not pole.by_gravity]
    body = settings.driven[0].name if len(settings.driven) == 1 else "robot"
    return f"wait until the {body} is still" + "".join(
        f" and the {name} hangs at rest" for name in hanging[:1]
    )


def effort_words(effort: float, settings: Settings) -> str:
    return f"{effort:g} N" if is_cart_pole_task(settings) else f"an effort of {effort:.3g}"


class Pusher:
    def __init__(self, rig: Rig, settings: Settings, effort: float | None) -> None:
        """`effort` is the one that the owner asks for, in place of a share of each motor's range."""
        self.pushes: list[Push] = []
        """The last of each motor that it has come to."""
        self._rig, self._settings, self._effort = rig, settings, effort
        self._joints, self._pace = settings.described, pace(settings)
        # A servo sags anew each time it is stopped where it is, so it is held until the end.
        self._holds = any(motor.command_interface == POSITION for motor in settings.driven)

    def run(self, say: Callable[[str], None]) -> None:
        try:
            for motor in self._settings.driven:
                full = _strength(motor, self._effort)
                by_effort = motor.command_interface == EFFORT
                most = f" with {effort_words(full, self._settings)}" * by_effort
                say(f"pushing the {motor.name}{most}{' at most' * (by_effort and self._taps(motor))}")
                self._push_in_steps(motor, full)
        finally:
            self._rig.release()

    def _taps(self, motor: Joint) -> bool:
        chosen = self._effort and motor.command_interface == EFFORT
        return not (chosen or motor.command_interface == POSITION or is_cart_pole_task(self._settings))

    def _push_in_steps(self, motor: Joint, full: float) -> None:
        taps = [(share * full, TAP) for share in TAP_SHARES] if self._taps(motor) else []
        for strength, longest in (*taps, (full, LONGEST_PUSH)):
            if self._holds or self.pushes:
                self._settle()
            push, origin = Push(motor, strength, self._rig.now()), list(self._rig.positions())
            self.pushes = [*(each for each in self.pushes if each.motor != motor), push]
            self._push(push, longest, origin)
            push.final = strength == full
            self._rest(PAUSE)
            # Where friction held it against the tap, the braking alone may have moved it a little.
            if max(push.reach, *self._progress(origin)) >= STIRRED * (1 if push.prompt else 3):
                push.final = True
                break
        self._rest(WATCH - PAUSE)

    def _settle(self) -> None:
        """A motor that still swings from the last push would pass for the answer to the next."""
        start = self._rig.now()
        # A noisy reading is never quite still, so it asks for less as time passes.
        while self._rest(QUIET / 2) > CALM + (self._rig.now() - start) / SETTLING * STIRRED:
            if self._rig.now() > start + SETTLING:
                raise CutShort(f"the robot has not come to rest in {SETTLING:g} s")

    def _push(self, push: Push, longest: float, origin: Sequence[float]) -> None:
        by_effort = push.motor.command_interface == EFFORT
        for direction in self._directions(push, longest):
            actions = [direction * push.strength * (motor == push.motor) for motor in self._settings.driven]
            self._rig.wait(TURN if by_effort else self._pace, actions)
            progress = self._progress(origin)
            push.reach = max(push.reach, *progress)
            push.prompt |= push.reach > STIRRED / 2 and self._rig.now() < push.start + 1.3 * longest
            carriers = zip(progress, self._joints, strict=True)
            if not all(part < FURTHEST for part, joint in carriers if joint.driven or joint.slides):
                push.turn = min(push.turn, self._rig.now())
                self._rig.release()
                return
        if not self._holds:
            self._rig.release()

    def _directions(self, push: Push, longest: float) -> Iterator[int]:
        """Forward until a joint has moved, and back for as long."""
        now, steps = self._rig.now, 0
        while push.reach < 1 and now() - push.start < longest:
            steps += 1
            push.asked = push.strength * (steps / min(self._settings.control_rate, FASTEST_RATE)) ** 2
            yield 1
        push.turn = now()
        if push.motor.command_interface == EFFORT:
            while now() < 2 * push.turn - push.start:
                yield -1
        else:
            yield from [-1] * steps

    def _rest(self, seconds: float) -> float:
        """Gives the furthest that a motor has moved meanwhile, in its `travel`."""
        rig, origin, end = self._rig, list(self._rig.positions()), self._rig.now() + seconds
        furthest = 0.0
        while rig.now() < end:
            rig.wait(self._pace, [0.0] * len(self._settings.driven) * self._holds)
            for part, joint in zip(self._progress(origin), self._joints, strict=True):
                if self._holds and joint.driven and joint.command_interface != EFFORT and part > FURTHEST:
                    raise CutShort(f"the {joint.name} moved though it was told to hold still")
                furthest = max(furthest, part * joint.driven)
        return furthest

    def _progress(self, origin: Sequence[float]) -> list[float]:
        steps = [now - then for now, then in zip(self._rig.positions(), origin, strict=True)]
        return [
            abs(math.remainder(step, math.tau) if joint.wraps else step) / travel(joint)
            for step, joint in zip(steps, self._joints, strict=True)
        ]


def _strength(motor: Joint, effort: float | None) -> float:
    usual = USUAL_SHARE * motor.max_action
    if motor.command_interface == EFFORT:
        return effort or usual
    usual = min(usual, USUAL_SHARE * (motor.max_velocity or 0.0) / LONGEST_PUSH)
    # A servo goes where it is told, however late its reading shows it.
    return min(usual, 2 * travel(motor) / LONGEST_PUSH**2) if motor.command_interface == POSITION else usual


def _dangles(heard: Trace) -> bool:
    joint = heard.joint
    return joint.driven and joint.command_interface == EFFORT and hangs_down(joint, heard.position)
