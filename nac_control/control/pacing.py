"""Picks one state a control period out of a driver's faster, uneven stream."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from typing import NamedTuple

from nac_control.control.estimation import Estimator, State
from nac_control.settings.rig import Joint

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


class Pacer:
    """Joint states in, ticks out. It keeps the driver's time, so it follows a slow or paused simulator."""

    def __init__(self, cart: Joint, pole: Joint, period: float) -> None:
        self.estimator = Estimator(cart, pole, period)
        self._period = period
        self._interval = 0.0  # between states, smoothed
        self._jumps = 0
        self._last_state = self._last_tick = self._due = -math.inf

    def add(
        self,
        names: Sequence[str],
        positions: Sequence[float],
        velocities: Sequence[float],
        stamp: float,
        arrival: float,
    ) -> Tick | None:
        """Take one message, with times in seconds, and return a tick if one is due."""
        estimator = self.estimator
        if not estimator.add(names, positions, velocities, stamp, arrival):
            return None
        time, jumped = estimator.time, estimator.jumps != self._jumps
        interval, self._last_state = time - self._last_state, time
        if not jumped:
            interval = min(interval, self._period)
            self._interval += 0.1 * (interval - self._interval) if self._interval else interval
            if time < self._due - self._interval / 2:  # the next state should be nearer the mark
                return None
        state = estimator.state()
        if state is None:
            return None
        if jumped or time - self._last_tick > LONGEST_STEP * self._period:
            link, error = Link.JUMP if jumped else Link.GAP, 0.0
        else:
            link, error = Link.STEP, time - self._due
        self._jumps, self._last_tick, self._due = (
            estimator.jumps,
            time,
            time + self._period - CATCH_UP * error,
        )
        return Tick(time, estimator.arrival, state, link)
