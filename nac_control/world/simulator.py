"""The simulated robot, which offers only what a driver offers: readings, a force input and a reset."""

import numpy as np

from nac_control.compiled import kernel
from nac_control.settings import Settings
from nac_control.world.plants import ACROBOT, Constants, advance, wrap
from nac_control.world.spaces import Array, End
from nac_control.world.task import Task

SENSOR_SIGMA = np.array([0.001, 0.01, 0.001, 0.02])
_FIRST_NOISE_ROWS, _MORE_NOISE_ROWS = 128, 1500


@kernel
def read_sensors(plant: int, state: Array, noise: Array, reading: Array) -> None:
    for index in range(4):
        reading[index] = state[index] + noise[index]
    reading[2] = wrap(reading[2])
    if plant == ACROBOT:
        reading[0] = wrap(reading[0])


@kernel
def simulate(
    plant: int,
    constants: Constants,
    period: float,
    state: Array,
    forces: Array,
    force: float,
    noise: Array,
    reading: Array,
) -> None:
    """One step. `forces` holds those still on their way; `noise` is the sensors' four, then the force's."""
    for slot in range(len(forces)):
        forces[slot], force = force, forces[slot]
    advance(plant, constants, state, force + noise[4], period)
    read_sensors(plant, state, noise, reading)


class Simulator:
    """Steps one control period at a time."""

    def __init__(self, settings: Settings, task: Task) -> None:
        plant = settings.plant
        self.settings, self.task = settings, task
        self.constants = (plant.cart_mass, plant.pole_mass, plant.half_length, plant.gravity, plant.friction)
        self.period = 1.0 / settings.control_rate
        self.forces = np.zeros(plant.lag_steps)
        self.reset(0)

    def reset(self, episode: int) -> Array:
        """Go to the start of an episode, counted from 0, and give the first reading."""
        self._rng = np.random.default_rng([self.settings.seed or 0, 1, episode])
        self.state = np.array(self.task.start(self._rng), np.float64)
        self.forces[:] = 0.0
        self._draw_noise(_FIRST_NOISE_ROWS)
        reading = np.empty(4)
        read_sensors(self.task.plant, self.state, self._next_noise(), reading)
        return reading

    def step(self, force: float) -> Array:
        """Hold `force` for one period, and give the next reading."""
        noise, reading = self._next_noise(), np.empty(4)
        simulate(self.task.plant, self.constants, self.period, self.state, self.forces, force, noise, reading)
        return reading

    def coming_noise(self) -> Array:
        """Noise for the next steps, one a row. Whoever uses some adds to `noise_used`."""
        if self.noise_used == len(self._noise):
            self._draw_noise(_MORE_NOISE_ROWS)
        return self._noise[self.noise_used :]

    def _next_noise(self) -> Array:
        noise: Array = self.coming_noise()[0]
        self.noise_used += 1
        return noise

    def _draw_noise(self, rows: int) -> None:
        """Drawing it in blocks is far quicker."""
        plant, noise = self.settings.plant, np.zeros((rows, 5))
        if plant.sensor_noise:
            noise[:, :4] = self._rng.standard_normal((rows, 4)) * (plant.sensor_noise * SENSOR_SIGMA)
        if plant.force_noise:
            noise[:, 4] = self._rng.uniform(-plant.force_noise, plant.force_noise, rows)
        self._noise, self.noise_used = noise, 0


class SimulatedWorld:
    """The simulator and the task joined directly, as the nodes join them through topics."""

    def __init__(self, settings: Settings, task: Task) -> None:
        self.task, self.spaces = task, task.spaces
        self.simulator = Simulator(settings, task)

    def reset(self, episode: int) -> Array:
        self.reading = self.simulator.reset(episode)
        return self.task.begin(self.reading)

    def step(self, action: Array) -> tuple[Array, float, End]:
        self.reading = self.simulator.step(action.item())
        return self.task.assess(self.reading, action)

    def close(self) -> None:
        pass
