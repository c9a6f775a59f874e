"""Drives a trainer from a robot's messages: what to wait for, when to act, and which steps to learn from."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from nac_control.agents.roles import Agent
from nac_control.robot.estimation import Estimator
from nac_control.robot.fields import Readings
from nac_control.robot.holds import LISTENING, Hold, Report
from nac_control.robot.interlock import RESET_PATIENCE
from nac_control.robot.motors import Motors
from nac_control.settings import Settings
from nac_control.training.trainer import Trainer
from nac_control.world.spaces import Array, End
from nac_control.world.task import Task

GUARD_SILENCE = 1.0  # s without a report, after which the guard counts as gone
RESET_RETRY = 2.0  # s after a refusal
START_PATIENCE = 5.0  # s for a reset to lead to a start
START_REGION = ("start_angle", "start_spread")


def start_region(settings: Settings) -> dict[str, float]:
    return {name: getattr(settings, name) for name in START_REGION}


def warm_up(spare: Trainer, task: Task) -> None:
    """Take a throwaway trainer through a few steps, so that no real step waits for the compiler."""
    spare.request_fit = lambda: None
    spare.agent.restore(spare.agent.state())
    for end in (End.TIME_LIMIT, End.FAILED):
        action = spare.begin(task.begin(task.start_centre))
        observation, reward, _ = task.assess(task.start_centre + 0.01, action)
        spare.step(observation, reward, End.RUNNING)
        spare.step(observation, reward, end)
    spare.checkpoint()


class Robot(Protocol):
    """The way out to the guard and the driver."""

    def request(self, actions: Sequence[float], stamp: float) -> None:
        """Ask for an action of each motor, in answer to the state at `stamp`."""

    def release(self) -> None:
        """Ask for a stop at once."""

    def reset(self) -> bool:
        """Ask the guard for a reset, whose answer goes to `Pilot.hear_reset`. False if it is too early."""

    def obstacle(self) -> str:
        """What else an episode must wait for, if anything."""


@dataclass
class StepCounts:
    steps: int = 0
    missed_deadlines: int = 0
    """Steps whose force was not commanded within one control period."""
    gaps: int = 0
    """Steps that gave no transition, for that or any other reason."""
    latencies: deque[float] = field(default_factory=lambda: deque(maxlen=1000))


class Pilot(ABC):
    """Give it what arrives with `see` and `hear`, and then call `step`."""

    estimator: Estimator

    def __init__(self, trainer: Trainer, task: Task, robot: Robot, clock: Callable[[], float]) -> None:
        self.trainer, self.task, self.robot, self.clock = trainer, task, robot, clock
        self.settings, self.period = trainer.settings, 1 / trainer.settings.control_rate
        self.paused = self.running = False
        self.waiting_for = "the guard"
        """Empty while an episode runs freely."""
        self.timing = StepCounts()
        self.guard = Report(Hold.NO_DRIVER)
        self.guard_reason = ""
        """The guard's own words for its hold, or for not heeding this learner."""
        self._resets_since_start = 0
        self._guard_heard = self._stamp = self._asked_at = -math.inf
        self._answer: Report | None = None
        self._broken = False
        self._motors = Motors(self.settings)
        """Follows the guard's own."""
        self._reset_again_at, self._reset_done_at, self._reset_refusal = -math.inf, math.inf, ""

    @abstractmethod
    def see(self, readings: Readings) -> None:
        """Take what one message says."""

    @abstractmethod
    def step(self) -> None:
        """Act on the newest state, if there is one and nothing stands in the way."""

    def hear(self, report: Report) -> None:
        self.guard, self._guard_heard = report, self.clock()
        if abs(report.stamp - self._stamp) < self.period / 4:
            self._answer = report
            self.timing.latencies.append(report.delay or self._guard_heard - self._asked_at)

    @property
    def wants_reset(self) -> bool:
        """Whether the last call of `Robot.reset` still stands."""
        return math.isfinite(self._reset_again_at) and not (self.running or self.paused)

    def hear_reset(self, success: bool, message: str) -> None:
        if self.running or math.isinf(self._reset_again_at):  # no longer awaited
            return
        self._reset_again_at = self.clock() + (START_PATIENCE if success else RESET_RETRY)
        self._reset_done_at = self.clock() if success else math.inf
        self._resets_since_start += success
        self._reset_refusal = "" if success else f", which refused: {message or 'no reason given'}"

    def move_goal(self, readings: Mapping[str, float]) -> list[str]:
        """In the driver's names and readings. Gives remarks for the log."""
        remarks = self.task.goal_path.move(readings)
        if self.task.goal_path.given:
            self.trainer.settle()
        return remarks

    def swap_agent(self, agent: Agent) -> None:
        """The step under way was another agent's, so it is not learned from."""
        agent.begin()
        self.trainer.agent, self._broken = agent, True

    def _request(self, action: Array, stamp: float) -> None:
        self._action, self._stamp, self._answer = action, stamp, None
        self._asked_at = self.clock()
        self.robot.request(action.tolist(), stamp)
        self.timing.steps += 1

    def _stop(self) -> None:
        self.robot.release()
        self._motors.stop()
        self.task.goal_path.restart()
        self.running = False
        self._forget_reset()

    def _forget_reset(self) -> None:
        self._reset_again_at, self._reset_done_at = -math.inf, math.inf

    def _forbidden(self) -> str:
        """What forbids all motion, resets included."""
        if self.paused:
            return "the service learner/resume"
        if self.clock() - self._guard_heard > GUARD_SILENCE:
            return f"the guard, nac_guard, to report{': ' * bool(self.guard_reason)}{self.guard_reason}"
        if self.guard.hold >= Hold.DISARMED:
            return f"the service guard/arm: {self.guard_reason or self.guard.hold.reason}"
        if self.guard.hold is Hold.NO_DRIVER and self.guard_reason == LISTENING:
            return f"the guard: {LISTENING}"
        if self.guard.hold is Hold.NO_DRIVER:
            return f"a driver to subscribe: {self.guard_reason or self.guard.hold.reason}"
        return ""

    def _reset(self) -> str:
        """See that the reset service is called. Empty once it has succeeded."""
        if self.clock() >= self._reset_again_at and self.robot.reset():
            self._reset_again_at, self._reset_done_at = self.clock() + RESET_PATIENCE, math.inf
        if math.isfinite(self._reset_done_at):
            return ""
        return f"the reset service {self.settings.reset_service}{self._reset_refusal}"
