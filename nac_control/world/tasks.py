"""The built-in tasks, and finding a task by name."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nac_control.compiled import kernel
from nac_control.errors import InputError, unknown
from nac_control.plugins import load_class
from nac_control.settings import Settings, parse
from nac_control.settings.rig import CART_POLE
from nac_control.sim.plants import ACROBOT, wrap
from nac_control.world.balance import Balance
from nac_control.world.spaces import Array
from nac_control.world.task import Task, state_names

UPRIGHT = (0.0, 0.0, 0.0, 0.0)


@kernel
def pendulum_reward(angle: float) -> float:
    return math.cos(angle)


@kernel
def cartpole_reward(position: float, angle: float) -> float:
    """Of the position and the angle as parts of their limits."""
    return 1.0 - 0.5 * (position * position + angle * angle)


class Pendulum(Task):
    """Geist and Pietquin's inverted pendulum, on an endless rail."""

    observation_names = ("angle", "rate")
    goal_state, balances = UPRIGHT, True
    defaults = {
        "control_rate": 10,
        "max_force": 50,
        "force_levels": 3,
        "discrete": True,
        "discount": 0.95,
        "episode_steps": 3000,
        "start_spread": 0.1,
        "pole.limit": math.pi / 2,
        "plant": {"cart_mass": 8, "pole_mass": 2},
    }

    def observe(self, state: Array) -> Array:
        return state[2:]

    def reward(self, observation: Array, action: Array) -> float:
        return pendulum_reward(observation[0])

    def start(self, rng: np.random.Generator) -> Array:
        state = super().start(rng)
        state[:2] = 0.0
        return state


class CartPole(Task):
    """Balance on a finite rail, with noisy sensors and a force that lags."""

    goal_state, balances = UPRIGHT, True
    defaults = {
        "force_levels": 9,
        "action_history": 2,
        "episode_steps": 1500,
        "cart.limit": 1,
        "pole.limit": 0.5,
        "plant": {"lag_steps": 1, "sensor_noise": 1},
    }

    def reward(self, observation: Array, action: Array) -> float:
        settings = self.settings
        return cartpole_reward(observation[0] / settings.cart.limit, observation[2] / settings.pole.limit)


class SwingUp(Task):
    """Swing the pole up from hanging, and hold it there. The plant is that of PILCO's example."""

    observation_names = ("position", "velocity", "cos_angle", "sin_angle", "rate")
    goal_state, balances, rolls_over = UPRIGHT, False, False
    defaults = {
        "features": "fourier",
        "control_rate": 20,
        "episode_steps": 80,
        "fit_rounds": 120,
        "start_angle": math.pi,
        "start_spread": 0.1,
        "cart.limit": 2,
        "plant": {"cart_mass": 0.5, "pole_mass": 0.5, "half_length": 0.25, "gravity": 9.82, "friction": 0.1},
    }

    def observe(self, state: Array) -> Sequence[float]:
        position, velocity, angle, rate = state
        return position, velocity, math.cos(angle), math.sin(angle), rate

    def reward(self, observation: Array, action: Array) -> Any:
        upright = (1.0 + observation[2]) / 2
        return upright * (1.0 - 0.5 * (observation[0] / self.settings.cart.limit) ** 2)

    def start(self, rng: np.random.Generator) -> Array:
        return rng.normal(self.start_centre, self.settings.start_spread)


class Acrobot(Task):
    """Zimmer's acrobot: raise the tip of two hanging links by a weak motor at the elbow."""

    observation_names = ("shoulder", "elbow", "shoulder_rate", "elbow_rate")
    goal_state, balances, rolls_over = UPRIGHT, False, False
    plant = ACROBOT
    defaults = {
        "features": "fourier",
        "max_force": 0.125,
        "action_noise": 0.5,
        "episode_steps": 125,
        "start_angle": math.pi,
        "start_spread": 0,
        "cart.joint": "elbow",
        "cart.type": "revolute",
        "pole.joint": "shoulder",
        "plant": {"pole_mass": 0.127, "half_length": 0.15, "gravity": 9.81},
    }

    def begin(self, state: Array) -> Array:
        self._steps, self._best_height = 0, 0.0
        return super().begin(state)

    def observe(self, state: Array) -> Sequence[float]:
        # Measured from hanging, so that the start is far from where the angle wraps.
        elbow, elbow_rate, shoulder, shoulder_rate = state
        return wrap(shoulder - math.pi), elbow, shoulder_rate, elbow_rate

    def reward(self, observation: Array, action: Array) -> float:
        self._steps += 1
        self._best_height = max(self._best_height, self.height(observation))
        if self.succeeded(observation):
            return 1.0
        return self._best_height if self._steps == self.settings.episode_steps else 0.0

    def succeeded(self, observation: Array) -> bool:
        return self.height(observation) > 0.99

    @staticmethod
    def height(observation: Array) -> float:
        """The tip's height, from 0 (hanging) to 1 (upright)."""
        return (2.0 - math.cos(observation[0]) - math.cos(observation[0] + observation[1])) / 4


TASKS = {task.__name__.lower(): task for task in (Balance, Pendulum, CartPole, SwingUp, Acrobot)}


def is_gym(task: str) -> bool:
    return task.startswith("gym:")


def task_class(name: str) -> type[Task]:
    """A built-in task, or a user's `module:Class`, importable or in the current folder."""
    if is_gym(name):
        raise InputError(f"task {name} has no joint states, so it runs only in process: use `nac train`")
    if ":" not in name:
        if name not in TASKS:
            raise unknown("task", name, [*TASKS, "gym:ID", "module:Class"])
        return TASKS[name]
    found = load_class("task", name)
    if not issubclass(found, Task) or found.reward is Task.reward:
        raise InputError(f"task {name} must be a subclass of nac_control.Task with a `reward` method")
    return found


def task_defaults(name: str, given: Mapping[str, Any] = {}) -> dict[str, Any]:
    """The settings that a task changes, for the robot that is `given`."""
    values: dict[str, Any] = {}
    for ancestor in [] if is_gym(name) else reversed(task_class(name).__mro__):
        own = parse(vars(ancestor).get("defaults", {}))
        if "defaults_for" in vars(ancestor):
            values |= parse(task_class(name).defaults_for(Settings().updated(values | own | dict(given))))
        values |= own
    return values


def make_task(settings: Settings) -> Task:
    kind, motors = task_class(settings.task), [motor.name for motor in settings.driven]
    if issubclass(kind, Pendulum | CartPole | SwingUp | Acrobot) and (settings.joints, motors) != (
        CART_POLE,
        ["cart"],
    ):
        raise InputError(
            f"task {settings.task} needs the joints [cart, pole] and a motor at cart; choose balance"
        )
    task = kind(settings)
    observation = task.begin(task.start_centre)
    if observation.shape != (task.spaces.observation_size,):
        raise InputError(
            f"task {settings.task}: `observe` gives {observation.size} numbers, "
            f"but `observation_names` has {task.spaces.observation_size}"
        )
    if task.goal_state is not None and np.shape(task.goal_state) != task.start_centre.shape:
        raise InputError(
            f"task {settings.task}: `goal_state` must be [{', '.join(state_names(settings.described))}]"
        )
    if task.spaces.action_size != len(motors):
        raise InputError(
            f"task {settings.task} has {task.spaces.action_size} actions, but motors is [{', '.join(motors)}]"
        )
    return task
