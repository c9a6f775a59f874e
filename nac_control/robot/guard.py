"""The rules that stand between a learner's request and the motor."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from nac_control.robot.encoders import Encoder, FreezeWatch
from nac_control.robot.estimation import Estimator, Floats
from nac_control.robot.holds import Hold, Report
from nac_control.robot.interlock import Interlock
from nac_control.robot.pacing import LONGEST_STEP
from nac_control.settings import Settings


class Guard:
    """Decides the force. Call `check` many times a timeout, and send `command` after each report.

    In lockstep the plant only moves when it is sent a force, so nothing is stale there.
    """

    def __init__(
        self, settings: Settings, interlock: Interlock, clock: Callable[[], float], cart_slides: bool = True
    ) -> None:
        self.force = 0.0
        self.interlock = interlock
        self.timeout = settings.watchdog_timeout
        self.events: Counter[Hold] = Counter()
        """How often each cause has cut a force."""
        self._settings, self._clock, self._period = settings, clock, 1 / settings.control_rate
        self._estimator = Estimator(settings.described, self._period, check_velocities=False)
        cart, tracks = self._estimator.cart, self._estimator.tracks
        encoders = [Encoder(track.name, track is cart, track is cart and cart_slides) for track in tracks]
        self._encoders = FreezeWatch(encoders)
        self._last_request = self._stalled_until = -math.inf
        self._last_look = clock()

    @property
    def command(self) -> list[float]:
        """The message for the driver, in its own sign."""
        return [self._settings.cart.sign * self.force + 0.0]  # the sum turns -0.0 into 0.0

    def see(self, names: Sequence[str], positions: Floats, velocities: Floats, stamp: float) -> None:
        estimator = self._estimator
        before = estimator.time
        if not estimator.add(names, positions, velocities, stamp, self._clock()) or self._settings.sim:
            return
        elapsed = min(max(estimator.time - before, 0.0), self._period)
        readings = [track.position for track in estimator.tracks]
        if frozen := self._encoders.frozen(elapsed, readings, [self.force / self._settings.max_force]):
            detail = f"{' and '.join(frozen)} did not change while the motor was driven"
            self.interlock.disarm(
                Hold.FROZEN, f"{detail}; check the encoder, the motor's power and the driver"
            )

    def request(self, sender: str, force: float, stamp: float) -> Report | None:
        """Judge a request for `force`, made in answer to the state at `stamp`. A stranger gets no answer."""
        if not self.heeds(sender):
            return None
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

    def release(self, sender: str) -> None:
        """Zero the force at once, whatever the rate limit."""
        if self.heeds(sender):
            self.force = 0.0

    def allows_reset(self, sender: str) -> bool:
        """A reset moves the robot too, but may be what brings it back within its limits."""
        return self.heeds(sender) and self._hold(self._clock()) in (Hold.NONE, Hold.LIMIT) and not self.force

    def heeds(self, sender: str) -> bool:
        return bool(sender) and sender == self.interlock.learner

    def check(self) -> Report:
        """Cut the force if it may not stay."""
        now = self._clock()
        hold = self._hold(now)
        if not hold and self.force and now - self._last_request > self.timeout:
            unanswered = self._estimator.arrival > self._last_request + LONGEST_STEP * self._period
            hold = Hold.NO_REQUEST if unanswered or not self._settings.realtime else Hold.STALE_STATE
        if hold:
            self._cut(hold)
        return Report(hold, self.force)

    def reason(self, hold: Hold) -> str:
        """With the names and the way out, where there are any."""
        objection, detail = self.interlock.objection
        return detail if hold and hold is objection else hold.reason

    def _cut(self, hold: Hold) -> None:
        if self.force:
            self.events[hold] += 1
        self.force = 0.0

    def _hold(self, now: float) -> Hold:
        # Messages that queued up while this process stood still look fresh, and are not.
        if now - self._last_look > self.timeout:
            self._stalled_until = now + self.timeout
        self._last_look = now
        estimator, cart, pole = self._estimator, self._settings.cart, self._settings.pole
        stale = now - estimator.arrival > self.timeout
        self.interlock.watch(sensing=not (stale or estimator.non_finite))
        if objection := self.interlock.objection[0]:
            return objection
        if not self._settings.realtime:
            return Hold.NONE
        if estimator.non_finite:
            return Hold.BAD_STATE
        if stale:
            return Hold.STALE_STATE
        if now < self._stalled_until:
            return Hold.STALLED
        if abs(estimator.cart.position) > cart.limit or abs(estimator.pole.position) > pole.limit:
            return Hold.LIMIT
        return Hold.NONE
