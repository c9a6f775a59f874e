"""The rules that stand between a learner's request and the motor."""

from __future__ import annotations

import enum
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from nac_control.control.estimation import Estimator
from nac_control.settings import Settings


class Hold(enum.IntEnum):
    """Why the guard keeps the force at zero. The numbers are published, and rise with severity."""

    NONE = 0
    NO_REQUEST = 1
    STALE_REQUEST = 2
    BAD_REQUEST = 3
    LIMIT = 4
    STALLED = 5
    BAD_STATE = 6
    STALE_STATE = 7
    NO_DRIVER = 8
    DISARMED = 9
    FOREIGN = 10
    ESTOP = 11

    @property
    def reason(self) -> str:
        return REASONS[self]


REASONS = {
    Hold.NONE: "nothing holds the force",
    Hold.NO_REQUEST: "the learner has gone silent",
    Hold.STALE_REQUEST: "the request answers an old state",
    Hold.BAD_REQUEST: "the request is not finite",
    Hold.LIMIT: "a joint is past its limit",
    Hold.STALLED: "the guard itself was kept from running",
    Hold.BAD_STATE: "a joint position is not finite",
    Hold.STALE_STATE: "no fresh joint state reaches the guard",
    Hold.NO_DRIVER: "no driver is connected to the command topic",
    Hold.DISARMED: "the guard is disarmed",
    Hold.FOREIGN: "another node publishes on the command topic",
    Hold.ESTOP: "estop is latched",
}


class Report(NamedTuple):
    """What the guard did. `stamp` is that of the request it answers, and NaN when it speaks unasked."""

    hold: Hold
    force: float
    stamp: float = math.nan
    delay: float = 0.0
    """From the state that the request answers to its command, in seconds."""


class Guard:
    """Decides the force. Call `check` many times a timeout, and send `command` after each report.

    In lockstep the plant only moves when it is sent a force, so nothing is stale there.
    """

    def __init__(self, settings: Settings, clock: Callable[[], float]) -> None:
        self.force = 0.0
        self.armed = settings.starts_armed
        self.driver_connected = False
        self.foreign_publishers: Sequence[str] = ()
        self.timeout = settings.watchdog_timeout
        self.events: Counter[Hold] = Counter()
        """How often each cause has cut a force."""
        self._settings, self._clock, self._period = settings, clock, 1 / settings.control_rate
        self._estimator = Estimator(settings.cart, settings.pole, self._period)
        self._estopped = False
        self._last_request = self._stalled_until = -math.inf
        self._last_look = clock()

    @property
    def command(self) -> list[float]:
        """The message for the driver, in its own sign."""
        return [self._settings.cart.sign * self.force + 0.0]  # the sum turns -0.0 into 0.0

    def see(
        self, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float], stamp: float
    ) -> None:
        self._estimator.add(names, positions, velocities, stamp, self._clock())

    def arm(self, on: bool) -> bool:
        """Arm or disarm. False if that is refused."""
        if on and self.foreign_publishers:
            return False
        self.armed, self._estopped = on, self._estopped and not on
        return True

    def estop(self) -> None:
        self.armed, self._estopped = False, True

    def notice_publishers(self, foreign: Sequence[str]) -> None:
        self.foreign_publishers = foreign
        self.armed = self.armed and not foreign

    def request(self, force: float, stamp: float) -> Report:
        """Judge a request for `force`, made in answer to the state at `stamp`."""
        now, settings, estimator = self._clock(), self._settings, self._estimator
        hold, delay, elapsed = self._hold(now), 0.0, self._period
        if settings.realtime:
            elapsed = min(now - self._last_request, self._period)
            if estimator.stamped and not hold:
                delay = max(estimator.time - stamp + now - estimator.arrival, 0.0)
                # A request may overtake its state, but a stamp far ahead dates from before a reset.
                hold = Hold.NONE if abs(estimator.time - stamp) <= self.timeout else Hold.STALE_REQUEST
        self._last_request = now
        if not math.isfinite(force):
            hold = max(hold, Hold.BAD_REQUEST)
        if hold:
            self._cut(hold)
        else:
            if math.isfinite(settings.max_force_rate):
                most = settings.max_force_rate * elapsed
                force = min(max(force, self.force - most), self.force + most)
            self.force = min(max(force, -settings.max_force), settings.max_force)
        return Report(hold, self.force, stamp, delay)

    def release(self) -> None:
        """Zero the force at once, whatever the rate limit."""
        self.force = 0.0

    def check(self) -> Report:
        """Cut the force if it may not stay."""
        now = self._clock()
        hold = self._hold(now)
        if not hold and self.force and now - self._last_request > self.timeout:
            hold = Hold.NO_REQUEST
        if hold:
            self._cut(hold)
        return Report(hold, self.force)

    def _cut(self, hold: Hold) -> None:
        if self.force:
            self.events[hold] += 1
        self.force = 0.0

    def _hold(self, now: float) -> Hold:
        # Messages that queued up while this process stood still look fresh, and are not.
        if now - self._last_look > self.timeout:
            self._stalled_until = now + self.timeout
        self._last_look = now
        if not self.armed:
            return (
                Hold.ESTOP if self._estopped else Hold.FOREIGN if self.foreign_publishers else Hold.DISARMED
            )
        if not self.driver_connected:
            return Hold.NO_DRIVER
        if not self._settings.realtime:
            return Hold.NONE
        estimator, cart, pole = self._estimator, self._settings.cart, self._settings.pole
        if estimator.non_finite:
            return Hold.BAD_STATE
        if now - estimator.arrival > self.timeout:
            return Hold.STALE_STATE
        if now < self._stalled_until:
            return Hold.STALLED
        if abs(estimator.cart.position) > cart.limit or abs(estimator.pole.position) > pole.limit:
            return Hold.LIMIT
        return Hold.NONE
