"""The commands that a recording kept on a motor, and the actions that they amount to."""

import math
from collections import Counter
from collections.abc import Sequence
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
PAUSE = 1.5  # times the usual wait, after which a servo sets out afresh from where it is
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
        self._motor, self._period = motor, period
        self._all_times, self._all_values, self._released = times, values, released
        self.times, self.values = times[~released], values[~released]
        self.moving = self.values != 0

    def answering(self, arrivals: Array) -> Array:
        """The index of the first command at or after each arrival; the last one's if there is none."""
        return np.minimum(np.searchsorted(self.times, arrivals), len(self.times) - 1)

    def steps(
        self, arrivals: Array, answered: Array, fallen: Array, positions: Array, joined: Array
    ) -> Steps:
        """Between ticks with these `arrivals`, and `positions` of the joint. A `joined` step follows another.

        If commands mostly answer ticks promptly, each counts from its tick, as the learner's do. Where a
        step ends `fallen`, the stop that answered the fall is no part of it.
        """
        answers = self.times[self.answering(arrivals)]
        prompt = answered.any() and np.median((answers - arrivals)[answered]) < self._period / 4
        edges = np.where(answered & prompt, answers, arrivals)
        starts = edges[:-1]
        first = np.searchsorted(self.times, starts, side="right") - 1
        last = np.maximum(np.searchsorted(self.times, edges[1:]) - 1, first)
        stopped = fallen & (last > first) & self._may_stop(last)
        spans = Spans(starts, np.where(stopped, self.times[last], edges[1:]), first, last - stopped)
        actions, outputs, load = self._actions(spans, positions[:-1], joined)
        wait = self._usual_wait(0.9)
        silent = (starts - self.times[first] > SILENCE * wait) | (starts - self.times[-1] > wait / 2)
        return Steps(actions, outputs, load > TOLERANCE, (first < 0) | silent)

    def _usual_wait(self, quantile: float) -> float:
        return max(float(np.quantile(np.diff(self.times, prepend=self.times[0]), quantile)), self._period)

    def _may_stop(self, commands: Array) -> Array:
        return np.asarray(self.values[commands] == 0)

    def _actions(self, spans: Spans, positions: Array, joined: Array) -> tuple[Array, Array, Array]:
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
    """A step's action is how much the command changed in it."""

    def _actions(self, spans: Spans, positions: Array, joined: Array) -> tuple[Array, Array, Array]:
        earlier = self._before(spans)
        before = np.where(earlier < 0, np.nan, self._all_values[earlier])
        return self._accelerations(self._motor.sign * before, self._motor.sign * self.values[spans.last])

    def _before(self, spans: Spans) -> Array:
        """The place among all messages of the last one before each step; -1 if there is none."""
        return np.searchsorted(self._all_times, spans.starts) - 1

    def _accelerations(self, before: Array, after: Array) -> tuple[Array, Array, Array]:
        actions, motor = (after - before) / self._period, self._motor
        load = np.maximum(
            np.abs(actions) / motor.max_action, np.abs(after) / (motor.max_velocity or math.inf)
        )
        return actions, after, load


class PositionCommands(VelocityCommands):
    """A step's action is how much the pace of the setpoint changed. It sets out from rest, at the reading."""

    def __init__(self, motor: Joint, period: float, times: Array, values: Array, released: Array) -> None:
        super().__init__(motor, period, times, values, released)
        self.moving = np.diff(self.values, prepend=np.nan) != 0

    def _may_stop(self, commands: Array) -> Array:
        """A stop is the reading of its moment, so it shows only by coming out of turn."""
        waits = np.diff(self.times, prepend=-np.inf)
        return np.asarray(waits[commands] < 0.9 * np.median(waits))

    def _actions(self, spans: Spans, positions: Array, joined: Array) -> tuple[Array, Array, Array]:
        motor, earlier = self._motor, self._before(spans)
        # In lockstep a long wait on the recorder's clock is no pause, if the step before had its command.
        follows = joined & (self._all_times[earlier] >= np.roll(spans.starts, 1))
        paused = spans.starts - self._all_times[earlier] > PAUSE * self._usual_wait(0.5)
        afresh = (earlier < 0) | self._released[earlier] | (paused & ~follows)
        before = np.where(afresh, positions, motor.gain * (self._all_values[earlier] - motor.offset))
        moved = motor.gain * (self.values[spans.last] - motor.offset) - before
        speeds = (moved if motor.slides else (moved + math.pi) % math.tau - math.pi) / self._period
        earlier_speeds = np.where(afresh, 0.0, np.where(joined, np.roll(speeds, 1), np.nan))
        return self._accelerations(earlier_speeds, speeds)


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
