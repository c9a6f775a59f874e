"""A user's model behind a driver: whole encoder counts at its own rate, late commands and a dead band."""

import math
from collections import deque
from collections.abc import Sequence

import mujoco
import numpy as np

from nac_control.errors import InputError
from nac_control.robot.estimation import VELOCITY_WINDOW, Estimator
from nac_control.settings import Settings
from nac_control.settings.joints import EFFORT, POSITION
from nac_control.sim.mechanism import Mechanism
from nac_control.sim.plants import Vector
from nac_control.sim.simulator import SENSOR_SIGMA, Start, episode_rng


class ModelSimulator:
    """`command` and `sample` are the driver. `drive` is a control period of them, with our estimator."""

    def __init__(self, settings: Settings, start: Start) -> None:
        plant, joints = settings.plant, settings.described
        if len(plant.counts) not in (1, len(joints)):
            raise InputError(
                f"plant.counts needs one number, or one for each of {', '.join(settings.joints)}"
            )
        self.settings, self._start, self._period = settings, start, 1 / settings.control_rate
        self._samples = max(round(plant.sensor_rate * self._period), 1)
        self.interval = self._period / self._samples
        """Between readings."""
        self.mechanism = Mechanism(settings, self.interval)
        self.data = mujoco.MjData(self.mechanism.model)
        self._lag = round((plant.lag + plant.lag_steps * self._period) / self.mechanism.model.opt.timestep)
        self._names = [joint.joint for joint in joints]
        self._encoders = [
            (coordinate, joint.scale, (1.0 if joint.slides else math.tau) / counts if counts else 0.0)
            for coordinate, joint, counts in zip(
                self.mechanism.coordinates, joints, plant.counts * len(joints), strict=False
            )
        ]
        self.reset(0)

    def reset(self, episode: int) -> Vector:
        """Put it at rest at the start of an episode, counted from 0, and give the first state."""
        settings, mechanism, data = self.settings, self.mechanism, self.data
        self._rng, self._steps = episode_rng(settings, episode), 0
        self._on_their_way: deque[tuple[int, list[float]]] = deque()
        start = dict(zip(settings.joints, self._start(self._rng)[::2].tolist(), strict=True))
        mujoco.mj_resetData(mechanism.model, data)
        for joint, coordinate in zip(settings.described, mechanism.coordinates, strict=True):
            if coordinate:
                coordinate.write(data.qpos, joint.scale * joint.reading(start[joint.name]))
        mujoco.mj_forward(mechanism.model, data)
        stateful = mechanism.model.actuator_actadr >= 0
        springs = stateful & (mechanism.model.actuator_biasprm[:, 1] != 0)
        data.act[mechanism.model.actuator_actadr[springs]] = data.actuator_length[springs]
        self._held = [
            motor.reading(start[motor.name]) if motor.command_interface == POSITION else 0.0
            for motor in settings.driven
        ]
        data.ctrl[:] = self._controls(self._held)
        self._estimator, self._time = Estimator(settings.described, self._period, check_velocities=False), 1.0
        for _ in range(math.ceil(VELOCITY_WINDOW / self.interval) + 1):
            self._estimate(self._read())
        return np.array(self._estimator.state())

    def command(self, commands: Sequence[float]) -> None:
        """In the driver's sign and unit. A motor keeps its last one in place of a NaN."""
        self._held = [old if new != new else new for old, new in zip(self._held, commands, strict=True)]
        self._on_their_way.append((self._steps + self._lag, self._controls(self._held)))

    def sample(self) -> list[float]:
        """Let one interval pass, and give the driver's positions."""
        model, data, coming = self.mechanism.model, self.data, self._on_their_way
        end = self._steps + self.mechanism.substeps
        while coming and coming[0][0] < end:
            due, controls = coming.popleft()
            if due > self._steps:
                mujoco.mj_step(model, data, due - self._steps)
            data.ctrl, self._steps = controls, due
        mujoco.mj_step(model, data, end - self._steps)
        self._steps = end
        return self._read()

    def drive(self, commands: Sequence[float]) -> Vector:
        """Hold `commands` for one control period, and give the next state."""
        self.command(commands)
        for _ in range(self._samples):
            self._estimate(self.sample())
        return np.array(self._estimator.state() or [math.nan] * 2 * len(self._names))

    def readings(self, state: Vector) -> list[float]:
        """The driver's positions in the state that was last given."""
        return self._readings

    def _controls(self, commands: Sequence[float]) -> list[float]:
        plant, controls = self.settings.plant, [0.0] * self.mechanism.model.nu
        for motor, drive, command in zip(self.settings.driven, self.mechanism.drives, commands, strict=True):
            if motor.command_interface == EFFORT:
                command -= min(max(command, -plant.dead_band), plant.dead_band)
                command += (
                    self._rng.uniform(-plant.force_noise, plant.force_noise) if plant.force_noise else 0.0
                )
            for actuator in drive.actuators:
                controls[actuator] = drive.gain * command
        return controls

    def _read(self) -> list[float]:
        qpos, noise, readings = self.data.qpos.tolist(), self.settings.plant.sensor_noise, []
        for coordinate, scale, count in self._encoders:
            position = coordinate.read(qpos) if coordinate else 0.0
            if noise:
                position += noise * SENSOR_SIGMA.item(0) * self._rng.standard_normal()
            readings.append((position - math.remainder(position, count) if count else position) / scale)
        self._readings = readings
        return readings

    def _estimate(self, readings: list[float]) -> None:
        self._time += self.interval
        self._estimator.add(self._names, readings, (), self._time, self._time)
