"""One node's line on /diagnostics."""

from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
PERIOD = 1.0  # s


class Diagnostics:
    def __init__(self, node: Node, hardware: str) -> None:
        self._node, self._hardware = node, hardware
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def publish(self, level: bytes, message: str, values: Mapping[str, object]) -> None:
        texts = [f"{value:.6g}" if isinstance(value, float) else str(value) for value in values.values()]
        status = DiagnosticStatus(level=level, message=message, hardware_id=self._hardware)
        status.name = self._node.get_fully_qualified_name()
        status.values = [KeyValue(key=key, value=text) for key, text in zip(values, texts, strict=True)]
        array = DiagnosticArray(status=[status])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
