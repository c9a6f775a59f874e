"""The one description of the graph, from which the launch file and `nac run` both start it."""

import os
import secrets
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from nac_control.errors import InputError
from nac_control.ros import require_rclpy
from nac_control.ros.hardware import check_for_hardware
from nac_control.ros.loading import spare_trainer
from nac_control.ros.main import LAUNCHER_VARIABLE, SETTINGS_VARIABLE
from nac_control.ros.parameters import NAMES, check_for_nodes
from nac_control.ros.processes.arguments import Setup
from nac_control.ros.processes.namespace import check_free
from nac_control.settings import Settings
from nac_control.settings.rig import NAMESPACE
from nac_control.storage.run_folder import RunFolder
from nac_control.training.configure import Plan, plan
from nac_control.world.worlds import check_simulation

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
    setup: Setup

    @property
    def settings(self) -> Settings:
        return self.setup.settings

    @property
    def processes(self) -> list[Process]:
        executables = ["nac_guard", "nac_learner", *["nac_sim"] * self.settings.sim]
        remap = "--ros-args", "-r", f"/{NAMESPACE}/markers:=/{self.settings.namespace}/markers"
        rviz = Process("rviz2", "rviz2", ("-d", str(RVIZ_CONFIG), *remap), essential=False)
        return [Process(PACKAGE, executable) for executable in executables] + [rviz] * self.settings.rviz

    @property
    def environment(self) -> dict[str, str]:
        """Gives each node the very same settings, and tells it to stop if this process dies."""
        return {SETTINGS_VARIABLE: self.setup.encode(), LAUNCHER_VARIABLE: str(os.getpid())}


def describe(given: Mapping[str, Any], inside: str = "") -> Graph:
    """Check all of a user's input, and decide what to start. `inside` is launch's pushed namespace."""
    require_rclpy()
    planned = plan(given)
    settings = planned.settings
    spare_trainer(planned)
    if settings.sim:
        # Even with a real rig's config, a simulation stays in its namespace and resets itself.
        names = {name: getattr(settings, name).lstrip("/") or "reset" for name in NAMES}
        settings = settings.updated(names)
        check_simulation(settings)
    else:
        check_for_hardware(planned)
    check_for_nodes(settings)
    if settings.rviz and not shutil.which("rviz2"):
        raise InputError("rviz is true, but rviz2 is not on the PATH")
    settings = settings.updated({"namespace": f"{inside.rstrip('/')}/{settings.namespace}", "config": ""})
    graph = launch_of(planned, replace(settings, out=str(RunFolder.choose(settings).path)))
    check_free(settings.namespace, [process.executable for process in graph.processes])
    planned.name_idle_settings()
    return graph


def launch_of(planned: Plan, settings: Settings) -> Graph:
    return Graph(Setup(settings, secrets.token_hex(6), sorted(planned.stated)))
