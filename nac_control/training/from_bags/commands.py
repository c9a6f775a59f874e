"""The commands that a recording kept on a motor, and the actions that they amount to."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nac_control.errors import InputError
from nac_control.robot.fields import JOINT_STATE, command_fields
from nac_control.robot.holds import RELEASE
from nac_control.settings.joints import EFFORT, POSITION, VELOCITY, Joint
from nac_control.storage.bags.fields import Field, read_columns
from nac_control.storage.bags.topics import Block
from nac_control.world.spaces import Array

REWIND = 0.5  # s; the recorder's clock has started afresh if it goes back by more
ERA = 1e6  # s added each time, which keeps the eras apart
SILENCE = 3.0  # times the usual longest wait between commands; after that nobody is in control
SLOWEST_SETPOINTS = 2.5  # control periods between them; a servo would follow slower ones in jerks
TOLERANCE = 1.01  # of a motor's range


class LogClock:
    """One topic's log times as seconds since `origin_ns`, which never go far back."""

    def __init__(self, origin_ns: int) -> None:
        self.rewinds = 0
        self._origin_ns, self._latest = origin_ns, -np.inf

    def seconds(self, times_ns: Array) -> Array:
        seconds = (times_ns - self._origin_ns) / 1e9
        eras = self.rewinds + np.cumsum(np.diff(seconds, prepend=self._latest) < -REWIND)
        self.rewinds, self._latest = int(eras[-1]), seconds[-1]
        return np.asarray(seconds + ERA * eras)


class Steps(NamedTuple):
    """What one motor was told in each step from a tick to the next."""

    actions: Array
    outputs: Array  # the effort or the velocity; zero leaves the robot alone
    excessive: Array  # whether it was beyond the motor's range
    silent: Array  # whether nobody was commanding


class Spans(NamedTuple):
    """When each step starts and ends for a motor, and the first and last command in force meanwhile."""

    starts: Array
    ends: Array
    first: Array
    last: Array


class Commands:
    """Those of a motor that takes an effort, as the driver got them. One that is no finite number is NaN."""

    def __init__(self, motor: Joint, period: float, times: Array, values: Array, released: Array) -> None:
        """No time passes under a command that is `released`: it is a stop in lockstep."""
        self._motor, self._period, self._lockstep = motor, period, bool(released.any())
        self.times, self.values = times[~released], values[~released]
        self._earlier = np.append(np.nan, values[:-1])[~released]
        self._after_release = np.append(False, released[:-1])[~released]

    @cached_property
    def moving(self) -> Array:
        """Whether each command is no stop."""
        return np.asarray(self.values != 0)

    def answering(self, arrivals: Array) -> Array:
        """The index of the first command at or after each arrival; the last one's if there is none."""
        return np.minimum(np.searchsorted(self.times, arrivals), len(self.times) - 1)

    def steps(self, arrivals: Array, answered: Array, fallen: Array, positions: Array) -> Steps:
        """Between ticks with these `arrivals`, and `positions` of the joint.

        If commands mostly answer ticks promptly, or the world waits for them, each counts from its tick, as
        the learner's do. Where a step ends `fallen`, the stop that answered the fall is no part of it.
        """
        answers = self.times[self.answering(arrivals)]
        prompt = answered.any() and np.median((answers - arrivals)[answered]) < self._period / 4
        edges = np.where(answered & (prompt or self._lockstep), answers, arrivals)
        starts = edges[:-1]
        first = np.searchsorted(self.times, starts, side="right") - 1
        last = np.maximum(np.searchsorted(self.times, edges[1:]) - 1, first)
        stopped = fallen & (last > first) & self._may_stop(last)
        spans = Spans(starts, np.where(stopped, self.times[last], edges[1:]), first, last - stopped)
        actions, outputs, load = self._actions(spans, positions[:-1])
        wait = max(np.quantile(np.diff(self.times, prepend=self.times[0]), 0.9), self._period)
        silent = (starts - self.times[first] > SILENCE * wait) | (starts - self.times[-1] > wait / 2)
        return Steps(actions, outputs, load > TOLERANCE, (first < 0) | silent)

    def _may_stop(self, commands: Array) -> Array:
        return np.asarray(self.values[commands] == 0)

    def _actions(self, spans: Spans, positions: Array) -> tuple[Array, Array, Array]:
        """The actions, the outputs, and the largest share of the motor's range. Here: the mean effort."""
        starts, ends, first, last = spans
        mean = self.values[first]
        largest = np.abs(mean)
        for step in np.flatnonzero((last > first) & (first >= 0)):
            efforts = self.values[first[step] : last[step] + 1]
            changes = self.times[first[step] + 1 : last[step] + 1] - starts[step]
            mean[step] += np.diff(efforts) @ (1 - changes / max(ends[step] - starts[step], 1e-9))
            largest[step] = np.abs(efforts).max()
        mean *= self._motor.sign
        return mean, mean, largest / self._motor.max_action


