"""The nodes, and the graph that joins them."""

from importlib.util import find_spec

from nac_control.errors import InputError


def require_rclpy() -> None:
    if not find_spec("rclpy"):
        raise InputError('rclpy is not installed: source your ROS 2 setup, or pip install ".[ros]"')
