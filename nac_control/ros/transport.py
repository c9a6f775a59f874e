"""Keeps our processes out of Fast DDS's shared memory.

A process that is killed or stopped while it holds a shared-memory port's lock blocks everyone who writes
there, for seconds. If that is the driver, it does not take the zero in time. Sockets have no such lock.
"""

import os
from importlib.metadata import version
from pathlib import Path

PROFILE = Path(__file__).with_name("fastdds_profile.xml")
_PROFILE_SINCE_KILTED, _PROFILE_BEFORE = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
_TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"


def avoid_shared_memory() -> None:
    """Call before `rclpy.init`. Children inherit it, and a user's own choice of transports stands."""
    if os.environ.keys() & {_PROFILE_SINCE_KILTED, _PROFILE_BEFORE, _TRANSPORTS}:
        return
    os.environ[_TRANSPORTS] = "UDPv4"
    # Discovery on LOCALHOST adds shared memory regardless, so the profile asks to be sent nothing that way.
    since_kilted = int(version("rclpy").partition(".")[0]) >= 9
    os.environ[_PROFILE_SINCE_KILTED if since_kilted else _PROFILE_BEFORE] = str(PROFILE)