class VelocityCommands(Commands):
    """A step's action is how much the commanded velocity changed in it."""

    def _actions(self, spans: Spans, positions: Array) -> tuple[Array, Array, Array]:
        earlier, commanded = self._velocities(spans, positions)
        after, upcoming = commanded[spans.last], np.searchsorted(self.times, spans.starts)
        before = np.where(upcoming <= spans.last, earlier[np.minimum(upcoming, spans.last)], after)
        actions, motor = (after - before) / self._period, self._motor
        speeding = np.abs(after) / (motor.max_velocity or math.inf)
        return actions, after, np.maximum(np.abs(actions) / motor.max_action, speeding)

    def _velocities(self, spans: Spans, positions: Array) -> tuple[Array, Array]:
        """Just before each command, and by it."""
        return self._motor.sign * self._earlier, self._motor.sign * self.values


class PositionCommands(VelocityCommands):
    """The velocity is the pace of the setpoint, which after a pause sets out from rest at the reading."""

    @cached_property
    def moving(self) -> Array:
        return np.asarray(self.values != self._earlier)

    def _may_stop(self, commands: Array) -> Array:
        """A stop is the reading of its moment, so it shows only by coming out of turn."""
        waits = np.diff(self.times, prepend=-np.inf)
        return np.asarray(waits[commands] < 0.9 * np.median(waits))

    def _velocities(self, spans: Spans, positions: Array) -> tuple[Array, Array]:
        # Counted in steps, since the recorder's clock need not be the robot's.
        motor, steps = self._motor, np.interp(self.times, spans.starts, np.arange(len(spans.starts)))
        waits = np.diff(steps, prepend=-np.inf)
        interval = self._interval(waits[1:])
        afresh = self._after_release | (waits > SILENCE * max(interval, 1.0))
        origins = np.where(afresh, positions[steps.astype(int)], motor.gain * (self._earlier - motor.offset))
        moved = motor.gain * (self.values - motor.offset) - origins
        moved = moved if motor.slides else (moved + math.pi) % math.tau - math.pi
        paces = moved * (self.moving | self._after_release) / (interval * self._period)
        return np.where(afresh, 0.0, np.roll(paces, 1)), paces

    def _interval(self, waits: Array) -> float:
        """The sender's own, in steps. Each single wait has too much jitter to divide by."""
        waits = waits[waits > 0]
        interval = float(waits[waits <= SILENCE * np.median(waits)].mean()) if len(waits) else 1.0
        if interval > SLOWEST_SETPOINTS:
            raise InputError(
                f"the setpoints of {self._motor.name} come at {1 / (interval * self._period):.3g} Hz, which "
                f"is too slow to tell their pace at control_rate {1 / self._period:g}"
            )
        return 1.0 if abs(interval - 1) < 0.1 else interval


_KINDS = {EFFORT: Commands, VELOCITY: VelocityCommands, POSITION: PositionCommands}


def read_commands(
    blocks: Sequence[Block], motors: Sequence[Joint], clock: LogClock, period: float
) -> dict[str, Commands]:
    """Those of each of one topic's `motors`, by its name."""
    topic = blocks[0].topic
    fields = [
        Field(f"{motor.name}.command_field", path, "" if motor.command_field else motor.joint or motor.name)
        for motor, path in zip(motors, command_fields(motors, topic.type), strict=True)
    ]
    read = [read_columns(block, fields) for block in blocks]
    values, addressed, _, lengths = (np.concatenate(column, axis=-1) for column in zip(*read, strict=True))
    times = np.concatenate([clock.seconds(block.times_ns) for block in blocks])
    released = np.concatenate([_releases(block) for block in blocks])
    if released.all():
        raise InputError(f"no command on {topic.name} stepped the simulation")
    if topic.type.endswith("MultiArray") and not any(motor.command_field for motor in motors):
        _check_lengths(topic.name, motors, lengths[~released])
        values[:, lengths != len(motors)] = np.nan
    values[~np.isfinite(values)] = np.nan
    order, commands = np.argsort(times, kind="stable"), {}
    for motor, field, own, named in zip(motors, fields, values, addressed, strict=True):
        if np.isnan(own[~released]).all():
            raise InputError(_never_commanded(blocks, motor, field, named.any()))
        rows = order[(named | (lengths < 0))[order]]
        kind = _KINDS[str(motor.command_interface)]
        commands[motor.name] = kind(motor, period, times[rows], own[rows], released[rows])
    return commands


def _releases(block: Block) -> Array:
    released = np.zeros(len(block.times_ns), bool)
    for group in block.groups:
        released[group.rows] = (RELEASE, 1) in group.labels
    return released


def _check_lengths(topic: str, motors: Sequence[Joint], lengths: Array) -> None:
    if len(motors) not in (counts := Counter(lengths[lengths >= 0].tolist())):
        names, found = ", ".join(motor.name for motor in motors), " or ".join(map(str, sorted(counts)))
        raise InputError(
            f"expected {len(motors)} value{'s' * (len(motors) > 1)} in each message of {topic}, for {names}; "
            f"found {found or 'none that can be read'}"
        )


def _never_commanded(blocks: Sequence[Block], motor: Joint, field: Field, named: bool) -> str:
    topic = blocks[0].topic
    if topic.type != JOINT_STATE or not field.joint:
        return f"{topic.name} has no finite command for {motor.name} in `{field.path}`"
    if named:
        return (
            f"{topic.name} has no finite {motor.command_interface} for {motor.name}; check command_interface"
        )
    names = ", ".join(sorted(set().union(*(block.joints for block in blocks)))) or "none"
    return f"{topic.name} has no joint {field.joint!r} ({motor.name}.joint); its joints are {names}"
