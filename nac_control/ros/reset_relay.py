"""The guard's calls of the reset service."""

import time
from typing import Any

from rclpy.node import Node
from std_srvs.srv import Trigger

from nac_control.robot.guard import Guard
from nac_control.robot.interlock import RESET_PATIENCE
from nac_control.ros import wire
from nac_control.settings import Settings


class ResetRelay:
    """A learner numbers its wishes and repeats them, and each is served once."""

    def __init__(self, node: Node, settings: Settings, guard: Guard) -> None:
        self.answer = 0, False, ""
        self._guard, self._served = guard, ("", 0)
        service = wire.SIMULATOR_RESET if settings.sim else settings.reset_service
        self._client: Any = settings.reset_service and node.create_client(Trigger, service)
        self._call: Any = None
        self._called_at, self._patience = 0.0, 0.0 if settings.sim else RESET_PATIENCE

    def wish(self, learner: str, number: int) -> None:
        if learner != self._served[0]:
            self.answer, self._served = (0, False, ""), (learner, 0)
        # A second call would wait in a driver that is still homing, and move it after any stop.
        if self._call and time.monotonic() < self._called_at + self._patience:
            return
        if number <= self._served[1] or not self._guard.allows_reset(learner):
            return
        if self._client and self._client.service_is_ready():
            self._guard.motors.let_go()
            self._served, self._call = (learner, number), self._client.call_async(Trigger.Request())
            self._called_at = time.monotonic()
            self._guard.interlock.expect_reset(True)

    def poll(self) -> bool:
        """Whether there is a new answer."""
        if not (self._call and self._call.done()):
            return False
        response, self._call = self._call.result(), None
        self.answer = self._served[1], response.success, response.message
        self._guard.interlock.expect_reset(False)
        return True
