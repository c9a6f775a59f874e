"""Where the joints are steered to. Tasks see positions from there, so one policy serves every goal."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from nac_control.settings.joints import Joint
from nac_control.world.spaces import Array

USABLE = 0.9  # of a limit, within which a goal is kept
PACE = 0.3  # of a joint's span in a second
EASING = 0.5  # s; the time constant of each of two filters
TRIM_TIME, DRIVEN_TRIM_TIME = 2.0, 0.8  # s; of the integral action, and where every joint has a motor
CHECK_TIME, LEEWAY = 0.4, 0.02  # s; the same for a joint that runs ahead of the path by this part of its span
STRAIN = 0.5  # of its span, by which a joint may be off before the approach waits


def span(joint: Joint) -> float:
    """How far it moves each way in ordinary use."""
    return min(joint.limit, 1.0 if joint.slides else math.pi / 2)


class Reference:
    """A path at a limited pace to each goal, and integral action against friction, gravity and bias."""

    def __init__(self, joints: Sequence[Joint], period: float) -> None:
        self._joints, self._period = joints, period
        self._home = np.array([joint.goal for joint in joints])
        self._spans = np.array([span(joint) for joint in joints])
        self._wraps = np.array([joint.wraps for joint in joints])
        self._placed = np.array([bool(joint.joint) and not joint.free for joint in joints])
        self._paces = np.minimum(PACE * self._spans, [_fastest(joint) / 2 for joint in joints])
        self._fully_driven = all(joint.driven for joint in joints)
        self._trim_time = DRIVEN_TRIM_TIME if self._fully_driven else TRIM_TIME
        self.goals = self._home.copy()
        self.given = False
        """Whether a goal has come while running."""
        self.moved = bool(self._home.any())
        self._trimmed = np.array([joint.driven for joint in joints]) & (self._home != 0)
        self.restart()

    def restart(self) -> None:
        """The robot is back at its start, and sets out from there."""
        self._path = np.tile(self._home, (3, 1))
        self._trim = np.zeros(len(self._home))
        self.positions = self._home.copy()

    def move(self, readings: Mapping[str, float]) -> list[str]:
        """Take goals in the driver's names and readings. Gives remarks. A bad message moves nothing."""
        places = {joint.joint: place for place, joint in enumerate(self._joints) if self._placed[place]}
        if strangers := [name for name in readings if name not in places]:
            return [f"ignored a goal: it names {strangers[0]!r}, and only {', '.join(places)} can have one"]
        if not readings or not all(map(math.isfinite, readings.values())):
            return ["ignored a goal: it needs a finite position for each name"]
        remarks = []
        for name, reading in readings.items():
            joint = self._joints[place := places[name]]
            wanted, most = joint.position(reading), max(USABLE * joint.limit, abs(joint.goal))
            self.goals[place] = goal = min(max(wanted, -most), most)
            self._trimmed[place] = abs(goal - joint.goal) > 0.01 * span(joint)
            kept = f", and not {wanted:.4g}, to stay clear of its limit" * (goal != wanted)
            remarks.append(f"the goal of {joint.name} is {goal:.4g} {joint.unit}{kept}")
        self._trimmed |= self._placed & [joint.driven for joint in self._joints]
        self.given = self.moved = True
        return remarks

    def advance(self, state: Array) -> None:
        """Call it once a control step."""
        ramp, eased, path = self._path
        errors = self._wrapped(path - state[::2]) * self._placed
        if (np.abs(errors) < STRAIN * self._spans).all():
            endless = self._wraps & np.isinf([joint.limit for joint in self._joints])  # takes the short way
            left = np.where(endless, self._wrapped(self.goals - ramp), self.goals - ramp)
            ramp += np.clip(left, -self._paces * self._period, self._paces * self._period)
        share = min(self._period / EASING, 1.0)
        eased += share * (ramp - eased)
        path += share * (eased - path)
        # A joint lags behind a path that moves, and to sum that up would carry it past the goal.
        settled = np.exp(-np.abs(ramp - path) / (0.02 * self._spans))
        if self._fully_driven:  # then nothing has to lean first, and a lag is a load to be made up for
            settled[:] = 1.0
        # One that runs ahead, as gravity makes an upright arm do, has to be held back at once.
        heading = np.sign(ramp - path) * (np.abs(ramp - path) > LEEWAY * self._spans)
        ahead = np.maximum(-heading * errors - LEEWAY * self._spans, 0.0)
        self._trim += (
            self._trimmed * self._period * (settled * errors / self._trim_time - heading * ahead / CHECK_TIME)
        )
        self._trim = np.clip(self._trim, -self._spans, self._spans)
        self.positions = path + self._trim

    def relative(self, state: Array) -> Array:
        """The state with its positions taken from here."""
        if not self.moved:
            return state
        state = state.copy()
        state[::2] = self._wrapped(state[::2] - self.positions)
        return state

    def _wrapped(self, positions: Array) -> Array:
        return np.where(self._wraps, (positions + math.pi) % math.tau - math.pi, positions)


def _fastest(joint: Joint) -> float:
    """In m/s or rad/s. The unit of a velocity command is the driver's own, and says nothing."""
    return joint.max_velocity if joint.max_velocity and joint.command_interface != "velocity" else math.inf
