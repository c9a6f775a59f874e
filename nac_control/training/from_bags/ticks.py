"""Picks one state a control period out of recorded readings, through the learner's own estimator."""

import heapq
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat, tee
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from nac_control.robot.estimation import Estimator
from nac_control.robot.pacing import Cadence, Link
from nac_control.settings import Settings
from nac_control.storage.bags.topics import Block
from nac_control.training.from_bags.commands import Commands
from nac_control.training.from_bags.readings import Readings, StateTopic
from nac_control.world.spaces import Array

SLACK = 0.15  # control periods by which a tick may move to meet a command
LINKS = list(Link)
_ABSENT = "\n"  # no joint has this name

Row = tuple[Any, ...]
"""One message, as `TickPicker._pick` takes it."""


class Ticks(NamedTuple):
    times: Array
    arrivals: Array
    states: Array
    links: Array  # indices into LINKS
    answered: Array  # whether a command came before the next state


class TickPicker(Cadence):
    """Like the live pacer, but it can see ahead, so it prefers the states that commands answered.

    Each step then has one command where the controller ran at our rate, and our runs give their own ticks.
    """

    def __init__(self, settings: Settings, commands: Commands, earlier: Estimator | None = None) -> None:
        """`earlier` has been through the same states, and knows which velocities are wrong."""
        super().__init__(settings.described, 1 / settings.control_rate)
        self._commands = commands
        for track, known in zip(self.estimator.tracks, earlier.tracks if earlier else (), strict=False):
            track.velocity_fault = known.velocity_fault

    def pick(self, topics: Sequence[StateTopic], blocks: Iterable[Block]) -> Ticks:
        """The messages of several topics are taken in the order of their arrival."""
        named = {topic.name: topic for topic in topics}
        read = ((topic := named[block.topic.name], topic.read(block)) for block in blocks)
        copies = tee(read, len(topics)) if len(topics) > 1 else [read]
        streams = map(chain.from_iterable, map(self._rows_of, topics, copies))
        picked = self._pick(heapq.merge(*streams, key=itemgetter(0)) if len(topics) > 1 else next(streams))
        table = np.array(picked).reshape(-1, 4 + 2 * len(self.estimator.joints))
        return Ticks(table[:, 0], table[:, 1], table[:, 4:], table[:, 2].astype(int), table[:, 3] > 0)

    def _rows_of(
        self, topic: StateTopic, read: Iterable[tuple[StateTopic, Readings]]
    ) -> Iterator[Iterator[Row]]:
        return (self._rows(topic, each) for source, each in read if source is topic and len(each.stamps))

    def _rows(self, topic: StateTopic, readings: Readings) -> Iterator[Row]:
        arrivals, stamps, named, positions, velocities = readings
        times = np.where(stamps != 0, stamps, arrivals)
        advances = np.diff(times)
        interval = min(np.median(advances[advances > 0]), self.period) if (advances > 0).any() else 0.0
        names = [
            np.where(*each, _ABSENT).tolist()
            for each in zip(named, (j.joint for j in topic.joints), strict=True)
        ]
        return zip(
            arrivals.tolist(),
            zip(*names, strict=True),
            zip(*positions.tolist(), strict=True),
            zip(*velocities.tolist(), strict=True),
            stamps.tolist(),
            repeat(float(interval), len(times)),
            *self._answers(times, arrivals),
            strict=True,
        )

    def _answers(self, times: Array, arrivals: Array) -> tuple[list[bool], list[bool], list[float]]:
        """Whether a command followed each state, whether it woke the motor, and the wait until the next."""
        commands = self._commands
        answer = commands.answering(arrivals)
        following = np.append(arrivals[1:], arrivals[-1] + SLACK * self.period)
        answered = (arrivals <= commands.times[answer]) & (commands.times[answer] < following)
        wakes = answered & commands.moving[answer] & (~commands.moving[answer - 1] | (answer == 0))
        upcoming = np.searchsorted(np.flatnonzero(answered), np.arange(len(times)), side="right")
        waits = np.append(times[answered], np.inf)[upcoming] - times
        return answered.tolist(), wakes.tolist(), np.where(waits < 0, np.inf, waits).tolist()

    def _pick(self, rows: Iterable[Row]) -> Sequence[float]:
        estimator, slack, picked, in_rhythm = self.estimator, SLACK * self.period, array("d"), False
        for arrival, names, positions, velocities, stamp, interval, answered, wakes, wait in rows:
            if not estimator.add(names, positions, velocities, stamp, arrival):
                continue
            late = estimator.time - self.due
            due = (
                self.jumped
                or (answered and abs(late) <= min(slack, abs(late + wait)))
                or (late + wait > slack and self.is_nearest(interval))
            )
            if (due or (wakes and not in_rhythm)) and (tick := self.tick(cut_short=not due)):
                in_rhythm = answered
                picked.extend((tick.time, tick.arrival, LINKS.index(tick.link), answered, *tick.state))
        return picked
