"""From a driver's joint readings to the state that a task sees.

The nodes, `nac check` and `nac fit` all read joint states through this code, so that they agree.
"""

import math
from collections import deque
from collections.abc import Sequence

from nac_control.robot.velocity_check import VelocityCheck
from nac_control.settings.joints import Joint

Floats = Sequence[float]
State = tuple[float, ...]
"""Each joint's position and then its velocity, in the order of `joints`."""

VELOCITY_WINDOW = 0.032  # s; a longer one smooths the encoder's steps, and lags by half its length
LONGEST_SILENCE = 3.0  # control periods; older readings say nothing about the present velocity

# Motion is a jump (a reset, a slipped encoder) when neither noise nor this acceleration explains it.
JUMP_MARGIN = 0.1  # m or rad
JUMP_ACCELERATION = 200.0  # m/s² or rad/s²


class Track:
    """The recent readings of one joint, in the task's frame."""

    def __init__(self, joint: Joint, period: float, check_velocities: bool) -> None:
        self.name = joint.joint
        self.position, self.reading = 0.0, math.nan
        self.time = self.arrival = -math.inf
        self.interval = 0.0
        """Between its last two readings."""
        self.jumps = 0
        """How often the motion, or the driver's clock, has started afresh."""
        self.velocity_fault = ""
        """Why the driver's velocities are passed over."""
        self._check = VelocityCheck() if check_velocities else None
        self._gain, self._offset, self._period = joint.gain, joint.offset, period
        self._wraps = joint.wraps
        self._margin = (
            math.pi if joint.free and not joint.slides else JUMP_MARGIN
        )  # a light wheel spins up at once
        self._counts_turns, self._turns = not (joint.wraps or joint.slides), 0.0
        self._reported_velocity = math.nan if self.name else 0.0
        self._history: deque[tuple[float, float]] = deque(maxlen=256)  # time, unwrapped position

    def add(self, time: float, reading: float, velocity: float) -> bool:
        """Take a reading as the driver sent it. False if it repeats the last one or was overtaken by it."""
        elapsed = time - self.time
        if -self._period < elapsed <= 0.0:
            return False
        position = self._gain * (reading - self._offset) + self._turns
        if self._wraps:
            position = math.remainder(position, math.tau)
        moved, velocity = position - self.position, math.nan if self.velocity_fault else self._gain * velocity
        history, prompt, step = self._history, 0.0 < elapsed <= LONGEST_SILENCE * self._period, moved
        if abs(step) > math.pi and self._has_wrapped(reading, step, velocity * elapsed):
            moved = math.remainder(step, math.tau)
        smooth = prompt and not self._is_jump(moved, elapsed, velocity)
        if self._counts_turns and abs(step) > math.pi:
            turns = self._turns + moved - step if smooth else 0.0
            position, self._turns = position + turns - self._turns, turns
        if smooth:
            history.append((time, history[-1][1] + moved))
            if self._check and math.isfinite(mean := (velocity + self._reported_velocity) / 2):
                self._check.add(elapsed, moved, mean)
                if self._check.fault:
                    self.velocity_fault, velocity = self._check.fault, math.nan
                    self.jumps += 1  # so that no step spans the change
        else:
            history.clear()
            history.append((time, position))
            self.jumps += 1
        self.time, self.position, self._reported_velocity = time, position, velocity
        self.reading, self.interval = reading, elapsed
        return True

    def forget(self) -> None:
        """Take the next reading as a first one."""
        self.time = -math.inf

    def velocity(self) -> float:
        """The driver's velocity, else the slope of a line through recent positions; NaN after only one."""
        if math.isfinite(self._reported_velocity):
            return self._reported_velocity
        if len(self._history) < 2:
            return math.nan
        now, latest = self._history[-1]
        count = sum_t = sum_x = sum_tt = sum_tx = span = 0.0
        for time, position in reversed(self._history):
            t, x = time - now, position - latest
            # Unstamped readings arrive in bursts, whose span is too short to divide by.
            if -t > VELOCITY_WINDOW and span > VELOCITY_WINDOW / 8:
                break
            count, span = count + 1, -t
            sum_t, sum_x, sum_tt, sum_tx = sum_t + t, sum_x + x, sum_tt + t * t, sum_tx + t * x
        return (count * sum_tx - sum_t * sum_x) / (count * sum_tt - sum_t * sum_t)

    def _has_wrapped(self, reading: float, step: float, coasted: float) -> bool:
        """A wheel, or a cart on an endless rail, may really move that far."""
        if self._counts_turns:
            return max(abs(reading), abs(self.reading)) * abs(self._gain) < math.tau + JUMP_MARGIN
        return abs(step) < 3 * math.pi and not abs(step - coasted) < math.pi

    def _is_jump(self, moved: float, elapsed: float, velocity: float) -> bool:
        if abs(moved) < self._margin:
            return False
        coasted = self.velocity() * elapsed  # NaN when unknown, and then nothing counts as a jump
        speed = abs(velocity) if math.isfinite(velocity) else 0.0
        explained = abs(coasted) + (speed + 0.5 * JUMP_ACCELERATION * elapsed) * elapsed
        return abs(moved - coasted) > self._margin + explained


