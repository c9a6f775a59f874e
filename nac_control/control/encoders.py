"""Notices a reading that has frozen while its stamps go on.

A reading that stays the same is no fault by itself: a cart sticks, an encoder is coarse, an arm holds still
against gravity. It is one when there is also a sign that the joint has moved.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence

STILL_TIME = 0.75  # s under force without a change
GRACE = 0.25  # s from a sign of motion to the verdict, for the motor's lag
PAUSE = 0.12  # s without a change, after which a joint has stopped
COARSEST = 0.016  # m or rad: a count, until a smaller step is seen
FINEST = 1e-5

# A stand-in for the joint, weaker and stickier than a real one. Efforts are shares of the motor's range.
ACCELERATION = 5.0  # m/s² or rad/s², at full effort
FRICTION = 0.3
FIRST_TRAVEL = 5e-4  # m or rad, for a reading that has never changed
COUNTS = 3.0

STRIDE = 0.03  # s; the speed before a stop is taken over two of these
SHAKE = {True: 0.02, False: 0.5}  # m if a driven joint slides, else rad, that any joint on it must feel


class Encoder:
    """One joint's reading, and how it came to its present value."""

    def __init__(self, name: str, driven: bool, slides: bool) -> None:
        self.name, self.driven, self.slides = name, driven, slides
        self.reading, self.count = math.nan, math.inf
        self.changed_at = 0.0
        self.forced_at = math.inf
        """When a motor first acted on the present reading."""
        self.suspect_at = math.inf
        """When the joint first showed that it should have another."""
        self.stopped = False
        self.path: deque[tuple[float, float]] = deque(maxlen=1024)
        """The times of the latest changes, with the position unwrapped."""

    def see(self, now: float, reading: float) -> float:
        """The change, if any."""
        if reading == self.reading:
            return 0.0
        step = math.remainder(reading - self.reading, math.tau) if self.path else 0.0
        self.path.append((now, self.path[-1][1] + step if self.path else 0.0))
        self.count = min(self.count, max(abs(step), FINEST)) if step else self.count
        self.reading, self.changed_at, self.stopped = reading, now, False
        self.forced_at = self.suspect_at = math.inf
        return step

    def at(self, time: float) -> float:
        return next((position for when, position in reversed(self.path) if when <= time), self.path[0][1])

    def stopped_dead(self) -> bool:
        """Whether its last strides, slowing as they did, would still have carried it well on."""
        first, second, third = (self.at(self.changed_at - back * STRIDE) for back in (2, 1, 0))
        earlier, last = second - first, third - second
        if earlier * last <= 0.0 or abs(last) > 4 * abs(earlier) + 1e-3:  # a turn, or a reset's jump
            return False
        speed = min(abs(last), 2 * abs(last) - abs(earlier)) / STRIDE
        return speed > max(2 * COUNTS * self.count / STRIDE, 0.15)

    def was_lively(self) -> bool:
        return len(self.path) > 8 and self.changed_at - self.path[-8][0] < 2 * PAUSE


