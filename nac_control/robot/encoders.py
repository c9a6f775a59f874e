"""Notices a reading that has frozen while its stamps go on.

A reading that stays the same is no fault by itself: a cart sticks, an encoder is coarse, an arm holds still
against gravity. It is one when there is also a sign that the joint has moved. Efforts are shares of a
motor's range.
"""

import math
from collections import deque
from collections.abc import Sequence

from nac_control.settings.joints import POSITION, VELOCITY, Joint

STILL_TIME = 0.75  # s under force without a change
LAG = 0.25  # s; the longest from an effort to the reading that shows it
PAUSE = 0.12  # s without a change, after which a joint has stopped
STRIDE = 0.03  # s over which a speed is taken
UPRIGHT = 1.0  # rad

FINEST, COARSEST = 1e-5, 0.016  # m or rad in one count of an encoder
ROUNDING = 1e-12  # by which one angle differs from itself a turn later
COUNTS = 3.0  # of motion, that a reading cannot miss

# A model of a driven joint that is weaker and stickier than a real one.
ACCELERATION, WHEEL_ACCELERATION = 5.0, 50.0  # m/s² or rad/s², at full effort
FIRST_FRICTION, MOST_FRICTION = 0.3, 0.6
FIRST_TRAVEL = 5e-4  # m or rad, for a reading that has never changed

DEAD_STOP = 0.15  # m/s or rad/s, from which friction stops nothing at once
SLIDING_JOLT, TURNING_JOLT = 0.02, 0.5  # m and rad of a driven joint, that a joint on it must feel
JOLT_COUNTS = 10.0  # the differences that measure a jolt magnify the encoders' steps


class Encoder:
    """One joint's reading, and how it came to its present value."""

    def __init__(self, joint: Joint) -> None:
        self.name, self.driven, self.slides = joint.joint, joint.driven, joint.slides
        self.coasts = not joint.driven or joint.command_interface not in (VELOCITY, POSITION)
        """A stepper or a servo does not, and may stop dead."""
        self.spins = joint.free and not joint.slides
        self.reading, self.count = math.nan, math.inf
        self.changed_at = 0.0
        self.forced_at = math.inf
        """When a motor first acted on the present reading."""
        self.suspect_at = math.inf
        """When there was first a sign that it should have changed."""
        self.stopped = False
        self._path: deque[tuple[float, float]] = deque(maxlen=1024)
        """The time and the unwrapped position at each change."""

    def see(self, now: float, reading: float) -> float:
        """Gives the change."""
        step = math.remainder(reading - self.reading, math.tau) if self._path else 0.0
        if self._path and abs(step) < ROUNDING:
            return 0.0
        self._path.append((now, self._path[-1][1] + step if self._path else 0.0))
        self.count = min(self.count, max(abs(step), FINEST)) if step else self.count
        self.reading, self.changed_at, self.stopped = reading, now, False
        self.forced_at = self.suspect_at = math.inf
        return step

    def at(self, time: float) -> float:
        return next((position for when, position in reversed(self._path) if when <= time), self._path[0][1])

    def stopped_dead(self) -> bool:
        """Whether its last strides, slowing as they did, would still have carried it well on."""
        first, second, third = (self.at(self.changed_at - back * STRIDE) for back in (2, 1, 0))
        earlier, last = second - first, third - second
        if earlier * last <= 0.0 or abs(last) > 4 * abs(earlier):  # a turn, or a reset's jump
            return False
        return min(abs(last), 2 * abs(last) - abs(earlier)) > max(2 * COUNTS * self.count, DEAD_STOP * STRIDE)