class Estimator:
    """Follows the joints through messages, which may name them in any order or apart."""

    def __init__(self, joints: Sequence[Joint], period: float, check_velocities: bool = True) -> None:
        self.joints = [Track(joint, period, check_velocities) for joint in joints]
        self.tracks = [track for track in self.joints if track.name]
        """Those that are read."""
        self.time = -math.inf
        """Of the latest state, on the first joint's clock; its arrival if that has no stamps."""
        self.arrival = -math.inf
        self.stamped = True
        self.non_finite = False
        """Whether a position since the latest state was NaN, infinite or absent."""
        self.other_joints: Sequence[str] = ()
        self.jumps = 0
        """Of all the joints, as of the latest state."""
        self._awaited, self._deferred = set(self.tracks), False

    def add(
        self, names: Sequence[str], positions: Floats, velocities: Floats, stamp: float, arrival: float
    ) -> bool:
        """Take one message, with times in seconds. True if it completes a new state."""
        time, apart = stamp or arrival, False
        for track in self.tracks:
            if track.name not in names:
                self.other_joints, apart = names, True
                continue
            index = names.index(track.name)
            if index >= len(positions) or not math.isfinite(positions[index]):
                self.non_finite = True
                self._awaited.add(track)
                track.forget()
            elif track.add(
                time, positions[index], velocities[index] if index < len(velocities) else math.nan
            ):
                self._awaited.discard(track)
                track.arrival = arrival
                if track is self.tracks[0]:
                    self.stamped = bool(stamp)
        if self._awaited or (apart and self._awaits_burst(arrival)):
            return False
        self._awaited.update(self.tracks)
        self.time, self.arrival, self.non_finite = self.tracks[0].time, arrival, False
        self.jumps = 0
        for track in self.tracks:
            self.jumps += track.jumps
        return True

    def state(self) -> State | None:
        """The latest state, or None until there are enough readings to tell the velocities."""
        state = tuple(value for track in self.joints for value in (track.position, track.velocity()))
        return state if math.isfinite(sum(state)) else None

    def _awaits_burst(self, arrival: float) -> bool:
        """Topics that are sent together belong together, whichever of them we happened to hear first."""
        slowest = min(max(track.interval for track in self.tracks), 1.0)
        self._awaited = {
            track
            for track in ([] if self._deferred else self.tracks)
            if 0.75 * slowest < arrival - track.arrival and 0.75 * slowest < track.interval <= slowest
        }
        self._deferred = bool(self._awaited)
        return self._deferred

    def velocity_faults(self) -> dict[str, str]:
        """A message for each joint whose reported velocities disagree with its positions."""
        return {
            track.name: f"{track.name}: {track.velocity_fault}, so it is estimated from the positions"
            for track in self.tracks
            if track.velocity_fault
        }

    def missing_joints(self) -> list[str]:
        """The configured joints that no message has named so far."""
        return [track.name for track in self.tracks if not track.jumps and not self.non_finite]
