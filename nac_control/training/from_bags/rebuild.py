"""From ticks and commands to transitions: finds the falls, resets and gaps, and says why it drops a step."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nac_control.data.transitions import Batch
from nac_control.robot.pacing import Link
from nac_control.settings.joints import EFFORT, VELOCITY
from nac_control.sim.plants import CART_POLE
from nac_control.training.from_bags.commands import Commands
from nac_control.training.from_bags.surprise import surprises
from nac_control.training.from_bags.ticks import LINKS, Ticks
from nac_control.world.quantities import is_cart_pole
from nac_control.world.spaces import Array, End
from nac_control.world.task import Task

RESET = "across a reset or a break in the states"
GAP = "across lost states"
FALLEN = "after a fall"
SILENT = "nobody was commanding"
BAD_COMMAND = "the command was not one finite number"
TOO_STRONG = "the command was beyond max_force"
TOO_FAST = "the command was beyond max_velocity or max_acceleration"
UNKNOWN = "the command before is unknown"
IDLE = "the motor was idle"
PUSHED = "something else moved the robot"

IDLE_SECONDS = 3.0
HELD_STEPS, HELD_RANGE = 5, 0.01  # a joint that is left alone moves by more metres or radians
SURPRISE_STEPS = 5  # a hand shows as a run of small surprises
SPIKE = 3.0  # and a jolt as one this large
COAST = 1.5  # control periods from the last tick within which a reset may have hidden a fall


class Rebuilder:
    """Step `i` leads from tick `i` to tick `i + 1`. Each keeps the first reason found for dropping it."""

    def __init__(self, ticks: Ticks, commands: Sequence[Commands], task: Task) -> None:
        """`commands` are in the order of `motors`."""
        self.dropped: Counter[str] = Counter()
        self._task, self._states, settings = task, ticks.states.copy(), task.settings
        self._periods = np.diff(ticks.times) * task.settings.control_rate
        self._jumps = ticks.links[1:] == LINKS.index(Link.JUMP)
        ended = np.array([task.end_of_state(state) for state in self._states], bool)
        places = [2 * settings.joints.index(motor.name) for motor in settings.driven]
        told = [
            each.steps(ticks.arrivals, ticks.answered, ended[1:], self._states[:, place])
            for each, place in zip(commands, places, strict=True)
        ]
        self._actions, outputs, excessive, silent = map(np.column_stack, zip(*told, strict=True))
        self._resting, self._kept = ~outputs.any(axis=1), np.ones(len(outputs), bool)
        for motor, place, steps in zip(settings.driven, places, told, strict=True):
            if not motor.joint and motor.command_interface == VELOCITY:  # taken to move as it is told
                self._states[1:, place + 1] = steps.outputs
                self._states[:-1, place + 1] = steps.outputs - steps.actions / settings.control_rate
        efforts = np.array([motor.command_interface == EFFORT for motor in settings.driven])
        self._drop(self._jumps, RESET)
        self._drop(ticks.links[1:] == LINKS.index(Link.GAP), GAP)
        self._drop(ended[:-1], FALLEN)
        self._drop(silent, SILENT)
        self._drop(np.isnan(outputs), BAD_COMMAND)
        self._drop(np.isnan(self._actions), UNKNOWN)
        self._drop(excessive[:, efforts], TOO_STRONG)
        self._drop(excessive, TOO_FAST)
        self._drop(self._idle(ended), IDLE)
        self._drop(self._pushed(ended[1:]), PUSHED)

    def batch(self) -> Batch:
        task, size = self._task, int(self._kept.sum())
        observations, following = np.empty((2, size, task.spaces.observation_size))
        actions = np.clip(self._actions[self._kept], task.spaces.low, task.spaces.high)
        rewards, ends, first = np.empty(size), np.zeros(size, int), np.zeros(size, bool)
        row = 0
        for start, stop in _runs(self._kept):
            for step in range(start, stop):
                first[row] = step == start or ends[row - 1]
                observations[row] = task.begin(self._states[step]) if first[row] else following[row - 1]
                following[row], rewards[row], ends[row] = task.assess(self._states[step + 1], actions[row])
                row += 1
            if not ends[row - 1] and self._was_falling(stop):
                ends[row - 1] = End.FAILED
        return Batch(observations, actions, np.full(size, np.nan), rewards, following, ends, first)

    def _drop(self, marked: Array, reason: str) -> None:
        """`marked` may have a column for each motor."""
        steps = np.column_stack([marked]).any(axis=1)
        self.dropped += Counter({reason: int((steps & self._kept).sum())})
        self._kept &= ~steps

    def _was_falling(self, tick: int) -> bool:
        """Whether a reset right after this tick came only just before the fall would have shown."""
        if tick == len(self._jumps) or not self._jumps[tick]:
            return False
        state = self._states[tick].copy()
        state[::2] += state[1::2] * COAST / self._task.settings.control_rate
        return self._task.past_limits(state)

    def _idle(self, ended: Array) -> Array:
        """Steps with no motor at work, in which the robot may have been carried or held."""
        idle = np.zeros_like(self._kept)
        longest = IDLE_SECONDS * self._task.settings.control_rate
        read = {2 * place: joint for place, joint in enumerate(self._task.settings.described) if joint.joint}
        watched = [place for place, joint in read.items() if not joint.driven] or list(read)
        for start, stop in _runs(self._kept & self._resting):
            still = np.ptp(self._states[start:stop, watched], axis=0).min() < HELD_RANGE
            held = stop - start > HELD_STEPS and still
            opens = start == 0 or not self._kept[start - 1]
            lifted = start > 0 and ended[start - 1] and not self._jumps[start - 1]
            idle[start:stop] = lifted or (opens and held) or stop - start > longest
        return idle

    def _pushed(self, falls: Array) -> Array:
        """Steps that the recording's own dynamics cannot explain: a small reset, a hand, an end stop."""
        pushed, steps = np.zeros_like(self._kept), np.flatnonzero(self._kept)
        settings = self._task.settings
        forced = self._task.plant == CART_POLE and settings.driven[0].command_interface == EFFORT
        if not (len(steps) and forced and is_cart_pole(settings)):  # `surprises` knows no other dynamics
            return pushed
        surprise = surprises(self._motion(), steps)
        around = sliding_window_view(np.pad(surprise, SURPRISE_STEPS // 2), SURPRISE_STEPS)
        pushed[steps] = (surprise > SPIKE) | (np.median(around, axis=1) > 1)
        pushed[1:] &= pushed[:-1] | ~falls[1:]  # the last step of a fall is too rare a motion to judge alone
        # A hand goes unnoticed while the force is small, so it counts until the motor shows otherwise.
        for start, stop in _runs(self._kept & self._resting):
            pushed[start:stop] = np.logical_or.accumulate(pushed[start:stop])
        for start, stop in _runs(self._kept & ~pushed):
            between = start > 0 and stop < len(pushed) and pushed[start - 1] and pushed[stop]
            pushed[start:stop] = between and stop - start < SURPRISE_STEPS
        return pushed

    def _motion(self) -> Batch:
        """Every step in the joints' own terms, as if it had lasted one period and no angle had wrapped."""
        states, changes = self._states[:-1], np.diff(self._states, axis=0)
        changes[:, 2] = (changes[:, 2] + np.pi) % (2 * np.pi) - np.pi
        changes /= np.where(self._kept, self._periods, 1.0)[:, None]
        forces, blank = np.nan_to_num(self._actions), np.zeros(len(states))
        return Batch(states, forces, blank, blank, states + changes, blank, np.append(True, self._jumps[:-1]))


def _runs(mask: Array) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)
