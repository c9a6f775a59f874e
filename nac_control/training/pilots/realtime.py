"""Episodes on a plant that does not wait."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from nac_control.data.progress import Episode
from nac_control.robot.encoders import UPRIGHT, nudge
from nac_control.robot.holds import Hold, Report
from nac_control.robot.pacing import Link, Pacer, Tick
from nac_control.training.pilots.pilot import Joints, Pilot, Robot, start_region
from nac_control.training.pilots.starts import Start
from nac_control.training.trainer import Trainer
from nac_control.world.spaces import Array, End
from nac_control.world.task import Task

SETTLING = 0.05  # s after a reset, in which states may still date from before it
MOST_FUTILE_RESETS = 3


class RealTimePilot(Pilot):
    _still_since: Tick

    def __init__(
        self, trainer: Trainer, task: Task, robot: Robot, clock: Callable[[], float], offset_stated: bool
    ) -> None:
        super().__init__(trainer, task, robot, clock)
        self._pacer = Pacer(self.settings.described, self.period)
        self.estimator = self._pacer.estimator
        self._tick: Tick | None = None
        self._start = Start(task, offset_stated)
        self._last_whole_step = -math.inf
        self._passed_limit = False
        self._ended: deque[Episode] = deque(maxlen=1)
        trainer.on_episode.append(self._ended.append)

    def see(self, joints: Joints, stamp: float) -> None:
        tick = self._pacer.add(joints.name, joints.position, joints.velocity, stamp, self.clock())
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
        trainer, answer, state = self.trainer, self._answer, np.array(tick.state)
        applied = np.array([answer.force]) if answer else self._action
        observation, reward, end = self.task.assess(state, applied)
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
            self._request(self._nudged(action, tick), tick.time)
        elif self._ended[-1].end == End.TIME_LIMIT and self._rolls_over():
            self._begin(tick)
        else:
            self._stop()

    def _nudged(self, action: Array, tick: Tick) -> Array:
        settings, (position, _, angle, _) = self.settings, tick.state
        if position != self._still_since.state[0] or tick.link is Link.JUMP or abs(angle) > UPRIGHT:
            self._still_since = tick
        if settings.sim or not settings.cart.joint:
            return action
        effort = nudge(tick.time - self._still_since.time)
        return action + effort * settings.max_force if effort else action

    def _rolls_over(self) -> bool:
        same_stage_start = start_region(self.task.settings) == start_region(self.trainer.task_settings)
        return self.task.rolls_over and same_stage_start

    def _begin(self, tick: Tick) -> None:
        self.task.settings = self.trainer.task_settings
        self.running, self._passed_limit, self._broken, self._resets_since_start = True, False, False, 0
        self._start.restart()
        self._still_since = tick
        self._request(self.trainer.begin(self.task.begin(np.array(tick.state))), tick.time)

    def _prepare(self, tick: Tick | None) -> str:
        """Work toward the next episode, and begin it when all is ready."""
        self.task.settings = self.trainer.task_settings
        if self.guard.force:
            return "the guard to zero the force"
        if self.settings.reset_service:
            # Resets that lead nowhere move the robot all the same.
            futile = self._resets_since_start >= MOST_FUTILE_RESETS and not self.settings.sim
            waiting_for = self.robot.obstacle() or ("" if futile else self._reset())
            ready = tick and tick.arrival >= self._reset_done_at + SETTLING and self._start.after_reset(tick)
            overdue = self.clock() > self._reset_done_at + SETTLING + 3 * self.period
            start = "the reset to leave the rig within its limits" + "; are the offsets right?" * overdue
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
        estimator, topic, now = self.estimator, self.settings.state_topic, self.clock()
        patience = 1.0 + 3 * self.period
        if estimator.non_finite:
            return f"finite joint positions on {topic}"
        if now - estimator.arrival > patience:
            if (missing := estimator.missing_joints()) and estimator.other_joints:
                found = ", ".join(sorted(estimator.other_joints))
                return f"the joint {' and '.join(missing)} on {topic}, which has {found}"
            return f"joint states on {topic}, with stamps that advance (`nac check` looks for the cause)"
        if now - self._last_whole_step > patience:
            return f"joint states on {topic} at {self.settings.control_rate:g} Hz or more"
        return ""
