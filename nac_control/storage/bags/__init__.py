"""Rosbag2 recordings, written and read without ROS."""

from importlib.util import find_spec

from nac_control.errors import InputError


def require_mcap() -> None:
    """Call before importing the reader or the writer: rosdep cannot install their one dependency."""
    if find_spec("mcap") is None:
        raise InputError("bags need the Python package mcap: pip install mcap")
