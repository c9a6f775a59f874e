"""Whether a robot that does not wait is where an episode may begin."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from nac_control.robot.pacing import Link, Tick
from nac_control.settings import Settings
from nac_control.settings.joints import Joint
from nac_control.world.spaces import End
from nac_control.world.task import Task

# The start region, for a person's hand.
HOLD_ANGLE = 0.15  # rad
HOLD_RAIL = 0.3  # of any other joint's limit
HOLD_TREMOR = 0.04  # m and rad
HOLD_TIME = 0.5  # s

SWING = 2.0  # rad/s; a pole this fast was not put there by a reset
FALLEN = 0.5  # rad
FIRST_LOOK = 3.0  # s
TOUCHED = 0.001  # m or rad
HANDS_OFF, STILLNESS = 2.0, 0.003  # s, and m or rad: no hand keeps that still for that long


def poles(settings: Settings) -> dict[int, Joint]:
    """The joints that swing freely, by their place in the state."""
    joints = enumerate(settings.described)
    return {2 * place: joint for place, joint in joints if joint.joint and joint.wraps and not joint.driven}


class Start:
    """Give it each tick between episodes."""

    def __init__(self, task: Task, stated: Collection[str]) -> None:
        """`stated` are the settings that the user gave."""
        self._task, self._poles = task, poles(task.settings)
        joints = enumerate(task.settings.described)
        self._placed = {2 * place: joint for place, joint in joints if joint.joint and not joint.free}
        self._first: Tick | None = None
        self._resting_since: Tick | None = None
        self._untouched_since: Tick | None = None
        self._resting = self._rested_upright = self._swung = False
        self._pole = next(iter(self._poles.values()), None)
        self._offset_stated = not self._pole or f"{self._pole.name}.offset" in stated
        self._may_hang = bool(self._pole and not (task.settings.sim or self._pole.by_gravity))
        """A hanging pole reads as upright if its offset is wrong by half a turn."""

    def watch(self, tick: Tick) -> None:
        first = self._first = self._first or tick
        self._resting_since = self._still_since(self._resting_since, tick, HOLD_TREMOR)
        self._untouched_since = self._still_since(self._untouched_since, tick, STILLNESS)
        self._resting = tick.time - self._resting_since.time >= HOLD_TIME
        fallen = any(
            abs(tick.state[place]) > (min(FALLEN, joint.limit) if place in self._poles else joint.limit)
            for place, joint in self._placed.items()
            if not joint.slides
        )
        self._rested_upright |= self._resting and not fallen
        # Where the pole lies with nobody touching it is not upright, whatever the offset.
        lies = fallen and tick.time - self._untouched_since.time >= HANDS_OFF
        moved = self._apart(tick, first.state)
        handled = fallen or any(moved[place] > TOUCHED for place in moved if place not in self._poles)
        if lies or (self._offset_stated and handled and tick.arrival < first.arrival + FIRST_LOOK):
            self._may_hang = False

    def restart(self) -> None:
        """Call it as an episode begins or a reset ends."""
        self._resting_since, self._resting, self._swung = None, False, False

    def after_reset(self, tick: Tick) -> bool:
        """A pole that has swung since the reset is not where that put it, wherever it comes to rest."""
        swings = any(abs(tick.state[place + 1]) > SWING for place in self._poles)
        self._swung = swings or (self._swung and tick.link is not Link.JUMP)
        apart = self._apart(tick, self._task.start_centre)
        astray = self._swung or any(apart[place] > math.pi / 2 for place in self._poles)
        return not (astray and self._upright and not self._task.settings.sim) and self._viable(tick)

    def by_hand(self, tick: Tick) -> bool:
        """Whether the rig has now been kept still in the start region for long enough."""
        apart = self._apart(tick, self._task.start_centre)
        within = all(distance <= self._leeway(place) for place, distance in apart.items())
        return self._resting and within and not (self._upright and self._may_hang) and self._viable(tick)

    def prompt(self) -> str:
        if self._pole and self._upright and self._may_hang and self._rested_upright:
            return f"you: {hanging_doubt(self._pole, self._offset_stated)}"
        centre, poses, places = self._task.start_centre, [], []
        for place, joint in self._placed.items():
            if place in self._poles:
                pose = {0.0: "upright", math.pi: "hanging"}.get(centre[place], f"at {centre[place]:.2f} rad")
                poses.append(f"the {joint.name} still and {pose}")
            elif math.isfinite(leeway := self._leeway(place)):
                spot = f"{centre[place]:.2g} {joint.unit}" if centre[place] else "the centre"
                places.append(f", the {joint.name} within {leeway:.2g} {joint.unit} of {spot}")
        hint = (
            f" (if it is so already, set {self._pole.name}.offset)"
            if self._pole and not self._offset_stated
            else ""
        )
        held = (", ".join(poses) or "the robot still") + "".join(places)
        return f"you: hold {held}, and let go when the motor pulls{hint}"

    @property
    def _upright(self) -> bool:
        return abs(self._task.settings.start_angle) < FALLEN

    def _leeway(self, place: int) -> float:
        return HOLD_ANGLE if place in self._poles else HOLD_RAIL * self._placed[place].limit

    def _viable(self, tick: Tick) -> bool:
        state = np.array(tick.state)
        return (
            bool(np.isfinite(self._task.begin(state)).all()) and self._task.end_of_state(state) != End.FAILED
        )

    def _still_since(self, since: Tick | None, tick: Tick, margin: float) -> Tick:
        if (
            not since
            or tick.link is Link.JUMP
            or max(self._apart(tick, since.state).values(), default=0) > margin
        ):
            return tick
        return since

    def _apart(self, tick: Tick, state: Any) -> dict[int, float]:
        """How far each joint whose position matters is from where `state` has it."""
        steps = {place: tick.state[place] - state[place] for place in self._placed}
        return {
            place: abs(math.remainder(step, math.tau) if self._placed[place].wraps else step)
            for place, step in steps.items()
        }


def hanging_doubt(pole: Joint, stated: bool) -> str:
    name, turn = pole.name, math.tau / pole.scale
    otherwise = (
        "let it hang quite still for 2 s, and lift it again" if stated else f"state {name}.offset as 0"
    )
    return (
        f"the {name} reads as upright at rest, as a hanging one does whose offset is wrong. If it hangs, set "
        f"{name}.offset to {(pole.offset + turn / 2) % turn:.4f}; if it is upright, {otherwise}"
    )
