"""Picks one state a control period out of a driver's faster, uneven stream."""

import enum
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from nac_control.robot.estimation import Estimator, State
from nac_control.settings.joints import Joint

LONGEST_STEP = 1.45  # control periods; anything longer is a gap

# The share of a tick's timing error that the next one makes up for. Near 1 keeps the mean rate; below 1
# lets the ticks lock on to a driver whose own rate is a little off.
CATCH_UP = 0.75


class Link(enum.Enum):
    """How a tick follows the one before. Only across `STEP` is there a transition to learn from."""

    STEP = "one control period"
    GAP = "lost states"
    JUMP = "a jump in position or time"  # also the first tick, and the first after NaN or a long silence


class Tick(NamedTuple):
    time: float
    arrival: float
    state: State
    link: Link


class Cadence:
    """One tick a control period, on the driver's clock, so that it follows a slow or paused simulator."""

    def __init__(self, joints: Sequence[Joint], period: float) -> None:
        self.estimator, self.period = Estimator(joints, period), period
        self.due = -math.inf
        self._jumps, self._last_tick = 0, -math.inf

    @property
    def jumped(self) -> bool:
        return self.estimator.jumps != self._jumps

    def is_nearest(self, interval: float) -> bool:
        """Whether the next state, `interval` after the latest, would be no nearer the mark."""
        return self.estimator.time >= self.due - interval / 2

    def tick(self, cut_short: bool = False) -> Tick | None:
        """Take the estimator's latest state, if it has one."""
        estimator = self.estimator
        state, time = estimator.state(), estimator.time
        if state is None:
            return None
        gap = cut_short or time - self._last_tick > LONGEST_STEP * self.period
        link = Link.JUMP if self.jumped else Link.GAP if gap else Link.STEP
        late = time - self.due if link is Link.STEP else 0.0
        self._jumps, self._last_tick, self.due = estimator.jumps, time, time + self.period - CATCH_UP * late
        return Tick(time, estimator.arrival, state, link)


class Pacer(Cadence):
    """Joint states in, ticks out, as they arrive."""

    _interval = 0.0  # between states, smoothed
    _last_state = -math.inf

    def add(self, *message: Any) -> Tick | None:
        """Take one message as `Estimator.add` does, and return a tick if one is due."""
        if not self.estimator.add(*message):
            return None
        interval = min(self.estimator.time - self._last_state, self.period)
        self._last_state = self.estimator.time
        if self.jumped:
            return self.tick()
        self._interval += 0.1 * (interval - self._interval) if self._interval else interval
        return self.tick() if self.is_nearest(self._interval) else None
