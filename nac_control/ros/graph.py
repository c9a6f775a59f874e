"""The one description of the graph, from which the launch file and `nac run` both start it."""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from nac_control.errors import InputError
from nac_control.experiments.configure import plan
from nac_control.ros.loading import spare_trainer
from nac_control.ros.main import LAUNCHER_VARIABLE, SETTINGS_VARIABLE
from nac_control.ros.parameters import NAMES, NAMESPACE, check_for_nodes
from nac_control.settings import Settings
from nac_control.storage.run_folder import RunFolder

PACKAGE = "nac_control"
RVIZ_CONFIG = Path(__file__).with_name("pendulum.rviz")


class Process(NamedTuple):
    package: str
    executable: str
    arguments: tuple[str, ...] = ()
    essential: bool = True
    """Whether the run ends when it does."""


@dataclass(frozen=True)
class Graph:
    settings: Settings
    namespace: str = NAMESPACE

    @property
    def processes(self) -> list[Process]:
        executables = ["nac_guard", "nac_learner", *["nac_sim"] * self.settings.sim]
        rviz = Process("rviz2", "rviz2", ("-d", str(RVIZ_CONFIG)), essential=False)
        return [Process(PACKAGE, executable) for executable in executables] + [rviz] * self.settings.rviz

    @property
    def environment(self) -> dict[str, str]:
        """Gives each node the very same settings, and tells it to stop if this process dies."""
        return {SETTINGS_VARIABLE: json.dumps(self.settings.values()), LAUNCHER_VARIABLE: str(os.getpid())}


def describe(given: Mapping[str, Any], namespace: str = NAMESPACE) -> Graph:
    """Check all of a user's input, and decide what to start."""
    if not find_spec("rclpy"):
        raise InputError('rclpy is not installed: source your ROS 2 setup, or pip install ".[ros]"')
    planned = plan(given)
    settings = planned.settings
    spare_trainer(planned)
    if settings.sim:
        # Even with a real rig's config, a simulation stays in its namespace and resets itself.
        names = {name: getattr(settings, name).lstrip("/") or "reset" for name in NAMES}
        settings = settings.updated(names)
    check_for_nodes(settings)
    if settings.rviz and not shutil.which("rviz2"):
        raise InputError("rviz is true, but rviz2 is not on the PATH")
    return Graph(replace(settings, config="", out=str(RunFolder.choose(settings).path)), namespace)
