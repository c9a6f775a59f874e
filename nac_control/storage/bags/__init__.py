"""Rosbag2 recordings, written and read without ROS."""

from nac_control.errors import require


def require_mcap() -> None:
    """Call before importing the reader or the writer: rosdep cannot install their one dependency."""
    require("mcap", "bags need the Python package mcap: pip install mcap")