class Drive:
    """Whether a motor's efforts since its joint came to rest would have moved even a weak, sticky one."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._usual = self._holding = self._peak = self._resisted = self._direction = 0.0
        self._speed = self._travel = 0.0
        self._efforts: deque[tuple[float, float]] = deque()
        self._breakaways: deque[float] = deque(maxlen=20)
        self._friction = FRICTION

    def moved(self, now: float, elapsed: float, effort: float, step: float) -> bool:
        self._usual += min(elapsed / PAUSE, 1.0) * (effort - self._usual)
        efforts = self._efforts
        if not efforts or effort != efforts[-1][1]:
            efforts.append((now, effort))
        while len(efforts) > 1 and efforts[1][0] < now - GRACE:
            self._peak = max(self._peak, abs(efforts.popleft()[1]) * self._encoder.stopped)
        if step:
            self._learn_friction(step)
            # What it rests under may be what holds it against gravity.
            self._holding, self._speed, self._travel, self._peak = self._usual, 0.0, 0.0, 0.0
            return False
        push = effort - min(max(effort, min(self._holding, 0.0)), max(self._holding, 0.0))
        speed = self._speed + ACCELERATION * push * elapsed
        self._speed = math.copysign(max(abs(speed) - ACCELERATION * self._friction * elapsed, 0.0), speed)
        self._travel += self._speed * elapsed
        count = self._encoder.count
        return abs(self._travel) > (COUNTS * count if count < COARSEST else FIRST_TRAVEL)

    def _learn_friction(self, step: float) -> None:
        """It is below the effort that turns a cart round, and above any that the joint has stood under."""
        turned, self._direction = step * self._direction < 0, step
        self._resisted = max(self._resisted, self._peak)
        if turned and self._encoder.slides and all(effort for _, effort in self._efforts):
            self._breakaways.append(max(abs(effort) for _, effort in self._efforts))
        elif not self._peak:
            return
        known = len(self._breakaways) == self._breakaways.maxlen
        self._friction = max(min(FRICTION, *self._breakaways) if known else FRICTION, self._resisted)


class FreezeWatch:
    def __init__(self, encoders: Sequence[Encoder]) -> None:
        self._encoders = encoders
        self._drives = {encoder: Drive(encoder) for encoder in encoders if encoder.driven}
        self._now, self._forced_until = 0.0, -math.inf

    def frozen(self, elapsed: float, readings: Sequence[float], efforts: Sequence[float]) -> list[str]:
        """Take a state, and each motor's effort as a share of its range. Gives the frozen joints' names."""
        now = self._now = self._now + elapsed
        pairs = zip(self._encoders, readings, strict=True)
        steps = {encoder: encoder.see(now, reading) for encoder, reading in pairs}
        if any(efforts):
            self._forced_until = now
        pushed = [
            encoder
            for (encoder, drive), effort in zip(self._drives.items(), efforts, strict=False)
            if drive.moved(now, elapsed, effort, steps[encoder])
        ]
        found = False
        for encoder in self._encoders:
            if self._forced_until == now:
                encoder.forced_at = min(encoder.forced_at, now)
            if encoder.forced_at > now:
                continue
            if encoder.suspect_at > now and (encoder in pushed or self._shows_motion(encoder)):
                encoder.suspect_at = now
            found |= now >= max(encoder.forced_at + STILL_TIME, encoder.suspect_at + GRACE)
        if not found:
            return []
        return [encoder.name for encoder in self._encoders if now - encoder.changed_at > STILL_TIME - GRACE]

    def forgive(self) -> None:
        """Judge the present readings afresh."""
        for encoder in self._encoders:
            encoder.forced_at = encoder.suspect_at = math.inf
        self._drives = {encoder: Drive(encoder) for encoder in self._drives}

    def _shows_motion(self, encoder: Encoder) -> bool:
        if self._now - encoder.changed_at < PAUSE:
            return False
        if not encoder.stopped:
            encoder.stopped = True
            if encoder.forced_at == encoder.changed_at and (
                encoder.stopped_dead() or self._all_stopped_at_once()
            ):
                return True
        return not encoder.driven and self._forced_until == self._now and self._shaken(encoder)

    def _all_stopped_at_once(self) -> bool:
        """A joint without a motor does not stop because another does."""
        times = [encoder.changed_at for encoder in self._encoders]
        return (
            len(self._drives) < len(self._encoders)
            and max(times) - min(times) < 2 * STRIDE
            and all(encoder.was_lively() for encoder in self._encoders)
        )

    def _shaken(self, passive: Encoder) -> bool:
        """Whether a driven joint has strayed from a steady pace, by more than `passive` could miss."""
        start = max(passive.forced_at, self._now - STILL_TIME)
        if self._now - start < 2 * PAUSE:
            return False
        for driven in self._drives:
            first, middle, last = (driven.at(time) for time in (start, (start + self._now) / 2, self._now))
            if abs(first - 2 * middle + last) > max(
                SHAKE[driven.slides], 2 * COUNTS * min(passive.count, COARSEST)
            ):
                return True
        return False
