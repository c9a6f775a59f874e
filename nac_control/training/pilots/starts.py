"""Whether a robot that does not wait is where an episode may begin."""

import math

import numpy as np

from nac_control.robot.pacing import Link, Tick
from nac_control.world.spaces import End
from nac_control.world.task import Task

# The start region, for a person's hand.
HOLD_ANGLE = 0.15  # rad
HOLD_RAIL = 0.3  # of the cart's limit
HOLD_TREMOR = 0.04  # m and rad
HOLD_TIME = 0.5  # s

SWING = 2.0  # rad/s; a pole this fast was not put there by a reset
FALLEN = 0.5  # rad
FIRST_LOOK = 3.0  # s
TOUCHED = 0.001  # m
HANDS_OFF, STILLNESS = 2.0, 0.003  # s, and m or rad: no hand keeps that still for that long


class Start:
    """Give it each tick between episodes."""

    def __init__(self, task: Task, offset_stated: bool) -> None:
        self._task, self._offset_stated = task, offset_stated
        self._first: Tick | None = None
        self._resting_since: Tick | None = None
        self._untouched_since: Tick | None = None
        self._resting = self._rested_upright = self._swung = False
        self._may_hang = not task.settings.sim
        """A hanging pole reads as upright if its offset is wrong by half a turn."""

    def watch(self, tick: Tick) -> None:
        first = self._first = self._first or tick
        self._resting_since = _still_since(self._resting_since, tick, HOLD_TREMOR)
        self._untouched_since = _still_since(self._untouched_since, tick, STILLNESS)
        self._resting = tick.time - self._resting_since.time >= HOLD_TIME
        fallen = abs(tick.state[2]) > min(FALLEN, self._task.settings.pole.limit)
        self._rested_upright |= self._resting and not fallen
        # Where the pole lies with nobody touching it is not upright, whatever the offset.
        lies = fallen and tick.time - self._untouched_since.time >= HANDS_OFF
        handled = fallen or abs(tick.state[0] - first.state[0]) > TOUCHED
        if lies or (self._offset_stated and handled and tick.arrival < first.arrival + FIRST_LOOK):
            self._may_hang = False

    def restart(self) -> None:
        """Call it as an episode begins or a reset ends."""
        self._resting_since, self._resting, self._swung = None, False, False

    def after_reset(self, tick: Tick) -> bool:
        """A pole that has swung since the reset is not where that put it, wherever it comes to rest."""
        _, _, angle, rate = tick.state
        self._swung = abs(rate) > SWING or (self._swung and tick.link is not Link.JUMP)
        if self._upright and not self._task.settings.sim and (self._swung or abs(angle) > math.pi / 2):
            return False
        return self._viable(tick)

    def by_hand(self, tick: Tick) -> bool:
        """Whether the rig has now been kept still in the start region for long enough."""
        distance, lean = _apart(tick, *self._task.start_centre[::2])
        within = abs(distance) <= HOLD_RAIL * self._task.settings.cart.limit and abs(lean) <= HOLD_ANGLE
        return self._resting and within and not (self._upright and self._may_hang) and self._viable(tick)

    def prompt(self) -> str:
        settings = self._task.settings
        if self._upright and self._may_hang and self._rested_upright:
            return f"you: {hanging_doubt(settings.pole.offset, self._offset_stated)}"
        angle, reach = self._task.start_centre[2], HOLD_RAIL * settings.cart.limit
        pose = {0.0: "upright", math.pi: "hanging"}.get(angle, f"at {angle:.2f} rad")
        place = f", within {reach:.2g} m of the centre" if math.isfinite(reach) else ""
        hint = "" if self._offset_stated else " (if it is so already, set pole.offset)"
        return f"you: hold the pole still and {pose}{place}, and let go when the motor pulls{hint}"

    @property
    def _upright(self) -> bool:
        return bool(abs(self._task.start_centre[2]) < FALLEN)

    def _viable(self, tick: Tick) -> bool:
        state = np.array(tick.state)
        return (
            bool(np.isfinite(self._task.begin(state)).all()) and self._task.end_of_state(state) != End.FAILED
        )


def hanging_doubt(offset: float, stated: bool) -> str:
    otherwise = "let it hang quite still for 2 s, and lift it again" if stated else "state pole.offset as 0"
    return (
        "the pole reads as upright at rest, as a hanging one does whose offset is wrong. If it hangs, set "
        f"pole.offset to {(offset + math.pi) % math.tau:.4f}; if it is upright, {otherwise}"
    )


def _still_since(since: Tick | None, tick: Tick, margin: float) -> Tick:
    if not since or tick.link is Link.JUMP or max(map(abs, _apart(tick, *since.state[::2]))) > margin:
        return tick
    return since


def _apart(tick: Tick, position: float, angle: float) -> tuple[float, float]:
    return tick.state[0] - position, math.remainder(tick.state[2] - angle, math.tau)
