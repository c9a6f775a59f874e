"""A learner's end of its talk with the guard, through which go all its requests and resets."""

import math
import time
from collections.abc import Callable, Sequence

from rclpy.node import Node
from std_msgs.msg import Float64MultiArray, String

from nac_control.robot import pairing
from nac_control.robot.holds import RELEASE, Report
from nac_control.robot.pairing import GuardStatus, LearnerStatus
from nac_control.ros import requests, wire
from nac_control.ros.processes.arguments import Setup
from nac_control.ros.processes.namespace import NEWCOMER, taken

EAGER_PERIOD = 0.04  # s between statuses, while an answer is awaited


class GuardLink:
    def __init__(
        self,
        node: Node,
        setup: Setup,
        on_report: Callable[[Report], None],
        on_reset: Callable[[bool, str], None] = lambda success, message: None,
    ) -> None:
        self.reason = ""
        """The guard's words for its hold, or why it is not this learner's."""
        self._identity = pairing.identify(setup.settings, setup.launch)
        self._namespace = setup.settings.namespace
        self._on_report, self._on_reset, self._logger = on_report, on_reset, node.get_logger()
        self._born, self._told_at = time.monotonic(), -math.inf
        self._heeded_at = -math.inf
        self._resets_asked = self._open_reset = 0
        kind = requests.request_class(setup.settings)
        self._request, self._release = kind(), kind()
        self._request.header.frame_id = self._identity.id
        self._release.header.frame_id = f"{self._identity.id} {RELEASE}"
        self._requests = node.create_publisher(kind, wire.REQUESTS, wire.NEWEST)
        self._statuses = node.create_publisher(String, wire.LEARNER_STATUS, wire.NEWEST)
        node.create_subscription(String, wire.GUARD_STATUS, self._hear_guard, wire.RECENT)
        node.create_subscription(String, wire.LEARNER_STATUS, self._hear_learner, wire.RECENT)
        node.create_subscription(Float64MultiArray, wire.REPORTS, self._hear_report, wire.ALL)

    @property
    def _paired(self) -> bool:
        return time.monotonic() - self._heeded_at < pairing.PATIENCE

    @property
    def connected(self) -> bool:
        return self._paired and self._requests.get_subscription_count() > 0

    def request(self, actions: Sequence[float], stamp: float) -> None:
        wire.set_stamp(self._request.header.stamp, stamp)
        requests.set_actions(self._request, actions)
        self._requests.publish(self._request)

    def release(self) -> None:
        self._requests.publish(self._release)

    def ask_for_reset(self) -> None:
        self._resets_asked += 1
        self._open_reset, self._told_at = self._resets_asked, -math.inf

    def keep_in_touch(self, activity: str, wants_reset: bool = False) -> None:
        """Call it often. The guard takes a learner that falls silent for lost."""
        now = time.monotonic()
        if not wants_reset:
            self._open_reset = 0
        if now - self._told_at >= (wire.STATUS_PERIOD if self._paired else EAGER_PERIOD):
            self._told_at = now
            status = LearnerStatus(self._identity, now - self._born, activity, self._open_reset)
            self._statuses.publish(wire.as_text(status))

    def _hear_report(self, message: Float64MultiArray) -> None:
        if message.layout.dim and message.layout.dim[0].label == self._identity.id:
            self._on_report(wire.read_report(message))

    def _hear_guard(self, message: String) -> None:
        if not (guard := wire.read_status(message, GuardStatus)):
            return
        if guard.learner == self._identity.id:
            self._heeded_at, self.reason = time.monotonic(), guard.reason
            number, success, answer = guard.reset
            if number and number == self._open_reset:
                self._open_reset = 0
                self._on_reset(success, answer)
        elif not self._paired or guard.identity.launch == self._identity.launch:
            reason = pairing.mismatch(guard.identity, self._identity)
            if reason not in ("", self.reason):
                self._logger.error(reason, throttle_duration_sec=10.0)
            self._heeded_at, self.reason = -math.inf, reason

    def _hear_learner(self, message: String) -> None:
        """Another launch's learner is ended by its own guard."""
        other, age = wire.read_status(message, LearnerStatus), time.monotonic() - self._born
        if other and other.identity.launch == self._identity.launch and age < min(other.age, NEWCOMER):
            raise taken(self._namespace, "nac_learner")
