"""The force that a recording's commands kept on the motor."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from nac_control.robot.holds import RELEASE
from nac_control.settings import Settings
from nac_control.storage.bags.topics import Block
from nac_control.world.spaces import Array

REWIND = 0.5  # s; the recorder's clock has started afresh if it goes back by more
ERA = 1e6  # s added each time, which keeps the eras apart
SILENCE = 3.0  # times the usual longest wait between commands; after that nobody is in control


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


class Commands:
    """In the task's sign. A command that is not one finite number leaves the force unknown: NaN."""

    def __init__(self, blocks: Iterable[Block], settings: Settings) -> None:
        self.lengths: Counter[int] = Counter()
        times: list[Array] = []
        forces: list[Array] = []
        acted: list[Array] = []
        for block in blocks:
            if not times:
                self.origin_ns = int(block.times_ns[0])
                self.clock = LogClock(self.origin_ns)
            times.append(self.clock.seconds(block.times_ns))
            forces.append(np.full(len(block.times_ns), np.nan))
            acted.append(np.ones(len(block.times_ns), bool))
            for rows, labels, (data,) in block.groups:
                if (RELEASE, 1) in labels:  # in lockstep no time passes under such a zero
                    acted[-1][rows] = False
                    continue
                self.lengths[data.shape[1]] += len(rows)
                if data.shape[1] == 1:
                    forces[-1][rows] = np.where(np.isfinite(data[:, 0]), data[:, 0], np.nan)
        self.times = np.concatenate(times)
        order = np.argsort(self.times, kind="stable")
        order = order[np.concatenate(acted)[order]]
        self.times, self.forces = self.times[order], settings.cart.sign * np.concatenate(forces)[order]
        self._period = 1 / settings.control_rate

    def latest(self, times: Array) -> Array:
        """The index of the last command at or before each time; -1 if there is none."""
        return np.searchsorted(self.times, times, side="right") - 1

    def answering(self, arrivals: Array) -> Array:
        """The index of the first command at or after each arrival; the last one's if there is none."""
        return np.minimum(np.searchsorted(self.times, arrivals), len(self.times) - 1)

    def step_forces(self, arrivals: Array, answered: Array, fallen: Array) -> tuple[Array, Array, Array]:
        """For each step between these ticks: the mean force, the largest, and whether nobody was commanding.

        If commands mostly answer ticks promptly, each counts from its tick, as the learner's do. Where a
        step ends `fallen`, the stop that answered the fall is no part of its force.
        """
        answers = self.times[self.answering(arrivals)]
        prompt = answered.any() and np.median((answers - arrivals)[answered]) < self._period / 4
        edges = np.where(answered & prompt, answers, arrivals)
        first = self.latest(edges[:-1])
        last = np.maximum(np.searchsorted(self.times, edges[1:]) - 1, first)
        stopped = fallen & (last > first) & (self.forces[last] == 0)
        ends = np.where(stopped, self.times[last], edges[1:])
        mean = self.forces[first]
        largest = np.abs(mean)
        for step in np.flatnonzero((last > first) & (first >= 0)):
            forces = self.forces[first[step] : last[step] + 1]
            changes = self.times[first[step] + 1 : last[step] + 1] - edges[step]
            mean[step] += np.diff(forces) @ (1 - changes / max(ends[step] - edges[step], 1e-9))
            largest[step] = np.abs(forces).max()
        usual_wait = np.quantile(np.diff(self.times, prepend=self.times[0]), 0.9)
        silent = edges[:-1] - self.times[first] > SILENCE * max(usual_wait, self._period)
        ended = edges[:-1] - self.times[-1] > max(usual_wait, self._period) / 2
        return mean, largest, (first < 0) | silent | ended
