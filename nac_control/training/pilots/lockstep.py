"""Episodes on a simulator that waits for each force."""

from collections.abc import Callable, Sequence

import numpy as np

from nac_control.robot.estimation import Estimator
from nac_control.training.pilots.pilot import GUARD_SILENCE, Joints, Pilot, Robot
from nac_control.training.trainer import Trainer
from nac_control.world.spaces import Array
from nac_control.world.task import Task


class LockstepPilot(Pilot):
    """Exactly one state follows each reset and each force, so the episodes are those of `nac train`."""

    def __init__(self, trainer: Trainer, task: Task, robot: Robot, clock: Callable[[], float]) -> None:
        super().__init__(trainer, task, robot, clock)
        settings = self.settings
        self.estimator = Estimator(settings.described, self.period, check_velocities=False)
        self._fresh = False
        self._efforts: Sequence[float] = ()
        self._unsent: Array | None = None

    def see(self, joints: Joints, stamp: float) -> None:
        now = self.clock()
        if self.estimator.add(joints.name, joints.position, joints.velocity, stamp, now):
            self._fresh, self._efforts = True, joints.effort
            if self.running:
                self._guard_heard = now
                self.timing.latencies.append(now - self._asked_at)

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
        # The simulator tells the force that it was given, which saves a report from the guard each step.
        applied = np.array([self.settings.cart.sign * self._efforts[0]]) if self._efforts else self._action
        observation, reward, end = self.task.assess(self._take_state(), applied)
        if self._broken and not end:
            self._unsent = self.trainer.bridge(observation)
        else:
            self._unsent = self.trainer.step(observation, reward, end, applied)
        self._broken = False
        if self._unsent is None or self.trainer.done:
            self._stop()

    def _take_state(self) -> Array:
        self._fresh = False
        return np.array(self.estimator.state())
