"""The rules that stand between a learner's request and the motors."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from nac_control.robot.encoders import Encoder, FreezeWatch
from nac_control.robot.estimation import Estimator, Floats
from nac_control.robot.holds import Hold, Report
from nac_control.robot.interlock import Interlock
from nac_control.robot.motors import Motors
from nac_control.robot.pacing import LONGEST_STEP
from nac_control.settings import Settings
from nac_control.settings.joints import EFFORT

HOLDING = 0.5  # s for which a servo's stop is repeated; later it could undo what a hand or a reset did
_BLIND = Hold.BAD_STATE, Hold.STALE_STATE, Hold.STALLED, Hold.LOST, Hold.FROZEN
"""Under these, a reading may not be where its joint is."""


class Guard:
    """Decides the commands. Call `check` many times a timeout, and send `command` after each report.

    In lockstep the plant only moves when it is sent a command, so nothing is stale there.
    """

    def __init__(self, settings: Settings, interlock: Interlock, clock: Callable[[], float]) -> None:
        self.motors, self.interlock = Motors(settings), interlock
        self.applied: Sequence[float] = [0.0] * len(settings.driven)
        self.timeout = settings.watchdog_timeout
        self.events: Counter[Hold] = Counter()
        """How often each cause has stopped a motor."""
        self._settings, self._clock, self._period = settings, clock, 1 / settings.control_rate
        joints = settings.described
        self._limits_speed = any(m.command_interface == EFFORT and m.max_velocity for m in settings.driven)
        self._estimator = Estimator(joints, self._period, self._limits_speed and settings.realtime)
        tracks = zip(joints, self._estimator.joints, strict=True)
        self._limited = [(joint, track) for joint, track in tracks if joint.limit < math.inf]
        self._encoders = FreezeWatch([Encoder(joint) for joint in joints if joint.joint])
        self._in_encoder_order = sorted(
            self.motors.each, key=lambda motor: (not motor.joint.joint, joints.index(motor.joint))
        )
        # A late request must not slow a ramp, so the next may make up for it.
        self._most_credit = self._period * (
            1 if all(m.command_interface == EFFORT for m in settings.driven) else 2
        )
        self._last_request = self._stalled_until = self._stopped_at = -math.inf
        self._last_look, self._credit = clock(), 0.0

    @property
    def command(self) -> list[float]:
        """For each motor, in the driver's own sign and unit. NaN for a servo that is to be left alone."""
        return self.motors.commands

    def see(self, names: Sequence[str], positions: Floats, velocities: Floats, stamp: float) -> None:
        estimator = self._estimator
        before = estimator.time
        if not estimator.add(names, positions, velocities, stamp, self._clock()) or self._settings.sim:
            return
        elapsed = min(max(estimator.time - before, 0.0), self._period)
        readings = [track.position for track in estimator.tracks]
        awake = estimator.arrival - self._last_look <= self.timeout  # or the deadman has stopped the motors
        pushes = [awake * motor.push for motor in self._in_encoder_order]
        if frozen := self._encoders.frozen(elapsed, readings, pushes):
            detail = f"{' and '.join(frozen)} did not change while the motor was driven"
            self.interlock.disarm(
                Hold.FROZEN, f"{detail}; check the encoder, the motor's power and the driver"
            )

    def awaits_state(self, stamp: float) -> bool:
        """In lockstep a request may overtake the state that its motors' rules need."""
        needed = not (self._settings.realtime or self.motors.passes_actions)
        return needed and self._estimator.time < stamp - self._period / 2

    def request(self, sender: str, actions: Floats, stamp: float) -> Report | None:
        """Judge a request that answers the state at `stamp`. A stranger gets no answer."""
        if not self.heeds(sender):
            return None
        now, estimator = self._clock(), self._estimator
        hold, delay, elapsed = self._hold(now), 0.0, self._period
        if self._settings.realtime:
            credit = min(self._credit + now - self._last_request, self._most_credit)
            elapsed = min(max(credit, 1e-9), self._period)
            self._credit = credit - elapsed
            if estimator.stamped and not hold:
                delay = max(estimator.time - stamp + now - estimator.arrival, 0.0)
                # A request may overtake its state, but a stamp far ahead dates from before a reset.
                hold = Hold.NONE if abs(estimator.time - stamp) <= self.timeout else Hold.STALE_REQUEST
        self._last_request = now
        if len(actions) != len(self.applied) or not all(map(math.isfinite, actions)):
            hold = max(hold, Hold.BAD_REQUEST)
        if hold:
            self.cut(hold)
        else:
            speeds = self._limits_speed
            state = [
                part for each in estimator.joints for part in (each.position, speeds and each.velocity())
            ]
            self.applied = self.motors.drive(actions, elapsed, state, self._readings())
        return Report(hold, self.applied, stamp, delay)

    def release(self, sender: str) -> None:
        """Stop at once, whatever the rate limits."""
        if self.heeds(sender):
            self.cut()

    def allows_reset(self, sender: str) -> bool:
        """A reset moves the robot too, but may be what brings it back within its limits."""
        allowed = self.heeds(sender) and self._hold(self._clock()) in (Hold.NONE, Hold.LIMIT)
        return allowed and not self.motors.active

    def heeds(self, sender: str) -> bool:
        return bool(sender) and sender == self.interlock.learner

    def check(self) -> Report:
        """Stop the motors if they may not go on."""
        now, realtime, active = self._clock(), self._settings.realtime, self.motors.active
        hold = self._hold(now)
        # In lockstep the world waits for a slow learner, and a ramp must go on from where it was.
        if not hold and active and now - self._last_request > self.timeout:
            unanswered = self._estimator.arrival > self._last_request + LONGEST_STEP * self._period
            if realtime or self.motors.passes_actions:
                hold = Hold.NO_REQUEST if unanswered or not realtime else Hold.STALE_STATE
        if hold:
            self.cut(hold)
        if not active and now - self._stopped_at > HOLDING:
            self.motors.let_go()
        return Report(hold, self.applied)

    def cut(self, hold: Hold = Hold.NONE) -> None:
        """Stop each motor in its own way."""
        if self.motors.active:
            now, estimator = self._clock(), self._estimator
            fresh = now - estimator.arrival < LONGEST_STEP * self._period and now >= self._stalled_until
            self.motors.stop(self._readings() if fresh and hold not in _BLIND else ())
            self.events[hold] += 1
            self._stopped_at = now
        self.applied = [0.0] * len(self.applied)

    def reason(self, hold: Hold) -> str:
        """With the names and the way out, where there are any."""
        objection, detail = self.interlock.objection
        if hold is Hold.LIMIT:
            passed = [joint for joint, track in self._limited if abs(track.position) > joint.limit]
            named = ", ".join(f"{joint.name} (±{joint.limit:g} {joint.unit})" for joint in passed)
            return f"{hold.reason}: {named}" if named else hold.reason
        return detail if hold and hold is objection else hold.reason

    def _readings(self) -> list[float]:
        return [track.reading for track in self._estimator.joints]

    def _hold(self, now: float) -> Hold:
        # Messages that queued up while this process stood still look fresh, and are not.
        if now - self._last_look > self.timeout:
            self._stalled_until = now + self.timeout
        self._last_look = now
        estimator = self._estimator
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
        passed = any(abs(track.position) > joint.limit for joint, track in self._limited)
        return Hold.LIMIT if passed else Hold.NONE
