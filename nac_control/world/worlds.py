"""The in-process world that the settings describe."""

from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from nac_control.errors import InputError, require
from nac_control.robot.motors import Motors
from nac_control.settings import Settings
from nac_control.settings.joints import EFFORT
from nac_control.sim.simulator import Simulator
from nac_control.world.spaces import Array, End, Spaces, World
from nac_control.world.task import Task
from nac_control.world.tasks import is_gym, make_task

if TYPE_CHECKING:
    from nac_control.sim.model_simulator import ModelSimulator


def make_simulator(settings: Settings, task: Task) -> "Simulator | ModelSimulator":
    if settings.plant.model:
        require("mujoco", "plant.model needs MuJoCo: install this package with its [sim] extra")
        from nac_control.sim.model_simulator import ModelSimulator

        return ModelSimulator(settings, task.start)
    _check_built_in(settings)
    return Simulator(settings, task.plant, task.start)


def check_simulation(settings: Settings) -> None:
    """Raise `InputError` if the robot is to be simulated and cannot be."""
    if settings.sim and settings.plant.model:
        make_simulator(settings, make_task(settings))
    elif settings.sim:
        _check_built_in(settings)


def _check_built_in(settings: Settings) -> None:
    motors = [(motor.name, motor.command_interface) for motor in settings.driven]
    if len(settings.joints) != 2 or motors != [(settings.joints[0], EFFORT)]:
        raise InputError(
            "the built-in simulator has two joints, and one effort motor at the first; for this robot "
            "give plant.model, an MJCF or URDF file, or set `sim: false` to drive the real one"
        )


class SimulatedWorld:
    """The simulator, the motors and the task joined directly, as the nodes join them through topics."""

    def __init__(self, settings: Settings, task: Task) -> None:
        self.task, self.spaces = task, task.spaces
        self.simulator, self._motors = make_simulator(settings, task), Motors(settings)
        self.applied: Array | None = None
        self._period, self._force, self._sign = 1 / settings.control_rate, 0.0, settings.driven[0].sign
        passes = isinstance(self.simulator, Simulator) and self._motors.passes_actions
        self._plant: Any = self.simulator if passes else None
        """The built-in plant, if each action is its force."""

    @property
    def direct(self) -> bool:
        """Whether nothing stands between the policy and a built-in plant."""
        return self._plant is not None and not self.task.goal_path.moved

    @property
    def commands(self) -> list[float]:
        """The last ones, in the driver's sign and unit."""
        return [self._sign * self._force + 0.0] if self._plant else self._motors.commands

    def reset(self, episode: int) -> Array:
        self._motors.stop()
        self._motors.let_go()
        self.task.goal_path.restart()
        self.reading, self._force = self.simulator.reset(episode), 0.0
        return self.task.begin(self.reading)

    def step(self, action: Array) -> tuple[Array, float, End]:
        if self._plant:
            self._force = action.item()
            self.reading = self._plant.step(self._force)
            return self.task.assess_live(self.reading, action)
        motors = self._motors
        self.applied = np.array(motors.drive(action.tolist(), self._period, self.reading.tolist()))
        self.reading = np.array(motors.completed(self.simulator.drive(motors.commands).tolist()))
        return self.task.assess_live(self.reading, self.applied)

    def close(self) -> None:
        pass


def make_world(settings: Settings, env: Any = None) -> World:
    """`env` is a Gymnasium environment to use in place of making one by its id."""
    if not is_gym(settings.task):
        return SimulatedWorld(settings, make_task(settings))
    require("gymnasium", f"task {settings.task} needs Gymnasium: install this package with its [gym] extra")
    from nac_control.world.gym_world import GymWorld

    return GymWorld(settings, env)


def world_spaces(settings: Settings, env: Any = None) -> Spaces:
    if not is_gym(settings.task):
        return make_task(settings).spaces
    with closing(make_world(settings, env)) as world:
        return world.spaces
