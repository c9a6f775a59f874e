"""A task on the simulator, as a Gymnasium environment."""

from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from nac_control.robot.description import check_description
from nac_control.settings import Settings, parse
from nac_control.settings.files import read_config
from nac_control.world.spaces import Array, End
from nac_control.world.tasks import make_task, task_defaults
from nac_control.world.worlds import SimulatedWorld, check_simulation


class TaskEnv(gymnasium.Env[Array, Any]):
    """Keywords are settings. Actions are the task's, or with `discrete=True` indices of `force_levels`."""

    def __init__(self, task: str, render_mode: None = None, **settings: Any) -> None:
        given = parse(settings)
        given = (read_config(given["config"]) if given.get("config") else {}) | given | {"task": task}
        self.settings = Settings().updated(task_defaults(task, given) | {"discrete": False} | given)
        check_description(self.settings, given)
        check_simulation(replace(self.settings, sim=True))
        self.dt = 1.0 / self.settings.control_rate
        self._task = make_task(self.settings)
        spaces = self._task.spaces
        self._choices = spaces.choices if self.settings.discrete else None
        self.observation_space = Box(-np.inf, np.inf, (spaces.observation_size,), np.float64)
        forces = Box(spaces.low, spaces.high, dtype=np.float64)
        self.action_space = forces if self._choices is None else Discrete(len(self._choices))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        settings = replace(self.settings, seed=int(self.np_random.integers(2**32)))
        self._world, self._steps = SimulatedWorld(settings, self._task), 0
        return self._world.reset(0), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        spaces = self._task.spaces
        force = np.ravel(action) if self._choices is None else self._choices[int(action)]
        observation, reward, end = self._world.step(np.clip(force, spaces.low, spaces.high))
        self._steps += 1
        out_of_time = not end and self._steps == self.settings.episode_steps
        return observation, reward, bool(end), out_of_time, {"is_success": end == End.SUCCEEDED}
