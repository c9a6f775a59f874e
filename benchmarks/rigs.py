"""The tests' stand-in rig, for the benchmarks: on loopback, in a ROS domain and a folder of its own."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"

from ros_harness import Ros, free_domain
from standin.rig import FATAL, PASSING, AnyRig, Rig, restless_arm

__all__ = ["FATAL", "PASSING", "ROOT", "AnyRig", "Rig", "restless_arm", "standin"]

ROOT = Path(__file__).resolve().parents[1]


@contextmanager
def standin(*arguments: object, kind: Callable[..., Rig] = Rig) -> Iterator[Rig]:
    with free_domain() as domain, tempfile.TemporaryDirectory() as folder:
        ros = Ros(domain, Path(folder))
        with ros.cleanup:
            yield kind(ros, *arguments)
