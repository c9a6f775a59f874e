"""The nodes, and the graph that joins them."""

from nac_control.errors import require


def require_rclpy() -> None:
    require("rclpy", 'rclpy is not installed: source your ROS 2 setup, or pip install ".[ros]"')
