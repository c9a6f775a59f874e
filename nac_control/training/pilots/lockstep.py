"""Episodes on a simulator that waits for each command."""

from collections.abc import Callable

import numpy as np

from nac_control.robot.estimation import Estimator
from nac_control.robot.fields import Readings
from nac_control.robot.holds import Report
from nac_control.training.pilots.pilot import GUARD_SILENCE, Pilot, Robot
from nac_control.training.trainer import Trainer
from nac_control.world.spaces import Array
from nac_control.world.task import Task


class LockstepPilot(Pilot):
    """Exactly one state follows each reset and each command, so the episodes are those of `nac train`."""

    def __init__(self, trainer: Trainer, task: Task, robot: Robot, clock: Callable[[], float]) -> None:
        super().__init__(trainer, task, robot, clock)
        settings = self.settings
        self.estimator = Estimator(settings.described, self.period, check_velocities=False)
        self._fresh = False
        self._state: list[float] = []
        self._unsent: Array | None = None

    def see(self, readings: Readings) -> None:
        now = self.clock()
        if self.estimator.add(*readings, now):
            self._fresh = True
            if self.running:
                self._guard_heard = now
                self.timing.latencies.append(now - self._asked_at)

    def hear(self, report: Report) -> None:
        super().hear(report)
        if report.hold:
            self._motors.stop()

    def step(self) -> None:
        if self.running and self._fresh:
            self._advance()
        elif self.running and self._answer:  # a refusal, so the plant has not moved
            self._unsent, self._answer = self._action, None
        if self.trainer.done:
            return
        self.waiting_for = self._forbidden() or ("" if self.running else self._start())
        if self._unsent is not None and not self.waiting_for:
            self._request(self._unsent, self.estimator.time)
            self._applied = self._unsent
            if not self._motors.passes_actions:  # as the guard does, which saves a report from it each step
                self._applied = np.array(self._motors.drive(self._unsent.tolist(), self.period, self._state))
            self._unsent = None
        elif not self.waiting_for and self.clock() - self._asked_at > GUARD_SILENCE:
            self.waiting_for = "the simulator's next state"

    def _start(self) -> str:
        if not self._fresh:  # the state itself is the proof of a reset, should the answer be lost
            return self.robot.obstacle() or self._reset() or f"a first state on {self.settings.state_topic}"
        self.task.settings, self.running, self._broken = self.trainer.task_settings, True, False
        self._unsent = self.trainer.begin(self.task.begin(self._take_state()))
        return ""

    def _advance(self) -> None:
        observation, reward, end = self.task.assess_live(self._take_state(), self._applied)
        if self._broken and not end:
            self._unsent = self.trainer.bridge(observation)
        else:
            self._unsent = self.trainer.step(observation, reward, end, self._applied)
        self._broken = False
        if self._unsent is None or self.trainer.done:
            self._stop()

    def _take_state(self) -> Array:
        self._fresh, self._state = False, self._motors.completed(self.estimator.state() or ())
        return np.array(self._state)