class Drive:
    """Tells whether a motor's efforts since its joint came to rest would have moved the model."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._acceleration = WHEEL_ACCELERATION if encoder.spins else ACCELERATION
        self.usual = self._holding = self._direction = self._speed = self._travel = 0.0
        self._efforts: deque[tuple[float, float]] = deque()
        self._turning_efforts: deque[float] = deque(maxlen=20)
        self._friction, self._least_friction, self._moved_at = FIRST_FRICTION, 0.0, math.inf

    def moved(self, now: float, elapsed: float, effort: float, step: float, may_bear_weight: bool) -> bool:
        self.usual += min(elapsed / PAUSE, 1.0) * (effort - self.usual)
        efforts = self._efforts
        if not efforts or effort != efforts[-1][1]:
            efforts.append((now, effort))
        while len(efforts) > 1 and efforts[1][0] < now - LAG:
            efforts.popleft()
        if step:
            self._learn_friction(now, step)
            self._holding = self.usual * may_bear_weight  # what it rests under may be what holds it up
            self.start_afresh()
            return False
        push = effort - min(max(effort, min(self._holding, 0.0)), max(self._holding, 0.0))
        speed = self._speed + self._acceleration * push * elapsed
        self._speed = math.copysign(
            max(abs(speed) - self._acceleration * self._friction * elapsed, 0.0), speed
        )
        self._travel += self._speed * elapsed
        count = self._encoder.count
        if abs(self._travel) > (COUNTS * count if count < COARSEST else FIRST_TRAVEL):
            self._moved_at = min(self._moved_at, now)
        return self._moved_at <= now

    def start_afresh(self) -> None:
        self._speed, self._travel, self._moved_at = 0.0, 0.0, math.inf

    def _learn_friction(self, now: float, step: float) -> None:
        """It is below the efforts that turn a cart round, and above one at which the model moved too soon."""
        turned, self._direction = step * self._direction < 0, step
        if now - self._moved_at > PAUSE:
            self._least_friction = min(1.5 * self._friction + 0.01, MOST_FRICTION)
        elif turned and self._encoder.slides and all(effort for _, effort in self._efforts):
            self._turning_efforts.append(max(abs(effort) for _, effort in self._efforts))
        else:
            return
        known = self._turning_efforts if len(self._turning_efforts) >= 5 else ()
        self._friction = max(min([FIRST_FRICTION, *known]), self._least_friction)


class FreezeWatch:
    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self._encoders = encoders
        self._drives = {encoder: Drive(encoder) for encoder in encoders if encoder.driven}
        self._passive = [encoder for encoder in encoders if not encoder.driven]
        self._now = 0.0

    def frozen(self, elapsed: float, readings: Sequence[float], efforts: Sequence[float]) -> list[str]:
        """Take a state and each motor's effort. Gives the frozen joints' names, once."""
        now = self._now = self._now + elapsed
        pairs = zip(self._encoders, readings, strict=True)
        steps = {encoder: encoder.see(now, reading) for encoder, reading in pairs}
        own = dict(zip(self._drives, efforts, strict=False))
        # A cart that balances a pole is on a level rail, so its motor bears no weight.
        level = any(abs(encoder.reading) < UPRIGHT for encoder in self._passive)
        pushed = [
            encoder
            for encoder, drive in self._drives.items()
            if drive.moved(now, elapsed, own[encoder], steps[encoder], not (level and encoder.slides))
        ]
        found = False
        for encoder in self._encoders:
            if forced := bool(own[encoder]) if encoder.driven else any(efforts):
                encoder.forced_at = min(encoder.forced_at, now)
            if encoder.forced_at <= now < encoder.suspect_at and (
                encoder in pushed or self._shows_motion(encoder, forced)
            ):
                encoder.suspect_at = now
            found |= now >= max(encoder.forced_at + STILL_TIME, encoder.suspect_at + LAG)
        return self._verdict() if found else []

    def _verdict(self) -> list[str]:
        for encoder in self._encoders:
            encoder.forced_at = encoder.suspect_at = math.inf
        for drive in self._drives.values():
            drive.start_afresh()
        return [each.name for each in self._encoders if self._now - each.changed_at > STILL_TIME - LAG]

    def _shows_motion(self, encoder: Encoder, forced: bool) -> bool:
        if self._now - encoder.changed_at < PAUSE:
            return False
        stopped_under_force = encoder.forced_at - encoder.changed_at < PAUSE
        if not encoder.stopped:
            encoder.stopped = True
            if stopped_under_force and encoder.coasts and encoder.stopped_dead():
                return True
        return not encoder.driven and forced and self._jolted(encoder)

    def _jolted(self, passive: Encoder) -> bool:
        """Whether the motors changed their acceleration: under a steady one a pole may keep its lean."""
        start = max(passive.forced_at, self._now - STILL_TIME)
        if self._now - start < LAG:
            return False
        for driven, drive in self._drives.items():  # all of them, since we do not know which carries it
            if driven.spins:  # a light wheel is jolted by less than the friction of a pivot
                if abs(drive.usual) < MOST_FRICTION:
                    return False
                continue
            a, b, c, d = (driven.at(start + (self._now - start) * part / 3) for part in range(4))
            least = SLIDING_JOLT if driven.slides else TURNING_JOLT
            jolt = max(abs(d - 3 * c + 3 * b - a), abs(d - c - b + a) / 4)
            if jolt <= max(least, JOLT_COUNTS * sum(min(each.count, COARSEST) for each in (passive, driven))):
                return False
        return bool(self._drives)
