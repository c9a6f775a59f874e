"""A built-in plant, which offers only what a driver offers: readings, a force input and a reset."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nac_control.compiled import boxed, fixed_types, inline_kernel, kernel
from nac_control.settings import Settings
from nac_control.settings.joints import Joint
from nac_control.sim.plants import ACROBOT, Constants, Vector, advance, wrap

RESET_PERIODS = 5  # that a reset takes on a simulated clock, so that a recording shows the break
SENSOR_SIGMA = np.array([0.001, 0.01, 0.001, 0.02])
_FIRST_NOISE_ROWS, _MORE_NOISE_ROWS = 128, 1500

Start = Callable[[np.random.Generator], Vector]


class Plant(NamedTuple):
    """All that a step reads and changes."""

    mechanism: int
    constants: Constants
    dead_band: float
    period: float
    state: Vector
    forces: Vector
    """Those still on their way."""


@kernel
def read_sensors(mechanism: int, state: Vector, noise: Vector, reading: Vector) -> None:
    for index in range(4):
        reading[index] = state[index] + noise[index]
    reading[2] = wrap(reading[2])
    if mechanism == ACROBOT:
        reading[0] = wrap(reading[0])


@inline_kernel
def simulate(plant: Plant, force: float, noise: Vector, reading: Vector) -> None:
    """One step. `noise` is the sensors' four, then the force's."""
    forces = plant.forces
    for slot in range(len(forces)):
        forces[slot], force = force, forces[slot]
    force -= min(max(force, -plant.dead_band), plant.dead_band)
    advance(plant.mechanism, plant.constants, plant.state, force + noise[4], plant.period)
    read_sensors(plant.mechanism, plant.state, noise, reading)


@kernel
def _step(box: Any, force: float, noise: Vector, row: int, reading: Vector) -> None:
    simulate(box.value, force, noise[row], reading)


def episode_rng(settings: Settings, episode: int) -> np.random.Generator:
    return np.random.default_rng([settings.seed or 0, 1, episode])


class Simulator:
    """A built-in plant. It steps one control period at a time."""

    def __init__(self, settings: Settings, mechanism: int, start: Start) -> None:
        plant = settings.plant
        self.settings, self._start, self.state = settings, start, np.zeros(4)
        constants = (plant.cart_mass, plant.pole_mass, plant.half_length, plant.gravity, plant.friction)
        period, forces = 1.0 / settings.control_rate, np.zeros(plant.lag_steps)
        self.plant = Plant(mechanism, constants, plant.dead_band, period, self.state, forces)
        self.reset(0)
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("boxed", "_step")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.boxed = boxed(self.plant)
        self._step = fixed_types(_step, self.boxed, 0.0, self._noise, 0, self.state)

    def reset(self, episode: int) -> Vector:
        """Go to the start of an episode, counted from 0, and give the first reading."""
        self._rng = episode_rng(self.settings, episode)
        self.state[:], self.plant.forces[:] = self._start(self._rng), 0.0
        self._age = episode * (self.settings.episode_steps or 0)  # in steps, as if no episode had been short
        self._draw_noise(_FIRST_NOISE_ROWS)
        reading, self.noise_used = np.empty(4), 1
        read_sensors(self.plant.mechanism, self.state, self._noise[0], reading)
        return reading

    def step(self, force: float) -> Vector:
        """Hold `force` for one period, and give the next reading."""
        if self.noise_used == len(self._noise):
            self._draw_noise(_MORE_NOISE_ROWS)
        reading = np.empty(4)
        self._step(self.boxed, force, self._noise, self.noise_used, reading)
        self.noise_used += 1
        return reading

    def drive(self, commands: Sequence[float]) -> Vector:
        """`step`, for a command in the driver's sign."""
        return self.step(self.settings.driven[0].sign * commands[0])

    def readings(self, state: Vector) -> list[float]:
        """The driver's positions in the state that was last given."""
        return list(map(Joint.reading, self.settings.described, state[::2].tolist()))

    def coming_noise(self) -> Vector:
        """Noise for the next steps, one a row. Whoever uses some adds to `noise_used`."""
        if self.noise_used == len(self._noise):
            self._draw_noise(_MORE_NOISE_ROWS)
        return self._noise[self.noise_used :]

    def _draw_noise(self, rows: int) -> None:
        """Drawing it in blocks is far quicker."""
        plant, noise = self.settings.plant, np.zeros((rows, 5))
        if plant.sensor_noise:
            noise[:, :4] = self._rng.standard_normal((rows, 4)) * (plant.sensor_noise * SENSOR_SIGMA)
        if plant.force_noise:
            noise[:, 4] = self._rng.uniform(-plant.force_noise, plant.force_noise, rows)
        if plant.zero_drift:
            noise[:, 2] += plant.zero_drift * self.plant.period * (self._age + np.arange(rows))
        self._noise, self.noise_used, self._age = noise, 0, self._age + rows
