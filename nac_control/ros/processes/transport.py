"""How our processes use Fast DDS."""

import os
from importlib.metadata import version
from pathlib import Path

PROFILE = Path(__file__).with_name("fastdds_profile.xml")
_PROFILE_SINCE_KILTED, _PROFILE_BEFORE = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
_TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"


def prepare_transport() -> None:
    """Call before `rclpy.init`. Children inherit it."""
    if os.environ.get("ROS_DISCOVERY_SERVER"):
        # A plain client learns only of endpoints that match its own, and so of no rival publisher.
        os.environ["ROS_SUPER_CLIENT"] = "TRUE"
    _avoid_shared_memory()


def _avoid_shared_memory() -> None:
    """A process killed or stopped while it holds a shared-memory port's lock blocks all who write there.

    If that is the driver, it takes the zero seconds late. A user's own choice of transports stands.
    """
    if os.environ.keys() & {_PROFILE_SINCE_KILTED, _PROFILE_BEFORE, _TRANSPORTS}:
        return
    os.environ[_TRANSPORTS] = "UDPv4"
    # Discovery on LOCALHOST adds shared memory regardless, so the profile asks to be sent nothing that way.
    since_kilted = int(version("rclpy").partition(".")[0]) >= 9
    os.environ[_PROFILE_SINCE_KILTED if since_kilted else _PROFILE_BEFORE] = str(PROFILE)
