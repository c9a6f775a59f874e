"""The ways in which a stop reaches the guard."""

from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.subscription import SubscriptionEventCallbacks
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from nac_control.robot.estop import Estop
from nac_control.ros import wire
from nac_control.settings import Settings

TOPIC = "estop"


class StopInputs:
    def __init__(self, node: Node, estop: Estop, stop: Callable[[], None], settings: Settings) -> None:
        self._node, self._estop, self._stop = node, estop, stop
        self._robot = f"the {'simulation' if settings.sim else 'rig'} in /{settings.namespace}"
        self._topic, self._hears_switches = node.resolve_topic_name(TOPIC), False
        # A stop gets through however it is published. Best effort hears every publisher, once.
        self._subscribe(wire.ALL, self._on_any)
        self._subscribe(wire.SENSOR, self._on_button)
        if settings.starts_armed and not settings.sim:
            self._hear_switches()
        node.create_service(Trigger, wire.ESTOP, self._on_call)

    def survey(self) -> None:
        publishers = wire.endpoints(self._node.get_publishers_info_by_topic(self._topic))
        self._estop.count(len(publishers), switches := sum(end.latched for end in publishers))
        if switches:
            self._hear_switches()

    def _hear_switches(self) -> None:
        """Only when needed, for it makes each volatile publisher warn that it will not be heard."""
        if not self._hears_switches:
            self._hears_switches = True
            self._subscribe(wire.LATCHED, self._on_switch)

    def _subscribe(self, qos: QoSProfile, hear: Callable[[Bool], None]) -> None:
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._node.create_subscription(Bool, TOPIC, hear, qos, event_callbacks=quiet)

    def _on_any(self, message: Bool) -> None:
        if message.data:
            self._stop()

    def _on_button(self, message: Bool) -> None:
        self._on_any(message)
        self._estop.hear_button(message.data)

    def _on_switch(self, message: Bool) -> None:
        self._on_any(message)
        self._estop.hear_switch(message.data)

    def _on_call(self, *_: object) -> Trigger.Response:
        self._stop()
        trouble = f"; {self._estop.trouble}" * bool(self._estop.trouble)
        message = f"stopped {self._robot}, until it is armed again{trouble}"
        return Trigger.Response(success=True, message=message)
