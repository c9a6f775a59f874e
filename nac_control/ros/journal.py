"""All that the learner tells the world, done between control steps: the run folder, logs and topics."""

import math
import statistics
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Float64, Float64MultiArray, MultiArrayDimension

from nac_control.data.progress import ENDINGS, Episode
from nac_control.data.transitions import Transition
from nac_control.robot.description import state_topics
from nac_control.robot.holds import Hold
from nac_control.ros import diagnostics, wire
from nac_control.ros.sensors import remapped
from nac_control.storage.bags.transitions import TOPIC, TransitionPacker
from nac_control.storage.run_folder import RunFolder, Timing
from nac_control.training.pilots.pilot import Pilot

SAVE_PERIOD = 10.0  # s, at least
WAIT_NOTICE = 0.7  # s; a shorter wait is not worth a line
REMINDER_PERIOD = 15.0  # s
LOGGED_EPISODES = 50  # after these, one line a second at most
FIGURES = ("episode", "steps", "return", "failed", "seconds")


class BackgroundFolder(RunFolder):
    """Writes on a thread, so that a slow or full disk neither delays control nor stops it."""

    def __init__(self, path: str | Path) -> None:
        super().__init__(path)
        self.failure = ""
        self.writer = ThreadPoolExecutor(1)

    def _append(self, *row: Any) -> None:
        self.later(partial(super()._append, *row))

    def later(self, write: Callable[[], None]) -> "Future[str]":
        """The result is why the write failed, or empty."""
        return self.writer.submit(self._attempt, write)

    def _attempt(self, write: Callable[[], None]) -> str:
        try:
            write()
        except OSError as error:
            self.failure = f"cannot write {error.filename}: {error.strerror}"
            return self.failure
        return ""


