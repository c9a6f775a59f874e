"""Episodes on a plant that does not wait."""

import math
from collections import deque
from collections.abc import Callable, Collection

import numpy as np

from nac_control.data.progress import Episode
from nac_control.robot.description import state_topics
from nac_control.robot.estimation import Track
from nac_control.robot.fields import Readings
from nac_control.robot.holds import Hold, Report
from nac_control.robot.pacing import Link, Pacer, Tick
from nac_control.training.pilots.nudges import Nudges
from nac_control.training.pilots.pilot import Pilot, Robot, start_region
from nac_control.training.pilots.starts import Start
from nac_control.training.trainer import Trainer
from nac_control.world.spaces import End
from nac_control.world.task import Task

SETTLING = 0.05  # s after a reset, in which states may still date from before it
MOST_FUTILE_RESETS = 3


class RealTimePilot(Pilot):
    def __init__(
        self, trainer: Trainer, task: Task, robot: Robot, clock: Callable[[], float], stated: Collection[str]
    ) -> None:
        super().__init__(trainer, task, robot, clock)
        self._pacer = Pacer(self.settings.described, self.period)
        self.estimator = self._pacer.estimator
        self._tick: Tick | None = None
        self._start = Start(task, stated)
        self._last_whole_step = -math.inf
        self._nudges = Nudges(self.settings)
        self._passed_limit = False
        self._ended: deque[Episode] = deque(maxlen=1)
        trainer.on_episode.append(self._ended.append)

    def see(self, readings: Readings) -> None:
        tick = self._pacer.add(*readings, self.clock())
        if tick is None:
            return
        if self._tick and self.running:  # never answered, and now too old
            self.timing.missed_deadlines += 1
            self._broken = True
        if tick.link is Link.STEP:
            self._last_whole_step = tick.arrival
        self._tick = tick

    def hear(self, report: Report) -> None:
        super().hear(report)
        if report.hold is Hold.LIMIT:
            self._passed_limit = True
        elif report.hold:
            self._broken = True
            self._motors.stop()

    def hear_reset(self, success: bool, message: str) -> None:
        super().hear_reset(success, message)
        self._start.restart()

    def step(self) -> None:
        tick, self._tick = self._tick, None
        if tick and not self.running:
            self._start.watch(tick)
        if forbidden := self._forbidden():
            if self.running:
                self._stop()
            self._forget_reset()
            self._resets_since_start = 0
            self.waiting_for = self._missing_states() or forbidden
        elif self.running and tick:
            self.waiting_for = ""
            self._advance(tick)
        elif self.running:
            self.waiting_for = self._missing_states()
        elif not self.trainer.done:
            self.waiting_for = self._missing_states() or self._prepare(tick)

    def _advance(self, tick: Tick) -> None:
        trainer, answer, state = self.trainer, self._answer, tick.state
        applied = np.array(answer.applied) if answer else self._action
        if not self._motors.passes_actions:
            self._motors.drive(applied.tolist(), self.period, state)
        observation, reward, end = self.task.assess_live(np.array(self._motors.completed(state)), applied)
        end = End.FAILED if self._passed_limit else end  # the guard sees every state, not only the ticks
        late = answer is None or answer.delay >= self.period
        self.timing.missed_deadlines += late
        if tick.link is Link.STEP and not (late or self._broken):
            action = trainer.step(observation, reward, end, applied)
        else:
            self.timing.gaps += 1
            action = None if end else trainer.bridge(observation)
            if end:
                trainer.finish_episode(end)
        self._broken = False
        if trainer.done:
            self._stop()
        elif action is not None:
            self._request(self._nudges.added_to(action, tick), tick.time)
        elif self._ended[-1].end == End.TIME_LIMIT and self._rolls_over():
            self._begin(tick)
        else:
            self._stop()

    def _rolls_over(self) -> bool:
        same_stage_start = start_region(self.task.settings) == start_region(self.trainer.task_settings)
        return self.task.rolls_over and same_stage_start

    def _begin(self, tick: Tick) -> None:
        self.task.settings = self.trainer.task_settings
        self.running, self._passed_limit, self._broken, self._resets_since_start = True, False, False, 0
        self._start.restart()
        self._nudges.restart()
        self._request(
            self.trainer.begin(self.task.begin(np.array(self._motors.completed(tick.state)))), tick.time
        )

    def _prepare(self, tick: Tick | None) -> str:
        """Work toward the next episode, and begin it when all is ready."""
        self.task.settings = self.trainer.task_settings
        if any(self.guard.applied):
            return "the guard to stop the motors"
        if self.settings.reset_service:
            # Resets that lead nowhere move the robot all the same.
            futile = self._resets_since_start >= MOST_FUTILE_RESETS and not self.settings.sim
            waiting_for = self.robot.obstacle() or ("" if futile else self._reset())
            ready = tick and tick.arrival >= self._reset_done_at + SETTLING and self._start.after_reset(tick)
            overdue = self.clock() > self._reset_done_at + SETTLING + 3 * self.period
            start = "the reset to leave the rig within its limits" + "; are the offsets right?" * overdue
            start += f" Now {self.guard_reason}." * (
                overdue and self.guard.hold is Hold.LIMIT and bool(self.guard_reason)
            )
            start += " To try again, stop and arm the guard" * (futile and overdue)
        else:
            waiting_for, ready = self.robot.obstacle(), tick and self._start.by_hand(tick)
            start = self._start.prompt()
        if waiting_for:
            return waiting_for
        if self.guard.hold not in (Hold.NONE, Hold.LIMIT):
            return f"the guard: {self.guard.hold.reason}"
        if not (tick and ready) or self.guard.hold:
            return start
        self._begin(tick)
        return ""

    def _missing_states(self) -> str:
        estimator, now, patience = self.estimator, self.clock(), 1.0 + 3 * self.period
        if estimator.non_finite:
            return f"finite joint positions on {self._sources(lambda track: track.time == -math.inf)}"
        if now - estimator.arrival > patience:
            silent = self._sources(lambda track: now - track.arrival > patience)
            by_name = [joint.joint for joint in self.settings.described if not joint.field]
            missing = [name for name in estimator.missing_joints() if name in by_name]
            if missing and estimator.other_joints:
                found = ", ".join(sorted(estimator.other_joints))
                return f"the joint {' and '.join(missing)} on {silent}, which has {found}"
            return f"joint states on {silent}, with stamps that advance (`nac check` looks for the cause)"
        if now - self._last_whole_step > patience:
            slow = self._sources(lambda track: track.interval > self.period)
            return f"joint states on {slow} at {self.settings.control_rate:g} Hz or more"
        return ""

    def _sources(self, faulty: Callable[[Track], bool]) -> str:
        """Where the faulty joints are read, or else all of them."""
        names = [track.name for track in self.estimator.tracks if faulty(track)]
        joints = [joint for each in state_topics(self.settings).values() for joint in each]
        places = [
            joint.topic + f" (`{joint.field}`, for {joint.name})" * bool(joint.field)
            for joint in joints
            if joint.joint in names or not names
        ]
        return " and ".join(dict.fromkeys(places))
