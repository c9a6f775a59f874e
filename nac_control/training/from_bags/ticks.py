"""Picks one state a control period out of recorded joint states, through the learner's own estimator."""

from array import array
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nac_control.robot.estimation import Estimator
from nac_control.robot.pacing import Cadence, Link
from nac_control.settings import Settings
from nac_control.storage.bags.topics import Block
from nac_control.training.from_bags.commands import Commands, LogClock
from nac_control.world.spaces import Array

SLACK = 0.15  # control periods by which a tick may move to meet a command
LINKS = list(Link)
_ABSENT = "\n"  # no joint has this name


class Ticks(NamedTuple):
    times: Array
    arrivals: Array
    states: Array
    links: Array  # indices into LINKS
    answered: Array  # whether a command came before the next state


class TickPicker(Cadence):
    """Like the live pacer, but it can see ahead, so it prefers the states that commands answered.

    Each step then has one force where the controller ran at our rate, and our own runs give their own ticks.
    """

    def __init__(self, settings: Settings, commands: Commands, earlier: Estimator | None = None) -> None:
        """`earlier` has been through the same states, and knows which velocities are wrong."""
        super().__init__(settings.described, 1 / settings.control_rate)
        self.joints_seen: set[str] = set()
        self.malformed = 0
        self.clock = LogClock(commands.origin_ns)
        self._commands = commands
        self._joints = (settings.cart.joint, settings.pole.joint)
        for track, known in zip(self.estimator.tracks, earlier.tracks if earlier else (), strict=False):
            track.velocity_fault = known.velocity_fault
        self._picked = array("d")
        self._in_rhythm = False

    def ticks(self) -> Ticks:
        table = np.array(self._picked).reshape(-1, 8)
        return Ticks(table[:, 0], table[:, 1], table[:, 2:6], table[:, 6].astype(int), table[:, 7] > 0)

    def add(self, block: Block) -> None:
        named, stamps, positions, velocities = self._columns(block)
        rows = np.flatnonzero(named.any(axis=0))
        arrivals = self.clock.seconds(block.times_ns)[rows]
        if not len(rows):
            return
        stamps = stamps[rows]
        if len(rows) > 2 and stamps.min() == stamps.max():  # set once, and never again
            stamps = np.zeros(len(rows))
        times = np.where(stamps != 0, stamps, arrivals)
        advances = np.diff(times)
        interval = min(np.median(advances[advances > 0]), self.period) if (advances > 0).any() else 0.0
        names = [np.where(named[j, rows], joint, _ABSENT).tolist() for j, joint in enumerate(self._joints)]
        readings = zip(
            zip(*names, strict=True),
            zip(*positions[:, rows].tolist(), strict=True),
            zip(*velocities[:, rows].tolist(), strict=True),
            stamps.tolist(),
            arrivals.tolist(),
            *self._answers(times, arrivals),
            strict=True,
        )
        self._pick(readings, float(interval))

    def _columns(self, block: Block) -> tuple[Array, Array, Array, Array]:
        """Whether each message names each joint, its stamp, and the joints' positions and velocities."""
        size = len(block.times_ns)
        named, stamps, values = np.zeros((2, size), bool), np.zeros(size), np.full((2, 2, size), np.nan)
        self.malformed += size - sum(len(group.rows) for group in block.groups)
        for rows, labels, (stamp, *arrays) in block.groups:
            names = [name for name, _ in labels]
            self.joints_seen.update(names)
            stamps[rows] = stamp[:, 0] + stamp[:, 1] * 1e-9
            for joint, name in enumerate(self._joints):
                if name in names:
                    named[joint, rows], index = True, names.index(name)
                    for target, source in zip(values, arrays, strict=True):
                        if index < source.shape[1]:
                            target[joint, rows] = source[:, index]
        return named, stamps, values[0], values[1]

    def _answers(self, times: Array, arrivals: Array) -> tuple[list[bool], list[bool], list[float]]:
        """Whether a command followed each state, whether it woke the motor, and when the next does."""
        commands = self._commands
        answer = commands.answering(arrivals)
        following = np.append(arrivals[1:], arrivals[-1] + SLACK * self.period)
        answered = (arrivals <= commands.times[answer]) & (commands.times[answer] < following)
        was_idle = (commands.forces[answer - 1] == 0) | (answer == 0)
        wakes = answered & (commands.forces[answer] != 0) & was_idle
        upcoming = np.searchsorted(np.flatnonzero(answered), np.arange(len(times)), side="right")
        next_time = np.append(times[answered], np.inf)[upcoming]
        return answered.tolist(), wakes.tolist(), np.where(next_time < times, np.inf, next_time).tolist()

    def _pick(self, readings: Iterator[tuple[Any, ...]], interval: float) -> None:
        estimator, slack = self.estimator, SLACK * self.period
        for names, positions, velocities, stamp, arrival, answered, wakes, next_answered in readings:
            if not estimator.add(names, positions, velocities, stamp, arrival):
                continue
            late, next_late = estimator.time - self.due, next_answered - self.due
            due = (
                self.jumped
                or (answered and abs(late) <= min(slack, abs(next_late)))
                or (next_late > slack and self.is_nearest(interval))
            )
            if (due or (wakes and not self._in_rhythm)) and (tick := self.tick(cut_short=not due)):
                self._in_rhythm = answered
                self._picked.extend((tick.time, tick.arrival, *tick.state, LINKS.index(tick.link), answered))