class Journal:
    def __init__(self, node: Node, pilot: Pilot) -> None:
        trainer, settings = pilot.trainer, pilot.settings
        self._pilot, self._trainer, self._logger = pilot, trainer, node.get_logger()
        self.folder = BackgroundFolder(path := RunFolder.create(settings).path)
        trainer.on_episode.append(self.folder.follow(trainer.memory, trainer.progress))
        self._diagnostics = diagnostics.Diagnostics(node, ", ".join(remapped(node, state_topics(settings))))
        self._packer, self._transition = TransitionPacker(settings, trainer.agent.spaces), Float64MultiArray()
        self._transition.layout.dim = [
            MultiArrayDimension(label=label, size=size, stride=size) for label, size in self._packer.layout
        ]
        self.transitions = node.create_publisher(Float64MultiArray, TOPIC, wire.ALL)
        self._summary = wire.labelled_array(*FIGURES)
        self._summaries = node.create_publisher(Float64MultiArray, "episodes", wire.ALL)
        self._figures = [node.create_publisher(Float64, f"learning/{name}", wire.ALL) for name in FIGURES]

        self._new_transitions: list[Transition] = []
        self._new_episodes: list[Episode] = []
        trainer.on_transition.append(self._new_transitions.append)
        trainer.on_episode.append(self._new_episodes.append)
        self._unsaved, self._falls, self._last_return = False, 0, math.nan
        self._hold, self._disk_failure = Hold.NO_DRIVER, ""
        self._waiting_for, self._waiting_since = "", 0.0
        self._goal_news, self._goal_told, self._goal_told_at = "", "", -math.inf
        self._distrusted: set[str] = set()
        self._told: dict[str, float] = {}
        self._saved_at, self._logged_at = -math.inf, time.monotonic()
        self._measured_at, self._measured = time.monotonic(), (0, 0, 0)
        self._logger.info(f"{settings.algorithm} on {settings.task}, seed {settings.seed}, in {path}")

    @property
    def activity(self) -> str:
        if self._pilot.waiting_for:
            return f"waiting for {self._pilot.waiting_for}"
        progress = self._trainer.progress
        return f"episode {progress.episodes + 1}, step {progress.episode_steps}"

    def update(self, fitting: bool, health: Callable[[], dict[str, object]]) -> None:
        now = time.monotonic()
        for transition in self._new_transitions:
            packed = self._packer.pack(transition)  # even if nobody listens, which keeps the numbers true
            if self.transitions.get_subscription_count():
                self._transition.data = packed
                self.transitions.publish(self._transition)
        self._new_transitions.clear()
        while self._new_episodes:
            self._tell_episode(self._new_episodes.pop(0), now)
        if self._unsaved and now - self._saved_at > SAVE_PERIOD and (self._pilot.running or not fitting):
            self.save()
        if (hold := self._pilot.guard.hold) != self._hold:
            self._hold = hold
            if hold:
                self._record("guard", hold.reason)
        if self._goal_news not in ("", self._goal_told) and now - self._goal_told_at > 1.0:
            self._goal_told, self._goal_told_at = self._goal_news, now
            self.note(self._goal_news)
        self._tell_waiting(now)
        self._tell_progress(now)
        if now - self._measured_at >= diagnostics.PERIOD:
            self._tell_health(now, health())

    def note(self, message: str) -> None:
        self._logger.info(message)
        self._record("learner", message)

    def note_goal(self, message: str) -> None:
        """A slider sends a stream of them, so only the latest is told, each second."""
        self._goal_news = message

    def complain(self, message: str) -> None:
        self._logger.error(message)
        self._record("learner", message)

    def save(self) -> "Future[str]":
        self._unsaved, self._saved_at = False, time.monotonic()
        return self.folder.later(partial(self.folder.save, self._trainer.checkpoint()))

    def save_last(self) -> "Future[None]":
        return self.folder.writer.submit(self.folder.save_last, self._trainer.checkpoint())

    def _record(self, source: str, message: str) -> None:
        self.folder.add_event(max(self._trainer.progress.episodes + self._pilot.running, 1), source, message)

    def _tell_episode(self, episode: Episode, now: float) -> None:
        self._unsaved, self._last_return = True, episode.total_reward
        self._falls += episode.failed
        figures = [episode.number, episode.steps, episode.total_reward, episode.failed, episode.seconds]
        self._summary.data = [float(figure) for figure in figures]
        self._summaries.publish(self._summary)
        for publisher, figure in zip(self._figures, self._summary.data, strict=True):
            publisher.publish(Float64(data=figure))
        if self._trainer.run_episodes <= LOGGED_EPISODES or now - self._logged_at > 1.0 or self._trainer.done:
            self._logged_at = now
            self._logger.info(
                f"episode {episode.number}: {ENDINGS[episode.end]}, {episode.steps} steps "
                f"({episode.seconds:.1f} s), return {episode.total_reward:.4g}"
            )

    def _tell_progress(self, now: float) -> None:
        if self._waiting_for:
            self._logged_at = now
        elif now - self._logged_at > REMINDER_PERIOD:
            self._logged_at, progress = now, self._trainer.progress
            self._logger.info(f"episode {progress.episodes + 1} goes on, at step {progress.episode_steps}")

    def _tell_waiting(self, now: float) -> None:
        waiting_for = self._pilot.waiting_for
        if waiting_for != self._waiting_for:
            self._waiting_for, self._waiting_since = waiting_for, now
        if not waiting_for:
            self._told.clear()
        elif now >= max(
            self._waiting_since + WAIT_NOTICE, self._told.get(waiting_for, -math.inf) + REMINDER_PERIOD
        ):
            self._told[waiting_for] = now
            self._logger.info(f"waiting for {waiting_for}")

    def _tell_health(self, now: float, health: dict[str, object]) -> None:
        timing, progress = self._pilot.timing, self._trainer.progress
        totals = timing.steps, timing.missed_deadlines, timing.gaps
        steps, missed, gaps = (total - before for total, before in zip(totals, self._measured, strict=True))
        rate, self._measured_at, self._measured = steps / (now - self._measured_at), now, totals
        latencies = list(timing.latencies)
        if steps and latencies:
            self.folder.add_timing(Timing(progress.episodes + 1, steps, missed, *_spread(latencies[-steps:])))
        median, p99, _ = _spread(latencies or [math.nan])

        for joint, fault in self._pilot.estimator.velocity_faults().items():
            if joint not in self._distrusted:
                self._distrusted.add(joint)
                self._logger.warning(fault)
                self._record("learner", fault)
        if self.folder.failure != self._disk_failure:
            self._disk_failure = self.folder.failure
            self._logger.error(f"{self._disk_failure}; control goes on")
        often = gaps > 2 + steps / 4
        trouble = f"{gaps} of the last {steps} steps were late or spanned lost states" * often
        if trouble:
            self._logger.warning(f"{trouble}, and nothing is learned from those", throttle_duration_sec=10.0)
        problem = trouble or self._disk_failure or (self._waiting_for and self.activity)
        self._diagnostics.publish(
            diagnostics.WARN if problem or self._trainer.dropped_updates else diagnostics.OK,
            problem or self.activity,
            {
                "rate_hz": rate,
                "latency_median_ms": 1e3 * median,
                "latency_p99_ms": 1e3 * p99,
                "steps": timing.steps,
                "missed_deadlines": timing.missed_deadlines,
                "gaps": timing.gaps,
                "episodes": progress.episodes,
                "falls": self._falls,
                "last_return": self._last_return,
                "dropped_updates": self._trainer.dropped_updates,
                **health,
            },
        )


def _spread(values: list[float]) -> tuple[float, float, float]:
    """The median, the 99th percentile and the largest."""
    values = sorted(values)
    return statistics.median(values), values[math.ceil(0.99 * len(values)) - 1], values[-1]
